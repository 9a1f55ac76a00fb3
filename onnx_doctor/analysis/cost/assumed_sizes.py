"""The sizes that costs are worked out for, where a model's inputs leave them open."""

from collections.abc import Iterable, Mapping

from onnx_doctor.analysis.algebra.dims import Shape, substitute, symbols
from onnx_doctor.analysis.algebra.size_sets import nearest_size
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.flops import Costs
from onnx_doctor.analysis.cost.memory import Memory
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.sizes.solver import solve
from onnx_doctor.model.index import Node

_LENGTHS = (128, 512, 2048)


def input_symbols(analysis: Analysis) -> dict[str, int]:
    """By symbol, the sizes that the model and the user accept, and that are nearest to the usual ones."""
    wanted = _usual(analysis)
    if not wanted:
        return wanted
    solver = solve(analysis)
    for name, sizes in solver.declared.items():
        if name in wanted:
            wanted[name] = nearest_size(sizes, wanted[name])
    return solver.example(wanted) or wanted


def _usual(analysis: Analysis) -> dict[str, int]:
    """1 for a batch, else the shortest length that strides do not use up."""
    axes = analysis.axes
    if all(axis.is_batch for axis in axes.values()):
        return dict.fromkeys(axes, 1)
    choices = ({name: 1 if axis.is_batch else length for name, axis in axes.items()} for length in _LENGTHS)
    return least_used_up(analysis, choices)


def least_used_up(analysis: Analysis, choices: Iterable[dict[str, int]], least: int = 1) -> dict[str, int]:
    """The first of the choices that leave the fewest axes in the model below `least`."""
    derived = {dim for shape in inferred_shapes(analysis) for dim in shape if symbols(dim)}

    def emptied(sizes: dict[str, int]) -> int:
        return sum(isinstance(size := substitute(dim, sizes), int) and size < least for dim in derived)

    return min(choices, key=emptied)


def inferred_shapes(analysis: Analysis) -> set[Shape]:
    return {info.shape for frame in analysis.live for info in frame.facts.values() if info and info.shape}


def costed_at(
    analysis: Analysis, sizes: Mapping[str, int], *, may_infer: bool = True
) -> tuple[Costs, Memory]:
    """Ask the `Memory` with the same `sizes`."""
    costs = Costs(analysis, sizes)
    if costs.gaps and may_infer and (sized := inferred_at(analysis, sizes)):
        return Costs(sized), Memory(sized)
    return costs, Memory(analysis)


def inferred_at(analysis: Analysis, sizes: Mapping[str, int]) -> Analysis | None:
    """Numbers decide branches and float arithmetic that symbols cannot. None if the model refuses them."""
    shapes = {}
    for port in analysis.model.graph.inputs:
        shape = analysis.main.info(port.value).shape
        numbers = [size for dim in shape or () if isinstance(size := substitute(dim, sizes), int)]
        if shape and len(numbers) == len(shape):
            shapes[port.name] = tuple(numbers)
    sized = analyse(analysis.model, Bindings(input_shapes=shapes, values=analysis.bindings.values))
    return sized if _failures(sized) <= _failures(analysis) else None


def _failures(analysis: Analysis) -> set[Node]:
    return {node for frame in analysis.live for node in frame.skipped}
