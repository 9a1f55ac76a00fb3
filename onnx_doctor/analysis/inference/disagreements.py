"""Where onnx infers other shapes than ONNX Runtime computes.

An operator's own function gives the runtime's answer, and leaves a size unknown where it has none.
So most disagreements show by comparing that answer with onnx's: pooling with `ceil_mode`, or with
`auto_pad` and dilations or pads; ConvTranspose with a small `output_shape`; PRelu with a wider slope;
NonZero of a scalar; the rounding in Resize and Range. `tests/benchmarks/inference_agreement.py`
searches for more.
"""

from collections.abc import Callable, Sequence

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import Info, either, shapes_clash

_ON_THE_RANK: dict[str, Callable[[Op], bool]] = {
    # onnx removes no axis, and the runtime every axis of size 1.
    "Squeeze": lambda op: op.input(1).size == 0 or op.attribute("axes") == [],
    # onnx ignores `keepdims` if there is a split, and the runtime only if that is a list.
    "SplitToSequence": lambda op: op.has(1) and op.input(1).rank != 1 and not op.attribute("keepdims"),
}
"""Here the runtime's rank may be unknown, which leaves nothing to compare."""

_STEERED = ("Pad", "Unsqueeze", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")
AGREED_AT_ALL_SIZES = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Pow", "Where", "And", "Or", "Max", "Min"), False),
    **dict.fromkeys(("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Cast", "Clip"), False),
    **dict.fromkeys(("Relu", "LeakyRelu", "Sigmoid", "Tanh", "Erf", "Exp", "Sqrt", "Neg", "Not"), False),
    **dict.fromkeys(("MatMul", "Transpose", "Softmax", "Shape", "Gather", "Concat"), False),
    **dict.fromkeys(_STEERED, True),
}
"""If onnx agrees with us on such a node, it agrees at all other sizes but 0 at which we find no fault.

True where that also takes the same constants in the operands after the first.
"""


def is_rank_disputed(op: Op) -> bool:
    """Whether onnx's shape is of no use, even where there is no other."""
    return not op.node.domain and op.node.op_type in _ON_THE_RANK and _ON_THE_RANK[op.node.op_type](op)


def common_ground(op: Op, ours: Sequence[Info], theirs: Sequence[Info]) -> list[Info] | None:
    """What holds of the outputs in both readings. None if the two agree."""
    if is_rank_disputed(op) or any(map(_differ, ours, theirs)):
        return [either(mine, other) for mine, other in zip(ours, theirs, strict=True)]
    return None


def _differ(ours: Info, theirs: Info) -> bool:
    if ours.shape == theirs.shape and not ours.element:
        return False
    pairs = zip(ours.shape or (), theirs.shape or (), strict=False)
    return shapes_clash(ours, theirs) or any(a is UNKNOWN and isinstance(b, int) for a, b in pairs)
