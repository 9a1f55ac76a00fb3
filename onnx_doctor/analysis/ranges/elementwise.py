"""The ranges of arithmetic and of activation functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from math import inf

from onnx_doctor.analysis.ranges.interval import ANYTHING, ONE, ZERO, Mark, Range, lowest_mask, union
from onnx_doctor.analysis.ranges.selecting import new_guard
from onnx_doctor.analysis.ranges.transfer import Operands, transfer

_APPROXIMATION = 1e-6
"""The absolute error of a runtime's bounded functions."""
_LEAST_NORMAL = 2.0**-126
"""Some runtimes flush what is smaller to 0."""


def _scaled(mark: Mark | None, factor: float) -> Mark | None:
    return mark and mark._replace(number=mark.number * factor)


@transfer("Add", "Sum")
def add(x: Operands) -> Range:
    parts = x.all()
    total = reduce(Range.plus, parts[:2])
    for part in parts[2:]:
        total = total.loosened().plus(part)
    return total._replace(mask=lowest_mask(parts), guard=new_guard(*parts))


@transfer("Neg")
def negate(x: Operands) -> Range:
    return x[0].negated()._replace(mask=_scaled(x[0].mask, -1))


@transfer("Sub")
def subtract(x: Operands) -> Range:
    difference = x[0].minus(x[1])
    if _subtracts_own_maximum(x):
        difference = difference.clipped(-inf, 0)
    return difference._replace(mask=x[0].mask or _scaled(x[1].mask, -1))


def _subtracts_own_maximum(x: Operands) -> bool:
    """As a spelled-out softmax does."""
    value, maximum = x.op.node.inputs[:2]
    node, rank = maximum and maximum.producer, x.op.input(1).rank
    keeps_axes = rank is not None and rank in (0, x.op.input(0).rank)
    return bool(node and node.is_op("ReduceMax") and node.inputs[:1] == [value] and keeps_axes)


@transfer("Mul")
def multiply(x: Operands) -> Range:
    first, second = x.op.node.inputs[:2]
    if first is second:
        return x[0].squared()
    return x[0].times(x[1])._replace(mask=_mask_times(x[0], x[1]) or _mask_times(x[1], x[0]))


def _mask_times(masked: Range, factor: Range) -> Mark | None:
    if factor.low == factor.high:
        return _scaled(masked.mask, factor.low)
    if masked.mask and not masked.mask.through:  # as in `(1 - keep) * -1e9`
        return _scaled(masked.mask, -1 if factor.high <= 0 else 1)
    return None


@transfer("Div")
def divide(x: Operands) -> Range:
    is_scaling = x[1].low == x[1].high != 0
    return x[0].over(x[1])._replace(mask=_scaled(x[0].mask, 1 / x[1].low) if is_scaling else None)


@transfer("Reciprocal")
def reciprocal(x: Operands) -> Range:
    return ONE.over(x[0]).loosened()


@transfer("Abs")
def absolute(x: Operands) -> Range:
    return x[0].absolute()


@transfer("Sqrt")
def root(x: Operands) -> Range:
    guard = x[0].guard
    guard = guard._replace(number=math.sqrt(guard.number)) if guard and guard.number > 0 else None
    roots = x[0].clipped(0, inf).rising(math.sqrt).loosened()
    return roots._replace(nonzero=not x[0].may_be_zero, guard=guard)


@transfer("Pow")
def power(x: Operands) -> Range:
    base, exponent = x[0], x[1].low
    if exponent != x[1].high or not 0 < abs(exponent) < inf:
        return Range(0, inf, nonzero=True) if base.is_positive else ANYTHING
    if exponent % 2 != 1:  # a fraction gives NaN for a negative base, but for -inf
        base = base.absolute() if exponent % 2 == 0 or base.low == -inf else base.clipped(0, inf)
    raised = base.rising(lambda number: math.copysign(abs(number) ** abs(exponent), number))
    raised = raised._replace(nonzero=not base.may_be_zero)
    return (raised if exponent > 0 else ONE.over(raised)).loosened()


