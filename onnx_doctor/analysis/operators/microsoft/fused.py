"""What ONNX Runtime's optimizer makes of convolutions, matrix products and activations."""

from collections.abc import Callable

from onnx_doctor.analysis.dims import UNKNOWN, Dim, Shape, product, total
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import (
    SOFTMAX,
    Formula,
    Work,
    finished,
    integer,
    per,
    per_element,
    per_output,
)
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT, Rearranged, float_type
from onnx_doctor.analysis.operators.requirements import list_length, quotient
from onnx_doctor.analysis.operators.standard.convolution import (
    AUTO_PAD,
    conv_cost,
    conv_shape,
    conv_transpose_cost,
    pool_cost,
)
from onnx_doctor.analysis.operators.standard.linear_algebra import (
    gemm_cost,
    gemm_shape,
    matmul_cost,
    matmul_shape,
)
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import tensor

_ACTIVATION_PARAMETERS = {"Clip": 2, "HardSigmoid": 2, "LeakyRelu": 1}


def in_layout(op: Op, channels_last: bool, infer: Callable[[Op], Shape | None], *images: int) -> Shape | None:
    """Apply an inference for channels-first images to operands that may have their channels last."""
    if not channels_last:
        return infer(op)
    standard = Rearranged(op)
    for position in images:
        standard.move_axis(position, -1, 1)
    shape = infer(standard)
    return shape and (shape[0], *shape[2:], shape[1])


allow("FusedConv", "NhwcConv", "NhwcFusedConv", domain=MICROSOFT, auto_pad=AUTO_PAD)


@operator("FusedConv", "NhwcConv", "NhwcFusedConv", domain=MICROSOFT)
def fused_conv(op: Op) -> Outputs:
    dtype, name = float_type(op, 0, 1, 2, 3), op.node.op_type
    activation, given = op.attribute("activation", ""), list_length(op, "activation_params")
    if given != (needed := _ACTIVATION_PARAMETERS.get(activation, given)):
        op.report(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"needs {needed} activation_params for {activation}, but has {given}.",
        )
    images = (0, 1) if name == "NhwcConv" else (0,)
    shape = in_layout(op, name != "FusedConv", lambda standard: conv_shape(standard, 0, 1, 2), *images)
    return tensor(shape and op.expect(3, shape), dtype)


cost("FusedConv", "NhwcFusedConv", domain=MICROSOFT)(conv_cost(1, 2, 3))
cost("NhwcConv", domain=MICROSOFT)(conv_cost(1, 2))


@operator("FusedGemm", domain=MICROSOFT)
def fused_gemm(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2)
    return tensor(gemm_shape(op, 0, 1, 2), dtype)


cost("FusedGemm", domain=MICROSOFT)(gemm_cost(1, 2))


@operator("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul", domain=MICROSOFT)
def fused_matmul(op: Op) -> Outputs:
    dtype, standard = float_type(op, 0, 1), Rearranged(op)
    for position, side in enumerate("AB"):
        if op.attribute(f"transBatch{side}", 0):
            op.at_least(position, 3)
            standard.move_axis(position, 0, -2)
        if op.attribute(f"trans{side}", 0):
            standard.move_axis(position, -1, -2)
    return tensor(matmul_shape(standard, 0, 1), dtype)


@cost("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul", domain=MICROSOFT)
def fused_matmul_cost(op: Op) -> Work:
    transposed = op.attribute("transA") and op.input(0).rank != 1
    axis = (0 if op.attribute("transBatchA") else -2) if transposed else -1
    return finished(op, op.output().size * op.dim(0, axis))


@operator("GemmFastGelu", domain=MICROSOFT)
def gemm_fast_gelu(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2)
    op.expect(2, (op.dim(1, -1),))
    return tensor(matmul_shape(op, 0, 1), dtype)


cost("GemmFastGelu", domain=MICROSOFT)(matmul_cost(1, 0, 2))


@operator("Gelu", "QuickGelu", domain=MICROSOFT)
def gelu(op: Op) -> Outputs:
    return tensor(op.shape(0), float_type(op, 0))


cost("Gelu", "QuickGelu", domain=MICROSOFT)(per_element(1))


