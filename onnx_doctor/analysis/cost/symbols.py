"""The sizes that a model's inputs leave open."""

from onnx_doctor.analysis.dims import symbols
from onnx_doctor.analysis.result import Analysis

NOMINAL_LENGTH = 128


def input_symbols(analysis: Analysis) -> dict[str, int]:
    """Each symbol in the inputs' shapes, with a size for ranking costs: 1 for a batch, else 128."""
    sizes: dict[str, int] = {}
    for port in analysis.model.graph.inputs:
        for axis, dim in enumerate(analysis.main.info(port.value).shape or ()):
            for name in sorted(symbols(dim)):
                is_batch = axis == 0 or "batch" in name.lower()
                sizes[name] = min(sizes.get(name, NOMINAL_LENGTH), 1 if is_batch else NOMINAL_LENGTH)
    return sizes
