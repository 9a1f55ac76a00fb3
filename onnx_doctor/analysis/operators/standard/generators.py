"""Operators that make a tensor from attributes or from a shape."""

import math

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import folded, is_small, sizes, whole
from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.analysis.operators.attribute_values import at_least
from onnx_doctor.analysis.operators.formulas import no_arithmetic, per_element, per_input, per_output
from onnx_doctor.analysis.operators.requirements import one_element, value_at_least
from onnx_doctor.analysis.operators.table import Outputs, Stage, Trait, allow, cost, operator
from onnx_doctor.analysis.value_facts import MOST_INTEGERS, of_tensor, shape_text, tensor
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import listing


def shape_operand(op: Op, operand: Operand, suggestion: str | None = None) -> Shape | None:
    """An operand that lists sizes, none of which may be negative."""
    shape = op.elements(operand)
    if (op.input(operand).rank or 0) > 1:  # ONNX Runtime reads the elements whatever their shape
        op.report(
            FaultKind.RANK_MISMATCH, f"needs a list of sizes, but gets {op.label(operand)}.", certain=False
        )
    if shape is not None and any(isinstance(size, int) and size < 0 for size in shape):
        message = f"has a negative size in {op.name(operand)} = {shape_text(shape)}."
        op.fail(FaultKind.INVALID_OPERAND_VALUE, message, suggestion=suggestion)
    for size in shape or ():
        if isinstance(size, Expr) and size is not UNKNOWN and size.low < 0:
            message = f"needs sizes of 0 or more in {op.name(operand)} = {shape_text(shape or ())}."
            op.require(message, Comparison(0, "<=", whole(size)))
    return shape and tuple(map(whole, shape))


@operator("Constant", traits=[])
def constant(op: Op) -> Outputs:
    given = [name for name in op.attributes if "value" in name and not name.startswith("__")]
    if len(given) != 1:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS,
            f"needs exactly one value attribute, but has {listing(given) or 'none'}.",
        )
    literal = op.attributes[given[0]].as_tensor()
    return of_tensor(Tensor.unlisted(literal, op.node.graph.model) if literal else op.attribute(given[0]))


@operator("ConstantOfShape", traits=[])
def constant_of_shape(op: Op) -> Outputs:
    op.at_least(0, 1)
    stored = op.attribute("value")
    fill = of_tensor(stored) if stored else tensor((1,), TensorProto.FLOAT, [0.0])
    if fill.size not in (1, UNKNOWN):
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"needs one element in 'value', which has {fill.size}.")
    shape = shape_operand(op, 0)
    if shape is None or fill.data is None or not is_small(shape):
        return tensor(shape, fill.dtype)
    return folded(shape, fill.dtype, fill.data * math.prod(sizes(shape)))


allow("RandomNormal", scale=at_least(0).tolerated)


@operator("RandomUniform", "RandomUniformLike", stage=Stage.RANGES)
def uniform_bounds(op: Op) -> None:
    low, high = op.attribute("low", 0.0), op.attribute("high", 1.0)
    if low > high:
        op.report(FaultKind.CONFLICTING_ARGUMENTS, f"has low {low:g} above high {high:g}.", certain=False)


@operator("RandomNormal", "RandomUniform", traits=[Trait.RANDOM])
def random(op: Op) -> Outputs:
    shape = tuple(op.attribute("shape"))
    if min(shape, default=0) < 0:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has a negative size in shape={shape_text(shape)}.")
    return shape


allow("RandomNormalLike", scale=at_least(0).tolerated)


@operator("RandomNormalLike", "RandomUniformLike", traits=[Trait.RANDOM])
def random_like(op: Op) -> Outputs:
    return op.shape(0)


cost("RandomNormalLike", "RandomUniformLike")(per_element(1))


@operator("Shape", traits=[Trait.READS_SHAPE])
def shape_of(op: Op) -> Outputs:
    shape = op.shape(0)
    if shape is None:
        return (UNKNOWN,)
    part = shape[op.attribute("start", 0) : op.attribute("end")]
    return tensor((len(part),), TensorProto.INT64, part)


@operator("Size", traits=[Trait.READS_SHAPE])
def size_of(op: Op) -> Outputs:
    return folded((), TensorProto.INT64, [op.input(0).size])


@operator("Range", traits=[])
def range_of(op: Op) -> Outputs:
    for position in range(3):
        one_element(op, position, flat=True)
    start, limit, delta = (op.scalar(position) for position in range(3))
    if delta == 0:
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"has a step of 0 in {op.name(2)}.")
    count = _range_length(whole(start), whole(limit), whole(delta))
    if not any(isinstance(each, Expr) for each in (start, limit, delta)) and count is UNKNOWN:
        steps = (limit - start) / delta
        # Runtimes round the quotient in different precisions, which matters next to a whole number.
        if math.isfinite(steps) and abs(steps - round(steps)) > 1e-3:
            return (max(math.ceil(steps), 0),)
    if isinstance(count, int) and count <= MOST_INTEGERS:
        return folded(
            (count,), op.input(0).dtype, [whole(start) + whole(delta) * step for step in range(count)]
        )
    return (count,)


def _range_length(start: Dim, limit: Dim, delta: Dim) -> Dim:
    if not isinstance(delta, int):
        return UNKNOWN
    span = limit - start if delta > 0 else start - limit
    return dims.maximum(dims.ceil_divide(span, abs(delta)), 0)


cost("RandomNormal", "RandomUniform", "Range")(per_output(1))


@operator("OneHot", traits=[])
def one_hot(op: Op) -> Outputs:
    for operand, count, what in ((1, 1, "depth"), (2, 2, "off and on values")):
        if isinstance(size := op.input(operand).size, int) and size != count:
            op.fail(
                FaultKind.ELEMENT_COUNT_MISMATCH,
                f"needs {count} for its {what}, but gets {op.label(operand)}.",
            )
    depth, shape = whole(op.scalar(1)), op.shape(0)
    if isinstance(depth, int) and depth <= 0:
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"has a depth of {depth} in {op.name(1)}.")
    value_at_least(op, 1, depth, 1, "depth")
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis"), len(shape) + 1)
    return (*shape[:axis], depth, *shape[axis:])


cost("Constant", "ConstantOfShape", "OneHot", "Shape", "Size")(no_arithmetic)


@operator("NonZero", traits=[])
def non_zero(op: Op) -> Outputs:
    shape, numbers = op.shape(0), op.numbers(0)
    if shape is not None and len(shape) == 1 and numbers is not None:
        found = [index for index, number in enumerate(numbers) if number]
        return folded((1, len(found)), TensorProto.INT64, found)
    return (len(shape) if shape else UNKNOWN, UNKNOWN)  # runtimes and onnx disagree about a scalar


cost("NonZero")(per_input(1))