@operator("BiasAdd", "BiasGelu", "FastGelu", domain=MICROSOFT)
def with_bias(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2)
    shape = op.at_least(0, 1)
    op.expect(1, (op.dim(0, -1),))
    return tensor(shape and op.expect(2, shape), dtype)


cost("BiasAdd", "BiasGelu", domain=MICROSOFT)(per_output(2))


@cost("FastGelu", domain=MICROSOFT)
def fast_gelu_cost(op: Op) -> Work:
    return per_element(1 + op.has(1))(op)


@operator("BiasSplitGelu", domain=MICROSOFT)
def bias_split_gelu(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1)
    batch, length, width = op.ranked(0, 3)
    (width,) = op.expect(1, (width,))
    return tensor((batch, length, quotient(op, width, 2, f"features of {op.label(0)}", "halves")), dtype)


cost("BiasSplitGelu", domain=MICROSOFT)(per_output(4))


@operator("BiasSoftmax", domain=MICROSOFT)
def bias_softmax(op: Op) -> Outputs:
    return tensor(op.shape(0), float_type(op, 0, 1))


cost("BiasSoftmax", domain=MICROSOFT)(per_element(SOFTMAX + 1))


@operator("MoE", domain=MICROSOFT)
def mixture_of_experts(op: Op) -> Outputs:
    dtype = float_type(op, *range(8))
    experts, hidden = _check_router(op), op.dim(0, -1)
    # Older exports hold each expert's matrix the other way round, and the runtime takes both.
    for weights in (2, 4, 6):
        _, rows, columns = op.expect(weights, (experts, UNKNOWN, UNKNOWN))
        if all(isinstance(size, int) for size in (rows, columns, hidden)) and hidden not in (rows, columns):
            op.fail(
                FaultKind.DIMENSION_MISMATCH,
                f"cannot apply {op.label(weights)} to the {hidden} features of {op.label(0)}.",
            )
    first, second = op.input(2).size, op.input(4).size
    if isinstance(first, int) and isinstance(second, int) and first not in (second, 2 * second):
        op.fail(FaultKind.DIMENSION_MISMATCH, f"needs one inner size for {op.label(2)} and {op.label(4)}.")
    op.expect(5, (experts, hidden))
    return tensor(op.shape(0), dtype)


def _experts_cost(*weights: int, packed: bool = False) -> Formula:
    def formula(op: Op) -> Work:
        stored = total(op.dim(each, 1) * op.dim(each, 2) for each in weights if op.has(each))
        per_expert = per(stored * 8, integer(op, "expert_weight_bits", 4)) if packed else stored
        return Work(per(op.input(0).size, op.dim(0, -1)) * integer(op, "k", 1) * per_expert)

    return formula


cost("MoE", domain=MICROSOFT)(_experts_cost(2, 4, 6))


@operator("QMoE", domain=MICROSOFT)
def quantized_mixture_of_experts(op: Op) -> Outputs:
    dtype, experts = float_type(op, 0, 1), _check_router(op)
    for weights in (2, 5, 8):
        op.expect(weights, (experts, UNKNOWN, UNKNOWN))
    return tensor(op.shape(0), dtype)


def _check_router(op: Op) -> Dim:
    """Returns the number of experts."""
    tokens = product(op.ranked(0, 2, 3)[:-1])
    experts, chosen = op.expect(1, (tokens, UNKNOWN))[1], op.attribute("k", 1)
    if chosen < 1 or (isinstance(experts, int) and chosen > experts):
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has k {chosen}, but {op.label(1)} routes among {experts} experts.",
        )
    return experts


cost("QMoE", domain=MICROSOFT)(_experts_cost(2, 5, 8, packed=True))


# These have no inference of their own.
cost("GatedAdd", "SwiGLU", domain=MICROSOFT)(per_output(2))
cost("MaxpoolWithMask", domain=MICROSOFT)(pool_cost)
cost("GemmFloat8", domain=MICROSOFT)(gemm_cost(1, 2))
cost("ConvTransposeWithDynamicPads", domain=MICROSOFT)(conv_transpose_cost(3))
