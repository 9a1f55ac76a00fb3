"""Where scales and zero points must fit the tensors that they describe."""

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Shape, ceil_divide, symbols
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import per_element
from onnx_doctor.analysis.operators.requirements import any_shape_of
from onnx_doctor.analysis.operators.standard.convolution import AUTO_PAD, conv_cost, conv_shape
from onnx_doctor.analysis.operators.standard.linear_algebra import matmul_cost, matmul_shape
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.model.dtypes import dtype_name

SCALE = FaultKind.SCALE_SHAPE_MISMATCH
ZERO_POINT = FaultKind.ZERO_POINT_SHAPE_MISMATCH
_NOUNS = {SCALE: "scale", ZERO_POINT: "zero point"}
_SINGLE = (None, (), (1,))


def may_be_single(op: Op, position: int) -> bool:
    """Whether an operand is absent, a scalar, or a vector that may have one element."""
    shape = op.shape(position)
    return shape is None or (len(shape) < 2 and all(size == 1 or not isinstance(size, int) for size in shape))


def fits(shape: Shape | None, wanted: Shape) -> bool:
    """Whether nothing that is known speaks against the two being equal."""
    return shape is None or (
        len(shape) == len(wanted)
        and all(
            a == b or not (isinstance(a, int) and isinstance(b, int))
            for a, b in zip(shape, wanted, strict=True)
        )
    )


def check_parameters(op: Op, scale: int | None, zero_point: int | None, *shapes: Shape) -> None:
    """A scale and its zero point must each be a single number or have one of these shapes.

    The output's shape does not depend on them, so inference goes on.
    """
    for position, kind in ((scale, SCALE), (zero_point, ZERO_POINT)):
        if position is None or op.shape(position) in _SINGLE or any(fault.certain for fault in op.faults):
            continue
        choices = " or ".join(["a single number", *map(shape_text, dict.fromkeys(shapes))])
        message = f"needs {choices} for the {_NOUNS[kind]} {op.label(position)}."
        if any(fits(op.shape(position), wanted) for wanted in ((1,), *shapes)):
            any_shape_of(op, position, ((1,), *shapes), message)
        else:
            op.report(kind, message)


def check_pair(op: Op, scale: int, zero_point: int) -> None:
    """A zero point must have the shape of its scale."""
    shape = op.shape(scale)
    if op.faults or shape is None or op.shape(zero_point) in (None, shape):
        return
    message = f"needs the shape of the scale {op.label(scale)} for the zero point {op.label(zero_point)}."
    if may_be_single(op, scale) and may_be_single(op, zero_point):
        op.equal(op.input(scale).size, op.input(zero_point).size, message, ZERO_POINT)
    elif fits(op.shape(zero_point), shape):
        any_shape_of(op, zero_point, [shape], message)
    else:
        op.report(ZERO_POINT, message)


def column_shapes(op: Op, matrix: int) -> list[Shape]:
    """The shapes of a parameter for each column of a right-hand matrix."""
    shape = op.shape(matrix)
    if shape is None:
        return [(UNKNOWN,) * rank for rank in range(1, 9)]
    if len(shape) < 2:
        return []
    return [shape[-1:]] * (len(shape) == 2) + [(*shape[:-2], 1, shape[-1])]


def _row_shapes(op: Op, matrix: int) -> list[Shape]:
    shape = op.shape(matrix)
    if shape is None:
        return column_shapes(op, matrix)
    return [shape[-2:-1], (*shape[:-1], 1)] if len(shape) > 1 else []


def check_linear_quantization(op: Op, axis: int, block: int = 0) -> None:
    """The scale and the zero point of a QuantizeLinear or a DequantizeLinear."""
    x, scale = op.shape(0), op.shape(1)
    if block < 0:
        op.report(FaultKind.INVALID_BLOCK_SIZE, f"has the negative block_size {block}.")
    elif block and scale == ():
        op.report(FaultKind.INVALID_BLOCK_SIZE, f"has block_size {block}, but the single scale {op.name(1)}.")
    elif x is not None and scale is not None and block:
        _check_blocks(op, x, scale, op.axis(axis, len(x)), block)
    elif not block and scale is not None and not may_be_single(op, 1):
        _check_channels(op, x, scale, axis)
    elif x is not None and scale not in _SINGLE:
        channels = [(x[axis],)] if -len(x) <= axis < len(x) else []
        message = f"needs one scale in {op.label(1)}, or one for each channel of {op.label(0)}."
        any_shape_of(op, 1, [(1,), *channels], message)
    check_pair(op, 1, 2)


