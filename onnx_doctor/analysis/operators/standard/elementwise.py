"""Operators that work element by element, and what they make of small constants."""

import math
import operator as python
from collections.abc import Callable
from functools import reduce
from typing import Any

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims, float_sizes
from onnx_doctor.analysis.algebra.clauses import Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import folded, is_small, spread, whole
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import FLAG, Range, Words, anything
from onnx_doctor.analysis.operators.formulas import Work, no_arithmetic, per_element, per_output
from onnx_doctor.analysis.operators.requirements import one_element
from onnx_doctor.analysis.operators.table import Outputs, Stage, Trait, allow, cost, declare, operator
from onnx_doctor.analysis.value_facts import tensor
from onnx_doctor.model.dtypes import FLOATS, ONNX_NAMES

Fold = Callable[..., Any]


def _arithmetic(on_numbers: Fold, on_dims: Fold | None = None) -> Fold:
    def fold(*elements: Any) -> Any:
        if any(isinstance(element, Expr) for element in elements):
            return reduce(on_dims or on_numbers, map(whole, elements))
        return reduce(on_numbers, elements)

    return fold


def _numeric(function: Fold) -> Fold:
    def fold(*elements: Any) -> Any:
        if any(isinstance(element, Expr) or not math.isfinite(element) for element in elements):
            return UNKNOWN
        return function(*elements)

    return fold


def _comparison(on_numbers: Fold, on_dims: Fold) -> Fold:
    def fold(a: Any, b: Any) -> Any:
        return on_dims(whole(a), whole(b)) if isinstance(a, Expr) or isinstance(b, Expr) else on_numbers(a, b)

    return fold


def _equals(a: Dim, b: Dim) -> Dim:
    """Exporters compare the sizes for Expand with -1, which a size that grows is not."""
    if -1 in (a, b) and dims.bounds(dims.when_large(a + b))[0] >= 0:
        return 0
    return dims.equals(a, b)


def _where(chosen: Any, a: Any, b: Any) -> Any:
    if isinstance(chosen, Expr):
        return a if a == b else whole(b) + chosen * (whole(a) - whole(b))
    return a if chosen else b


def _divide_integers(a: Any, b: Any) -> Any:
    """Rounds toward zero."""
    if isinstance(a, int) and isinstance(b, int):
        return UNKNOWN if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return dims.divide_toward_zero(a, b)


def _on_floats(on_numbers: Fold, on_sizes: Fold) -> Fold:
    return lambda *each: (on_sizes if any(isinstance(one, Expr) for one in each) else on_numbers)(*each)


def _power(base: Any, exponent: Any) -> Any:
    """A number only where it is exact, since implementations of `pow` round differently."""
    if exponent == 0.5:
        return float_sizes.root(base)
    if exponent not in range(8) or (size := whole(base)) is UNKNOWN:
        return UNKNOWN
    power = dims.product([size] * int(exponent))
    return power if isinstance(power, Expr) or abs(power) < 2**24 else UNKNOWN


_COMPARISONS: dict[str, Fold] = {
    "Equal": _comparison(python.eq, _equals),
    "Less": _comparison(python.lt, lambda a, b: dims.no_more_than(a + 1, b)),
    "LessOrEqual": _comparison(python.le, dims.no_more_than),
    "Greater": _comparison(python.gt, lambda a, b: dims.no_more_than(b + 1, a)),
    "GreaterOrEqual": _comparison(python.ge, lambda a, b: dims.no_more_than(b, a)),
}
_FOLDS: dict[str, Fold] = {
    "Add": _on_floats(python.add, float_sizes.add),
    "Sub": _on_floats(python.sub, lambda a, b: float_sizes.add(a, float_sizes.negated(b))),
    "Mul": _on_floats(python.mul, float_sizes.multiply),
    "Min": _arithmetic(min, dims.minimum),
    "Max": _arithmetic(max, dims.maximum),
    "Pow": _power,
    "And": lambda a, b: whole(a) * whole(b),
    "Or": lambda a, b: 1 - (1 - whole(a)) * (1 - whole(b)),
    "Xor": _numeric(python.ne),
    "Where": _where,
    "Neg": float_sizes.negated,
    "Not": lambda a: 1 - whole(a),
    "Abs": lambda a: abs(a) if not isinstance(a, Expr) else a if a.low >= 0 else UNKNOWN,
    "Floor": _on_floats(_numeric(math.floor), float_sizes.floor),
    "Ceil": _on_floats(_numeric(math.ceil), float_sizes.ceil),
    "Round": _numeric(round),
    "Sqrt": _on_floats(_numeric(lambda a: math.sqrt(a) if a >= 0 else UNKNOWN), float_sizes.root),
    "Reciprocal": _numeric(lambda a: 1 / a if a else UNKNOWN),
    "Sign": _numeric(lambda a: (a > 0) - (a < 0)),
    "Relu": lambda a: _arithmetic(max, dims.maximum)(a, 0),
    **_COMPARISONS,
}
_DIVIDE_FLOATS = _on_floats(_numeric(lambda a, b: a / b if b else UNKNOWN), float_sizes.divide)
_FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)

