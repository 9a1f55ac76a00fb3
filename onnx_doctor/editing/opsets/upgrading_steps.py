"""How a node is said in a newer opset, where onnx's converter would change its result or has no way."""

from collections.abc import Callable

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.editing.opsets.draft import Draft, UnconvertibleError
from onnx_doctor.model.index import Node


def _align_operand(draft: Draft) -> None:
    """The second operand began at `axis`. Now it ends at the last axis."""
    is_broadcast, axis = draft.take("broadcast"), draft.take("axis")
    if is_broadcast and axis is not None and draft.operand(1).size != 1:
        _begin_at(draft, draft.from_the_front(axis))


def _align_slope(draft: Draft) -> None:
    """A vector of slopes had one for each channel. Any other shape can only have meant broadcasting."""
    if draft.operand(1).size == 1 or len(slope := draft.shape(1)) != 1 or len(data := draft.shape()) < 2:
        return
    if not (isinstance(slope[0], int) and isinstance(data[1], int)) or slope[0] == data[1]:
        _begin_at(draft, 1)


def _begin_at(draft: Draft, axis: int) -> None:
    rank, wanted = len(draft.shape(1)), len(draft.shape()) - axis
    if rank > wanted:
        raise UnconvertibleError(f"its second operand does not fit into the first from axis {axis} on")
    if rank < wanted:
        draft.inputs[1] = _unsqueezed(draft, draft.inputs[1], list(range(rank, wanted)))


def _unsqueezed(draft: Draft, name: str, axes: list[int]) -> str:
    if draft.target < 13:
        return draft.compute("Unsqueeze", [name], axes=axes)
    return draft.compute("Unsqueeze", [name, draft.constant(TensorProto.INT64, axes)])


def _per_channel(draft: Draft) -> None:
    """The scale and the bias had one value for each group."""
    channels = next(iter((draft.operand(0).shape or ())[1:]), dims.UNKNOWN)
    for position in (1, 2):
        size = draft.operand(position).size
        if size is None or not dims.same(size, channels):
            column = _unsqueezed(draft, draft.inputs[position], [1])
            rows = draft.compute("Expand", [column, _group_size(draft, channels)])
            draft.inputs[position] = draft.compute("Reshape", [rows, draft.constant(TensorProto.INT64, [-1])])
    if draft.operand(0).dtype == TensorProto.DOUBLE:  # the statistics would now be float32
        draft.set("stash_type", TensorProto.DOUBLE)


def _group_size(draft: Draft, channels: dims.Dim) -> str:
    if (groups := draft.get("num_groups")) < 1:
        raise UnconvertibleError("it has no groups")
    if isinstance(channels, int):
        return draft.constant(TensorProto.INT64, [channels // groups])
    count = draft.compute("Shape", draft.inputs[:1], start=1, end=2)
    return draft.compute("Div", [count, draft.constant(TensorProto.INT64, [groups])])


Step = Callable[[Draft], None]
_BINARY = ("Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less")
_STEPS: dict[str, tuple[int, Step]] = {
    **dict.fromkeys(_BINARY, (7, _align_operand)),
    "PRelu": (7, _align_slope),
    "GroupNormalization": (21, _per_channel),
}
"""With the opset that changed the operator. Its later versions only add types."""


def has_step(node: Node, target: int) -> bool:
    return node.op_type in _STEPS and (node.opset or 0) < _STEPS[node.op_type][0] <= target


def step_up(draft: Draft) -> None:
    """Afterwards the node is valid in the target opset."""
    draft.take("consumed_inputs")  # a hint on memory, from before opset 6
    _STEPS[draft.op_type][1](draft)
