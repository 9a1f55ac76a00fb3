"""Normalizations, and their parameters per channel."""

from onnx_doctor.analysis.algebra.clauses import Comparison
from onnx_doctor.analysis.algebra.dims import Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import POSITIVE, at_least
from onnx_doctor.analysis.operators.formulas import LAYER_NORM, RMS_NORM, SOFTMAX, Work, integer, per_element
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator

_EPSILON = at_least(0).tolerated
_PER_POSITION_VERSION = 7
"""Before it, parameters are per channel whatever `spatial` says. The next version drops the attribute."""


def _per_channel(op: Op, channels: Dim, *operands: int) -> None:
    for operand in operands:
        message = f"needs one value per channel of {op.label(0)}, but gets {op.label(operand)}."
        if op.input(operand).rank not in (None, 1):
            op.fail(FaultKind.RANK_MISMATCH, message)
        channels = op.equal(channels, op.dim(operand, 0), message)


def _per_position(op: Op, sample: Shape) -> None:
    operands = (1, 2, 3, 4)
    if len(sample) > 1 and all(op.shape(operand) == sample[:1] for operand in operands):
        message = f"has spatial=0, which needs parameters for each position of {op.label(0)}"
        op.fail(FaultKind.NON_SPATIAL_BATCH_NORM, f"{message}, but {op.label(1)} has one per channel.")
    for operand in operands if sample else ():
        message = f"has spatial=0, and so needs a sample's shape of {op.label(0)} for {op.label(operand)}."
        for size, own in zip(sample, op.ranked(operand, len(sample)), strict=True):
            op.equal(size, own, message)


allow("BatchNormalization", epsilon=_EPSILON)


@operator("BatchNormalization", traits=[])
def batch_normalization(op: Op) -> Outputs:
    shape = op.at_least(0, 1)
    if op.version >= 14 and bool(op.attribute("training_mode")) != (len(op.node.outputs) > 1):
        message = f"has training_mode={op.attribute('training_mode')} and {len(op.node.outputs)} outputs"
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, f"{message}: training has 3 outputs, and inference 1.")
    if op.attribute("spatial", 1):
        _per_channel(op, 1 if op.input(0).rank == 1 else op.dim(0, 1), 1, 2, 3, 4)
    elif shape and op.version == _PER_POSITION_VERSION:
        _per_position(op, shape[1:])
    return [shape, *[op.shape(3)] * 4]


cost("BatchNormalization")(per_element(2))


allow("InstanceNormalization", epsilon=_EPSILON)


@operator("InstanceNormalization", traits=[])
def instance_normalization(op: Op) -> Outputs:
    shape = op.at_least(0, 3)
    _per_channel(op, op.dim(0, 1), 1, 2)
    return shape


allow("GroupNormalization", epsilon=_EPSILON)


@operator("GroupNormalization", traits=[])
def group_normalization(op: Op) -> Outputs:
    shape, groups, channels = op.at_least(0, 2), op.attribute("num_groups"), op.dim(0, 1)
    if groups < 1:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has num_groups={groups}, which must be positive.")
    op.divisible(
        channels, groups, f"has num_groups={groups}, which does not divide the channels of {op.label(0)}."
    )
    for operand in (1, 2):
        if (size := op.input(operand).size) != 1:
            message = f"needs one value per channel of {op.label(0)}, but gets {op.label(operand)}."
            op.equal(channels, size, message, unless=(Comparison(size, "==", 1),))
    return shape


allow("LayerNormalization", "RMSNormalization", epsilon=_EPSILON)


@operator("LayerNormalization", "RMSNormalization", traits=[])
def layer_normalization(op: Op) -> Outputs:
    shape = op.shape(0)
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis"), len(shape))
    for operand in (1, 2):
        op.broadcast_to(operand, shape)
    op.filled(0, slice(axis, None))
    statistics = (*shape[:axis], *[1] * (len(shape) - axis))
    return [shape, statistics, statistics]


cost("RMSNormalization")(per_element(RMS_NORM))
cost("GroupNormalization", "InstanceNormalization", "LayerNormalization")(per_element(LAYER_NORM))


@operator("MeanVarianceNormalization", traits=[])
def mean_variance_normalization(op: Op) -> Outputs:
    shape = op.shape(0)
    for axis in op.attribute("axes") if shape is not None and "axes" in op.attributes else ():
        op.axis(axis, len(shape or ()))
    return shape


cost("MeanVarianceNormalization")(per_element(SOFTMAX))


allow("LRN", size=POSITIVE)


@operator("LRN", traits=[])
def local_response_normalization(op: Op) -> Outputs:
    return op.at_least(0, 3)


@cost("LRN")
def local_response_norm_cost(op: Op) -> Work:
    return Work(other=(integer(op, "size") + 4) * op.input(0).size)