@transfer("Exp")
def exponential(x: Operands) -> Range:
    return x[0].rising(math.exp).loosened(_LEAST_NORMAL).clipped(0, inf)._replace(nonzero=True)


@transfer("Log")
def logarithm(x: Operands) -> Range:
    low = math.log(x[0].low) if x[0].low > _LEAST_NORMAL else -inf
    return Range(low, math.log(max(x[0].high, _LEAST_NORMAL))).loosened(_APPROXIMATION)


def _sigmoid(number: float) -> float:
    return (1 + math.tanh(number / 2)) / 2


def _softplus(number: float) -> float:
    return max(number, 0) + math.log1p(math.exp(-abs(number)))


def _softsign(number: float) -> float:
    return math.copysign(1 - 1 / (1 + abs(number)), number)


def _rising(function: Callable[[float], float], image: Range, x: Operands) -> Range:
    bounds = x[0].rising(function).loosened(_APPROXIMATION).clipped(image.low, image.high)
    if not image.nonzero and function(0) == 0 and x[0].low >= 0:
        bounds = bounds.clipped(0, inf)
    return bounds._replace(nonzero=image.nonzero or x[0].is_positive)


_RISING: dict[str, tuple[Callable[[float], float], Range]] = {
    "Sigmoid": (_sigmoid, Range(0, 1, nonzero=True).loosened()),
    "Softplus": (_softplus, Range(0, inf, nonzero=True)),
    "Softsign": (_softsign, Range(-1, 1)),
    "Tanh": (math.tanh, Range(-1, 1).loosened()),
    "Erf": (math.erf, Range(-1, 1).loosened()),
    "Atan": (math.atan, ANYTHING),
    "Asinh": (math.asinh, ANYTHING),
    "Sinh": (math.sinh, ANYTHING),
}
"""Each with its image. ONNX Runtime's Tanh does reach 1.0000001."""
for _op_type, (_function, _image) in _RISING.items():
    transfer(_op_type)(partial(_rising, _function, _image))

_IMAGES = {
    "Sin Cos Sign": Range(-1, 1),
    "HardSigmoid": Range(0, 1),
    "Asin": Range(-math.pi / 2, math.pi / 2).loosened(),
    "Acos": Range(0, math.pi).loosened(),
    "Cosh": Range(1, inf).loosened(),
    "Acosh": Range(0, inf),
    "Softmax": Range(0, 1, nonzero=True),
    "LogSoftmax": Range(-inf, 0),
    "LpNormalization": Range(-1, 1).loosened(),
}
for _op_types, _image in _IMAGES.items():
    transfer(*_op_types.split())(partial(lambda image, _: image, _image))


@transfer("Floor", "Ceil", "Round")
def whole(x: Operands) -> Range:
    return x[0].rising({"Floor": math.floor, "Ceil": math.ceil}.get(x.op.node.op_type, round))


@transfer("Relu")
def relu(x: Operands) -> Range:
    return x[0].clipped(0, inf)._replace(nonzero=x[0].is_positive)


@transfer("LeakyRelu", "PRelu")
def leaky_relu(x: Operands) -> Range:
    return union([relu(x), x[0].clipped(-inf, 0).times(x.get(1, x.attribute("alpha")))])


@transfer("Elu", "Selu")
def exponential_unit(x: Operands) -> Range:
    bounds = union([relu(x), Range(-1, 0).times(x.attribute("alpha"))])
    return bounds.times(x.attribute("gamma", 1.0)).loosened()


@transfer("Gelu", "HardSwish", "Mish")
@transfer("Gelu", domain="com.microsoft")
def gated(x: Operands) -> Range:
    """The operand times a gate from 0 to 1. None of them dips below -3/8."""
    return union([ZERO, x[0].clipped(-0.375, inf)]).loosened()


@transfer("RandomUniform", "RandomUniformLike")
def uniform(x: Operands) -> Range:
    return union([x.attribute("low"), x.attribute("high")])
