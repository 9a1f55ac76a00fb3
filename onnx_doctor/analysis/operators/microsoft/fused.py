"""What ONNX Runtime's optimizer makes of convolutions, matrix products and activations."""

from collections.abc import Callable

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import (
    SOFTMAX,
    Work,
    finished,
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
    op.ranked(0, 2)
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


@operator("BiasAdd", "BiasGelu", domain=MICROSOFT)
def with_bias(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2)
    shape = op.at_least(0, 1)
    op.expect(1, (op.dim(0, -1),))
    return tensor(shape and op.expect(2, shape), dtype)


cost("BiasAdd", "BiasGelu", domain=MICROSOFT)(per_output(2))


@operator("FastGelu", domain=MICROSOFT)
def fast_gelu(op: Op) -> Outputs:
    """The CPU's kernel is for float32. Other types run as a function body, which broadcasts the bias."""
    dtype = float_type(op, 0, 1)
    if dtype == TensorProto.FLOAT:
        return with_bias(op)
    return tensor(op.broadcast([op.shape(0), op.shape(1)]) if op.has(1) else op.shape(0), dtype)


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


# These have no inference of their own.
cost("SwiGLU", domain=MICROSOFT)(per_output(2))
cost("MaxpoolWithMask", domain=MICROSOFT)(pool_cost)
cost("GemmFloat8", domain=MICROSOFT)(gemm_cost(1, 2))
cost("ConvTransposeWithDynamicPads", domain=MICROSOFT)(conv_transpose_cost(3))
