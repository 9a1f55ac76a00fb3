"""What ONNX Runtime's optimizer makes of convolutions, matrix products and activations."""

from collections.abc import Callable

from onnx_doctor.analysis.dims import UNKNOWN, Dim, Shape, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT, Rearranged, float_type
from onnx_doctor.analysis.operators.requirements import list_length, quotient
from onnx_doctor.analysis.operators.standard.convolution import conv_shape
from onnx_doctor.analysis.operators.standard.linear_algebra import gemm_shape, matmul_shape
from onnx_doctor.analysis.operators.table import Outputs, operator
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


@operator("FusedGemm", domain=MICROSOFT)
def fused_gemm(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2)
    return tensor(gemm_shape(op, 0, 1, 2), dtype)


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


@operator("GemmFastGelu", domain=MICROSOFT)
def gemm_fast_gelu(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2)
    op.expect(2, (op.dim(1, -1),))
    return tensor(matmul_shape(op, 0, 1), dtype)


@operator("Gelu", "QuickGelu", domain=MICROSOFT)
def gelu(op: Op) -> Outputs:
    return tensor(op.shape(0), float_type(op, 0))


@operator("BiasAdd", "BiasGelu", "FastGelu", domain=MICROSOFT)
def with_bias(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2)
    shape = op.at_least(0, 1)
    op.expect(1, (op.dim(0, -1),))
    return tensor(shape and op.expect(2, shape), dtype)


@operator("BiasSplitGelu", domain=MICROSOFT)
def bias_split_gelu(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1)
    batch, length, width = op.ranked(0, 3)
    (width,) = op.expect(1, (width,))
    return tensor((batch, length, quotient(op, width, 2, f"features of {op.label(0)}", "halves")), dtype)


@operator("BiasSoftmax", domain=MICROSOFT)
def bias_softmax(op: Op) -> Outputs:
    return tensor(op.shape(0), float_type(op, 0, 1))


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
