"""How a node is said in a newer opset, where onnx's converter would change its result or has no way."""

from collections.abc import Callable

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.editing.opsets.rewritten_node import RewrittenNode, UnconvertibleError
from onnx_doctor.model.index import Node


def _align_operand(rewritten: RewrittenNode) -> None:
    """The second operand began at `axis`. Now it ends at the last axis."""
    is_broadcast, axis = rewritten.take("broadcast"), rewritten.take("axis")
    if is_broadcast and axis is not None and rewritten.operand(1).size != 1:
        _begin_at(rewritten, rewritten.from_the_front(axis))


def _align_slope(rewritten: RewrittenNode) -> None:
    """A vector of slopes had one for each channel. Any other shape can only have meant broadcasting."""
    if (
        rewritten.operand(1).size == 1
        or len(slope := rewritten.shape(1)) != 1
        or len(data := rewritten.shape()) < 2
    ):
        return
    if not (isinstance(slope[0], int) and isinstance(data[1], int)) or slope[0] == data[1]:
        _begin_at(rewritten, 1)


def _begin_at(rewritten: RewrittenNode, axis: int) -> None:
    rank, wanted = len(rewritten.shape(1)), len(rewritten.shape()) - axis
    if rank > wanted:
        raise UnconvertibleError(f"its second operand does not fit into the first from axis {axis} on")
    if rank < wanted:
        rewritten.inputs[1] = _unsqueezed(rewritten, rewritten.inputs[1], list(range(rank, wanted)))


def _unsqueezed(rewritten: RewrittenNode, name: str, axes: list[int]) -> str:
    if rewritten.target < 13:
        return rewritten.compute("Unsqueeze", [name], axes=axes)
    return rewritten.compute("Unsqueeze", [name, rewritten.constant(TensorProto.INT64, axes)])


def _per_channel(rewritten: RewrittenNode) -> None:
    """The scale and the bias had one value for each group."""
    channels = next(iter((rewritten.operand(0).shape or ())[1:]), dims.UNKNOWN)
    for position in (1, 2):
        size = rewritten.operand(position).size
        if size is None or not dims.same(size, channels):
            column = _unsqueezed(rewritten, rewritten.inputs[position], [1])
            rows = rewritten.compute("Expand", [column, _group_size(rewritten, channels)])
            rewritten.inputs[position] = rewritten.compute(
                "Reshape", [rows, rewritten.constant(TensorProto.INT64, [-1])]
            )
    if rewritten.operand(0).dtype == TensorProto.DOUBLE:  # the statistics would now be float32
        rewritten.set("stash_type", TensorProto.DOUBLE)


def _group_size(rewritten: RewrittenNode, channels: dims.Dim) -> str:
    if (groups := rewritten.get("num_groups")) < 1:
        raise UnconvertibleError("it has no groups")
    if isinstance(channels, int):
        return rewritten.constant(TensorProto.INT64, [channels // groups])
    count = rewritten.compute("Shape", rewritten.inputs[:1], start=1, end=2)
    return rewritten.compute("Div", [count, rewritten.constant(TensorProto.INT64, [groups])])


Step = Callable[[RewrittenNode], None]
_BINARY = ("Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less")
_STEPS: dict[str, tuple[int, Step]] = {
    **dict.fromkeys(_BINARY, (7, _align_operand)),
    "PRelu": (7, _align_slope),
    "GroupNormalization": (21, _per_channel),
}
"""With the opset that changed the operator. Its later versions only add types."""


def has_step(node: Node, target: int) -> bool:
    return node.op_type in _STEPS and (node.opset or 0) < _STEPS[node.op_type][0] <= target


def step_up(rewritten: RewrittenNode) -> None:
    """Afterwards the node is valid in the target opset."""
    rewritten.take("consumed_inputs")  # a hint on memory, from before opset 6
    _STEPS[rewritten.op_type][1](rewritten)
