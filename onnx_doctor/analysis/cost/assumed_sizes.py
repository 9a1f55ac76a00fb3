"""The sizes that a model's inputs leave open."""

from onnx_doctor.analysis.dims import ANONYMOUS, Dim, substitute, symbols
from onnx_doctor.analysis.inference.result import Analysis

_LENGTHS = (128, 512, 2048)


def open_symbols(analysis: Analysis) -> dict[str, bool]:
    """Each symbol in the inputs' shapes, and whether it looks like a batch."""
    batches: dict[str, bool] = {}
    for port in analysis.model.graph.inputs:
        shape = analysis.main.info(port.value).shape or ()
        for axis, dim in enumerate(shape):
            for name in sorted(symbols(dim)):
                is_state = name.startswith(ANONYMOUS) and _is_recurrent_state(shape)
                batches[name] = batches.get(name) or axis == 0 or is_state or "batch" in name.lower()
    return batches


def _is_recurrent_state(shape: tuple[Dim, ...]) -> bool:
    """`[layers, batch, hidden]`."""
    return [isinstance(dim, int) for dim in shape] == [True, False, True] and shape[0] != 1


def input_symbols(analysis: Analysis) -> dict[str, int]:
    """Sizes for ranking costs: 1 for a batch, else the shortest length that strides do not use up."""
    batches = open_symbols(analysis)
    if all(batches.values()):
        return dict.fromkeys(batches, 1)
    shapes = {info.shape for frame in analysis.live for info in frame.facts.values() if info and info.shape}
    derived = {dim for shape in shapes for dim in shape if symbols(dim)}

    def emptied(sizes: dict[str, int]) -> int:
        return sum(isinstance(size := substitute(dim, sizes), int) and size < 1 for dim in derived)

    choices = ({name: 1 if is_batch else length for name, is_batch in batches.items()} for length in _LENGTHS)
    return min(choices, key=emptied)