_ONE_STEP = (
    *("Add", "Sub", "Mul", "Div", "Mod", "Pow", "Where", "And", "Or", "Xor"),
    *("BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", *_COMPARISONS),
)
"""Those that broadcast a fixed number of operands."""
_FOLDED_UNARY = ("Neg", "Not", "Abs", "Floor", "Ceil", "Round", "Sqrt", "Reciprocal", "Sign", "Relu")
_UNARY = (
    *("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh", "Erf"),
    *("Exp", "Expm1", "Log", "Log1p", "IsInf", "IsNaN", "BitwiseNot", "Bernoulli", "Shrink"),
    *("Celu", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Selu", "Sigmoid", "Softplus"),
    *("Softsign", "Swish", "ThresholdedRelu"),
)


def _fold_for(op: Op) -> Fold | None:
    is_float = op.input(0).dtype in _FLOAT_TYPES
    if op.node.op_type == "Div":
        return _DIVIDE_FLOATS if is_float else _divide_integers
    if op.node.op_type == "Mod" and not is_float:
        if op.attribute("fmod"):
            return lambda a, b: a - _divide_integers(a, b) * b
        return lambda a, b: UNKNOWN if b == 0 else a % b
    return _FOLDS.get(op.node.op_type)


allow("BitShift", direction=Words({1: "LEFT RIGHT"}))
allow("Mod", fmod=FLAG)


@operator("Mod", stage=Stage.RANGES)
def remainder_of_floats(op: Op) -> None:
    if op.version < 28 and op.input(0).dtype in FLOATS and not op.attribute("fmod"):
        op.report(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"needs fmod 1 for {op.name(0)}, which is {op.input(0).type_text}: "
            "fmod 0 takes floats from opset 28.",
            suggestion="Set fmod to 1 for C's fmod, or compute Python's remainder as a - floor(a / b) * b.",
        )


@operator(*_ONE_STEP, *_FOLDED_UNARY, "Min", "Max", "Sum", "Mean", "StringConcat", traits=[Trait.ELEMENTWISE])
def broadcasting(op: Op) -> Outputs:
    operands = range(len(op.inputs))
    if op.signature and "broadcast" in op.signature.attribute_types:
        return op.shape(0)  # before opset 7 the second operand follows the first, along `axis`
    if (
        op.node.op_type in ("Sum", "Mean", "Min", "Max")
        and op.version < 8
        and (first := op.shape(0)) is not None
    ):
        for position in operands:  # they did not broadcast yet
            op.expect(position, first, FaultKind.BROADCAST_MISMATCH)
    shape = op.broadcast([op.shape(position) for position in operands])
    if op.node.op_type in ("Div", "Mod") and op.input(1).dtype not in FLOATS:
        _check_divisors(op)
    fold = _fold_for(op) if any(op.data(position) is not None for position in operands) else None
    if shape is None or fold is None or not is_small(shape) or any(fault.certain for fault in op.faults):
        return shape
    columns = [op.elements(position) for position in operands]
    if not all(is_small(op.shape(position)) for position in operands):
        return shape
    rows = zip(*(spread(columns[at] or (), op.shape(at), shape) for at in operands), strict=True)
    source = op.input(1 if op.node.op_type == "Where" else 0)
    dtype = TensorProto.BOOL if op.node.op_type in _COMPARISONS else source.dtype
    return folded(shape, dtype, (fold(*row) for row in rows))


def _check_divisors(op: Op) -> None:
    for divisor in op.data(1) or ():
        if isinstance(divisor, Expr) and divisor is not UNKNOWN:
            is_empty = Comparison(op.input(0).size, "==", 0)
            op.require(f"divides by {divisor} in {op.name(1)}.", Comparison(divisor, "!=", 0), is_empty)


cost("StringConcat")(no_arithmetic)
cost(*_FOLDED_UNARY)(per_element(1))
cost(*_ONE_STEP)(per_output(1))


@cost("Max", "Min", "Sum")
def variadic_cost(op: Op) -> Work:
    return Work(other=max(len(op.inputs) - 1, 0) * op.output().size)


@cost("Mean")
def mean_cost(op: Op) -> Work:
    return per_output(len(op.inputs))(op)


allow("Gelu", approximate=Words({1: "none tanh"}))
allow("Celu", alpha=Range("other than 0", lambda value: value != 0).tolerated)


@operator(*_UNARY, traits=[Trait.ELEMENTWISE])
def unary(op: Op) -> Outputs:
    return op.shape(0)


declare("Bernoulli", traits=[Trait.RANDOM])
cost(*_UNARY)(per_element(1))


@operator("Identity", traits=[Trait.RESHAPES, Trait.ELEMENTWISE])
def identity(op: Op) -> Outputs:
    return op.input(0)


cost("Identity")(no_arithmetic)


allow("Cast", "CastLike", round_mode=Words({24: "up down nearest"}, tolerated=anything))


@operator("Cast", "CastLike", traits=[Trait.CASTS, Trait.ELEMENTWISE])
def cast(op: Op) -> Outputs:
    dtype = op.input(1).dtype if op.node.op_type == "CastLike" else op.attribute("to")
    if isinstance(dtype, str):  # opset 1 names the type
        return op.shape(0)
    if op.node.op_type == "Cast" and (dtype not in ONNX_NAMES or not dtype):
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has to={dtype}, which is no element type.")
    shape = op.shape(0)
    return tensor(None, dtype) if shape is None else folded(shape, dtype, op.data(0))


cost("Cast", "CastLike")(no_arithmetic)


@operator("Clip", traits=[Trait.ELEMENTWISE])
def clip(op: Op) -> Outputs:
    for bound in (1, 2):
        one_element(op, bound, flat=True)
    low, high = (op.scalar(at) if op.has(at) else op.attribute(name) for at, name in ((1, "min"), (2, "max")))
    if isinstance(low, int | float) and isinstance(high, int | float) and low > high and op.data(0) is None:
        message = f"has min={low:g} above max={high:g}, so every element becomes {high:g}."
        op.report(FaultKind.CONFLICTING_ARGUMENTS, message, certain=False)
    shape, data = op.shape(0), op.data(0)
    if shape is None or data is None:
        return shape
    for fold, bound in ((_FOLDS["Max"], low), (_FOLDS["Min"], high)):
        data = data if bound is None else tuple(fold(element, bound) for element in data)
    return folded(shape, op.input(0).dtype, data)


cost("Clip")(per_element(1))


@operator("PRelu", traits=[Trait.ELEMENTWISE])
def prelu(op: Op) -> Outputs:
    if op.version < 7:
        return op.shape(0)
    # The specification broadcasts one way only, but ONNX Runtime also stretches X to fit the slope.
    shape = op.broadcast([op.shape(0), op.shape(1)])
    return shape if op.shape(1) is not None else op.shape(0)


cost("PRelu")(per_element(1))


allow("Dropout", ratio=Range("at least 0 and below 1", lambda value: 0 <= value < 1).tolerated)


@operator("Dropout", traits=[Trait.ELEMENTWISE, Trait.RANDOM])
def dropout(op: Op) -> Outputs:
    for operand in (1, 2):
        one_element(op, operand)
    ratio = op.scalar(1)
    if isinstance(ratio, float) and not 0 <= ratio < 1:
        op.report(
            FaultKind.INVALID_OPERAND_VALUE, f"has the ratio {ratio:g} in {op.name(1)}, outside [0, 1)."
        )
    return [op.shape(0), op.shape(0)]


@cost("Dropout")
def dropout_cost(op: Op) -> Work:
    """A copy, unless it may be training."""
    return per_element(2 if op.has(2) and op.scalar(2) != 0 else 0)(op)