def _check_channels(op: Op, x: Shape | None, scale: Shape, axis: int) -> None:
    if len(scale) > 1:
        remedy = "Flatten the scale and the zero point, or set block_size if they are per block."
        op.report(SCALE, f"needs a scalar or a vector for the scale {op.label(1)}.", suggestion=remedy)
        return
    if x is None:
        return
    in_range = -len(x) <= axis < len(x)
    has_axis = op.signature is None or op.version >= 13
    if in_range and fits(scale, (x[axis],)):
        op.equal(
            x[axis], scale[0], f"has {scale[0]} scales in {op.name(1)} for axis {axis} of {op.label(0)}."
        )
        if not has_axis:
            message = f"has {scale[0]} scales in {op.name(1)}, but scales per channel came with opset 13."
            op.report(SCALE, message, certain=False, suggestion="Convert the model to opset 13 or later.")
        return
    which = f"axis {axis}" if "axis" in op.attributes else f"the default axis {axis}"
    found = f"has {x[axis]} channels on {which}" if in_range else f"lacks {which}"
    advice = f"Set axis to {x.index(scale[0])}." if scale[0] in x and has_axis else None
    op.report(SCALE, f"has {scale[0]} scales in {op.name(1)}, but {op.label(0)} {found}.", suggestion=advice)


def _check_blocks(op: Op, x: Shape, scale: Shape, axis: int, block: int) -> None:
    wanted = (*x[:axis], ceil_divide(x[axis], block), *x[axis + 1 :])
    if not fits(scale, wanted):
        only_count = fits(scale, (*x[:axis], UNKNOWN, *x[axis + 1 :]))
        op.report(
            FaultKind.INVALID_BLOCK_SIZE if only_count else SCALE,
            f"needs the shape {shape_text(wanted)} for the scale {op.label(1)}, "
            f"as it cuts axis {axis} of {op.label(0)} into blocks of {block}.",
        )
    elif any(map(symbols, (*scale, *wanted))):
        op.expect(1, wanted, SCALE)


@operator("DequantizeLinear", "QuantizeLinear", traits=[])
def linear_quantization(op: Op) -> Outputs:
    check_linear_quantization(op, op.attribute("axis", 1), op.attribute("block_size", 0))
    return op.shape(0)


@operator("QuantizeLinear")
def quantized_type(op: Op) -> None:
    stated, zero_point = op.attribute("output_dtype", 0), op.input(2).dtype
    if stated and zero_point and stated != zero_point:
        message = (
            f"has output_dtype {dtype_name(stated)}, "
            f"but the zero point {op.name(2)} is {dtype_name(zero_point)}."
        )
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)


cost("DequantizeLinear", "QuantizeLinear")(per_element(2))


def qlinear_conv_shape(op: Op) -> Shape | None:
    shape = conv_shape(op, 0, 3, 8)
    check_parameters(op, 1, 2)
    check_parameters(op, 4, 5, (op.dim(3, 0),))
    check_parameters(op, 6, 7)
    return shape


allow("QLinearConv", auto_pad=AUTO_PAD)


@operator("QLinearConv", traits=[])
def qlinear_conv(op: Op) -> Outputs:
    return qlinear_conv_shape(op)


cost("QLinearConv")(conv_cost(3, 8))


allow("ConvInteger", auto_pad=AUTO_PAD)


@operator("ConvInteger", traits=[])
def conv_integer(op: Op) -> Outputs:
    shape = conv_shape(op, 0, 1)
    check_parameters(op, None, 2)
    check_parameters(op, None, 3, (op.dim(1, 0),))
    return shape


cost("ConvInteger")(conv_cost(1))


@operator("QLinearMatMul", traits=[])
def qlinear_matmul(op: Op) -> Outputs:
    shape = matmul_shape(op, 0, 3)
    check_parameters(op, 1, 2, *_row_shapes(op, 0))
    check_parameters(op, 4, 5, *column_shapes(op, 3))
    check_parameters(op, 6, 7, *_row_shapes(op, 0))
    for scale in (1, 6):  # ONNX Runtime lets only the weight's parameters differ in shape
        check_pair(op, scale, scale + 1)
    return shape


cost("QLinearMatMul")(matmul_cost(3))


@operator("MatMulInteger", traits=[])
def matmul_integer(op: Op) -> Outputs:
    shape = matmul_shape(op, 0, 1)
    check_parameters(op, None, 2, *_row_shapes(op, 0))
    check_parameters(op, None, 3, *column_shapes(op, 1))
    return shape


cost("MatMulInteger")(matmul_cost(1))


@operator("DynamicQuantizeLinear", traits=[])
def dynamic_quantize_linear(op: Op) -> Outputs:
    return [op.shape(0), (), ()]


cost("DynamicQuantizeLinear")(per_element(4))
