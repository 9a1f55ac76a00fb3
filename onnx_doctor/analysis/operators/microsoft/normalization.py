"""ONNX Runtime's fused normalizations."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.algebra.dims import UNKNOWN, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Words, at_least
from onnx_doctor.analysis.operators.formulas import LAYER_NORM, RMS_NORM, Work, per_element, per_output
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT, float_type, int32_operands
from onnx_doctor.analysis.operators.requirements import indices_below, positive, quotient, together
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import tensor

_SEGMENT_OPERANDS = {1: "ids", 10: "scale", 15: "zero point"}


@operator("SimplifiedLayerNormalization")
def simplified_layer_normalization(op: Op) -> Outputs:
    float_type(op, 0)
    dtype, shape, statistics = float_type(op, 1), op.shape(0), None
    if shape is not None:
        axis = op.axis(op.attribute("axis", -1), len(shape))
        if op.input(1).size != product(shape[axis:]):
            op.broadcast_to(1, shape)
        statistics = (*shape[:axis], *[1] * (len(shape) - axis))
    return [tensor(shape, dtype), tensor(statistics, op.attribute("stash_type", TensorProto.FLOAT))]


cost("SimplifiedLayerNormalization")(per_element(RMS_NORM))


allow(
    "SkipLayerNormalization",
    "SkipSimplifiedLayerNormalization",
    "EmbedLayerNormalization",
    "QEmbedLayerNormalization",
    domain=MICROSOFT,
    epsilon=at_least(0),
)


@operator("SkipLayerNormalization", "SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def skip_layer_normalization(op: Op) -> Outputs:
    dtype, hidden = float_type(op, *range(5)), op.ranked(0, 3, 2)[-1]
    shape = op.shape(0)
    op.ranked(1, *((2,) if op.input(0).rank == 2 else (3, 2)))
    message = f"cannot add {op.label(1)} to {op.label(0)}."
    hidden = op.equal(hidden, op.dim(1, -1), message)
    op.equal(op.dim(0, -2), op.dim(1, -2), message)
    batch, skipped = op.dim(0, -3), op.dim(1, -3)
    if isinstance(batch, int) and isinstance(skipped, int) and skipped not in (1, batch):
        op.report(
            FaultKind.BROADCAST_MISMATCH, message, certain=False
        )  # the CPU kernel cycles through the rows
    for parameter in (2, 3, 4):
        (hidden,) = op.expect(parameter, (hidden,))
    result = tensor(shape and (*shape[:-1], hidden), dtype)
    statistics = tensor(shape and (*shape[:-1], 1), TensorProto.FLOAT)
    return [result, statistics, statistics, result]


@cost("SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def skip_rms_norm_cost(op: Op) -> Work:
    return per_element(RMS_NORM + 1 + op.has(3))(op)


@operator("EmbedLayerNormalization", "QEmbedLayerNormalization", domain=MICROSOFT)
def embed_layer_normalization(op: Op) -> Outputs:
    quantized = op.node.op_type.startswith("Q")
    dtype = float_type(op, *(range(8, 13) if quantized else range(2, 7)))
    int32_operands(op, 0, 1, 7)
    if op.has(1):
        together(op, 1, 4, "segment ids and a segment embedding")
    if quantized:
        for other, noun in _SEGMENT_OPERANDS.items():
            together(op, 4, other, f"the segment embedding and its {noun}")
    batch, length = op.expect(7, op.expect(1, op.ranked(0, 2)))
    hidden = op.ranked(2, 2)[1]
    for table in (3, 4):
        hidden = op.expect(table, (UNKNOWN, hidden))[1]
    for parameter in (5, 6):
        (hidden,) = op.expect(parameter, (hidden,))
    positions = op.dim(3, 0)
    if not quantized and op.has(8):
        int32_operands(op, 8)
        op.broadcast_to(8, (batch, *op.expect(8, (UNKNOWN, length, *(op.shape(8) or ())[2:]))[1:]))
        indices_below(op, 8, positions, f"positions in {op.name(3)}")
    else:
        message = f"has {length} tokens in {op.label(0)}, but {op.label(3)} has only {positions} positions."
        op.at_most(length, positions, message, FaultKind.INDEX_OUT_OF_RANGE, Cause.INDEX)
    for ids, table in ((0, 2), (1, 4)):
        indices_below(op, ids, op.dim(table, 0), f"rows in {op.name(table)}")
    result = tensor((batch, length, hidden), dtype)
    return [result, tensor((batch,), TensorProto.INT32), result]


cost("EmbedLayerNormalization", "QEmbedLayerNormalization", domain=MICROSOFT)(per_output(LAYER_NORM + 2))


allow("GatedRMSNorm", domain=MICROSOFT, activation=Words({1: "silu swish sigmoid"}))


@operator("GatedRMSNorm", domain=MICROSOFT)
def gated_rms_norm(op: Op) -> Outputs:
    """Each run of as many features as the scale has is normalized on its own."""
    dtype, shape = float_type(op, 0, 1, 2), op.at_least(0, 1)
    message = f"cannot cut the last axis of {op.label(0)} into groups for the scale {op.label(1)}."
    op.divisible(op.dim(0, -1), op.input(1).size, message)
    return tensor(shape and op.expect(2, shape), dtype)


cost("GatedRMSNorm", domain=MICROSOFT)(per_element(RMS_NORM + 2))


@operator("GroupNorm", "SkipGroupNorm", domain=MICROSOFT)
def group_norm(op: Op) -> Outputs:
    dtype = float_type(op, 0, 3, 4)
    float_type(op, 1, 2)
    channels = op.dim(0, -1 if op.attribute("channels_last", 1) else 1)
    for parameter in (1, 2, 4):
        (channels,) = op.expect(parameter, (channels,))
    quotient(op, channels, positive(op, "groups"), f"channels of {op.label(0)}", "groups")
    return [tensor(op.shape(0), dtype)] * 2


cost("GroupNorm", domain=MICROSOFT)(per_element(LAYER_NORM))


@cost("SkipGroupNorm", "SkipLayerNormalization", domain=MICROSOFT)
def skip_layer_norm_cost(op: Op) -> Work:
    return per_element(LAYER_NORM + 1 + op.has(4))(op)
