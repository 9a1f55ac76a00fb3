"""What ONNX Runtime's quantizer emits for 8-bit models."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, total
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import SOFTMAX, per_element, per_input, per_output
from onnx_doctor.analysis.operators.microsoft.fused import in_layout
from onnx_doctor.analysis.operators.microsoft.operands import (
    BYTES,
    MICROSOFT,
    float_type,
    int32_operands,
    shared_type,
)
from onnx_doctor.analysis.operators.requirements import positive
from onnx_doctor.analysis.operators.standard.convolution import AUTO_PAD, conv_cost, pool_cost, pool_shape
from onnx_doctor.analysis.operators.standard.linear_algebra import (
    gemm_cost,
    gemm_shape,
    matmul_cost,
    matmul_shape,
)
from onnx_doctor.analysis.operators.standard.quantization import (
    check_linear_quantization,
    check_pair,
    check_parameters,
    column_shapes,
    qlinear_conv_shape,
)
from onnx_doctor.analysis.operators.standard.recurrent import DIRECTION, recurrent_cost
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text, tensor


def _per_tensor(op: Op, data: tuple[int, ...], *scales: int) -> int:
    """The 8-bit type of these operands. Each scale is a single number, and its zero point follows it."""
    dtype = shared_type(op, [*data, *(scale + 1 for scale in scales)], BYTES)
    for scale in scales:
        shared_type(op, [scale], [TensorProto.FLOAT])
        check_parameters(op, scale, scale + 1)
    return dtype


@operator("QLinearAdd", "QLinearMul", domain=MICROSOFT)
def qlinear_binary(op: Op) -> Outputs:
    dtype = _per_tensor(op, (0, 3), 1, 4, 6)
    return tensor(
        op.broadcast([op.shape(0), op.shape(3)], f"cannot broadcast {op.label(0)} and {op.label(3)}."), dtype
    )


@operator("QLinearWhere", domain=MICROSOFT)
def qlinear_where(op: Op) -> Outputs:
    dtype = _per_tensor(op, (1, 4), 2, 5, 7)
    shared_type(op, [0], [TensorProto.BOOL])
    message = f"cannot broadcast {op.label(0)}, {op.label(1)} and {op.label(4)}."
    return tensor(op.broadcast([op.shape(0), op.shape(1), op.shape(4)], message), dtype)


cost("QLinearAdd", "QLinearMul", "QLinearWhere", domain=MICROSOFT)(per_output(1))


@operator("QLinearLeakyRelu", "QLinearSigmoid", "QLinearSoftmax", domain=MICROSOFT)
def qlinear_activation(op: Op) -> Outputs:
    if rank := op.input(0).rank:
        op.axis(op.attribute("axis", -1), rank)
    return tensor(op.shape(0), _per_tensor(op, (0,), 1, 3))


cost("QLinearLeakyRelu", "QLinearSigmoid", domain=MICROSOFT)(per_element(1))
cost("QLinearSoftmax", domain=MICROSOFT)(per_element(SOFTMAX))


allow("QLinearAveragePool", domain=MICROSOFT, auto_pad=AUTO_PAD)


@operator("QLinearAveragePool", domain=MICROSOFT)
def qlinear_average_pool(op: Op) -> Outputs:
    shape = in_layout(op, op.attribute("channels_last", 0), lambda standard: pool_shape(standard, 0), 0)
    return tensor(shape, _per_tensor(op, (0,), 1, 3))


allow("NhwcMaxPool", domain=MICROSOFT, auto_pad=AUTO_PAD)


@operator("NhwcMaxPool", domain=MICROSOFT)
def nhwc_max_pool(op: Op) -> Outputs:
    return tensor(in_layout(op, True, lambda standard: pool_shape(standard, 0), 0), op.input(0).dtype)


cost("NhwcMaxPool", "QLinearAveragePool", domain=MICROSOFT)(pool_cost)


@operator("QLinearGlobalAveragePool", domain=MICROSOFT)
def qlinear_global_average_pool(op: Op) -> Outputs:
    shape = in_layout(op, op.attribute("channels_last", 0), _global_pool_shape, 0)
    return tensor(shape, _per_tensor(op, (0,), 1, 3))


def _global_pool_shape(op: Op) -> Shape | None:
    shape = op.at_least(0, 3)
    return shape and (*shape[:2], *[1] * (len(shape) - 2))


@operator("QLinearReduceMean", domain=MICROSOFT)
def qlinear_reduce_mean(op: Op) -> Outputs:
    dtype, shape, axes = _per_tensor(op, (0,), 1, 3), op.shape(0), op.attribute("axes", [])
    if shape is None or not axes or not isinstance(axes[0], int):
        return tensor(None, dtype)
    axes, keep = op.axes(axes, len(shape)), op.attribute("keepdims", 1)
    return tensor(
        (1 if axis in axes else size for axis, size in enumerate(shape) if keep or axis not in axes), dtype
    )


cost("QLinearGlobalAveragePool", "QLinearReduceMean", domain=MICROSOFT)(per_input(1))


@operator("QLinearConcat", domain=MICROSOFT)
def qlinear_concat(op: Op) -> Outputs:
    if len(op.inputs) % 3 != 2:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS,
            "needs a scale and a zero point for its output and for each tensor.",
        )
    parts = range(2, len(op.inputs), 3)
    dtype = _per_tensor(op, tuple(parts), 0, *(part + 1 for part in parts))
    shape = next((shape for part in parts if (shape := op.shape(part)) is not None), None)
    if shape is None:
        return tensor(None, dtype)
    axis = op.axis(op.attribute("axis", 0), len(shape))
    for part in parts:
        shape = op.expect(part, (*shape[:axis], UNKNOWN, *shape[axis + 1 :]))
    return tensor((*shape[:axis], total(op.dim(part, axis) for part in parts), *shape[axis + 1 :]), dtype)


cost("QLinearConcat", domain=MICROSOFT)(per_output(2))


allow("QLinearConv", domain=MICROSOFT, auto_pad=AUTO_PAD)


@operator("QLinearConv", domain=MICROSOFT)
def qlinear_conv(op: Op) -> Outputs:
    for pair in ((0, 2), (3, 5)):
        shared_type(op, pair, BYTES)
    int32_operands(op, 8)
    shared_type(op, (1, 4, 6), [TensorProto.FLOAT])
    shape = in_layout(op, op.attribute("channels_last", 0), qlinear_conv_shape, 0)
    return tensor(shape, op.input(7).dtype)


cost("QLinearConv", domain=MICROSOFT)(conv_cost(3, 8))


@operator("QGemm", domain=MICROSOFT)
def quantized_gemm(op: Op) -> Outputs:
    _per_tensor(op, (0,), 1)
    shared_type(op, (3, 5), BYTES)
    shared_type(op, (1, 4, 7))
    int32_operands(op, 6)
    op.ranked(0, 2)
    shape = gemm_shape(op, 0, 3, 6)
    check_parameters(op, 4, 5, shape[1:] if shape else (UNKNOWN,))
    check_pair(op, 4, 5)
    check_parameters(op, 7, 8)
    return tensor(shape, op.input(8).dtype if op.has(8) else TensorProto.FLOAT)


cost("QGemm", domain=MICROSOFT)(gemm_cost(3, 6))


def _check_columns(op: Op, scale: int, zero_point: int, bias: int) -> None:
    """The parameters of the quantized matrix that is the second operand."""
    shared_type(op, (1, zero_point), BYTES)
    if op.input(scale).rank == 1 and op.input(1).rank == 2:  # the optimizer also folds in any other factor
        check_parameters(op, scale, None, (op.dim(1, 1),))
    check_parameters(op, None, zero_point, *column_shapes(op, 1))
    if op.input(1).rank != 1 and not op.faults:
        op.equal(
            op.dim(1, -1),
            op.input(bias).size,
            f"needs a bias for each column of {op.label(1)}, but has {op.label(bias)}.",
        )


def _check_factors(op: Op, product: Shape | None, *scales: int) -> None:
    """A scale of another shape than usual multiplies the product."""
    if product and op.input(0).rank != 1 and op.input(1).rank != 1 and not op.faults:
        for scale in scales:
            message = f"cannot scale its product {shape_text(product)} by {op.label(scale)}."
            op.broadcast([product, op.shape(scale)], message)


@operator("DynamicQuantizeMatMul", domain=MICROSOFT)
def dynamic_quantize_matmul(op: Op) -> Outputs:
    dtype, shape = float_type(op, 0, 2, 4), matmul_shape(op, 0, 1)
    _check_columns(op, 2, 3, 4)
    _check_factors(op, shape, 2)
    return tensor(shape, dtype)


cost("DynamicQuantizeMatMul", domain=MICROSOFT)(matmul_cost(1, 4))


@operator("MatMulIntegerToFloat", domain=MICROSOFT)
def matmul_integer_to_float(op: Op) -> Outputs:
    shared_type(op, (0, 4), BYTES)
    dtype, shape = float_type(op, 2, 3, 6), matmul_shape(op, 0, 1)
    _check_columns(op, 3, 5, 6)
    _check_factors(op, shape, 2, 3)
    return tensor(shape, dtype)


cost("MatMulIntegerToFloat", domain=MICROSOFT)(matmul_cost(1, 6))


@operator("MatMulInteger16", domain=MICROSOFT)
def matmul_integer_16(op: Op) -> Outputs:
    is_signed = TensorProto.INT16 in (op.input(0).dtype, op.input(1).dtype)
    return tensor(matmul_shape(op, 0, 1), TensorProto.INT32 if is_signed else 0)


cost("MatMulInteger16", domain=MICROSOFT)(matmul_cost(1))


allow("DynamicQuantizeLSTM", domain=MICROSOFT, direction=DIRECTION)


@operator("DynamicQuantizeLSTM", domain=MICROSOFT)
def dynamic_quantize_lstm(op: Op) -> Outputs:
    """An LSTM whose weights are stored transposed."""
    dtype = float_type(op, 0, 3, 5, 6, 7, 8, 10)
    direction = op.attribute("direction", "forward")
    directions: Dim = {"forward": 1, "reverse": 1, "bidirectional": 2}.get(direction, UNKNOWN)
    steps, batch, width = op.ranked(0, 3)
    hidden = positive(op, "hidden_size")
    state = (directions, batch, hidden)
    op.expect(1, (directions, width, 4 * hidden))
    op.expect(2, (directions, hidden, 4 * hidden))
    op.expect(3, (directions, 8 * hidden))
    op.expect(4, (batch,))
    op.expect(6, op.expect(5, state))
    op.expect(7, (directions, 3 * hidden))
    for weights, scale in ((1, 8), (2, 10)):
        shared_type(op, (weights, scale + 1), BYTES)
        check_parameters(op, scale, scale + 1, (directions,), (directions, 4 * hidden))
    return [tensor((steps, *state), dtype), tensor(state, dtype), tensor(state, dtype)]


cost("DynamicQuantizeLSTM", domain=MICROSOFT)(recurrent_cost(9))


@operator("QuantizeLinear", domain=MICROSOFT)
def quantize_linear(op: Op) -> Outputs:
    float_type(op, 0, 1)
    check_linear_quantization(op, op.attribute("axis", 1))
    return tensor(op.shape(0), op.input(2).dtype if op.has(2) else TensorProto.UINT8)


@operator("DequantizeLinear", domain=MICROSOFT)
def dequantize_linear(op: Op) -> Outputs:
    shared_type(op, (0, 2))
    check_linear_quantization(op, op.attribute("axis", 1))
    return tensor(op.shape(0), float_type(op, 1))


cost("DequantizeLinear", "QuantizeLinear", domain=MICROSOFT)(per_element(2))


# These have no inference of their own.
cost("MulInteger", domain=MICROSOFT)(per_output(1))
cost("ReduceSumInteger", domain=MICROSOFT)(per_input(1))
