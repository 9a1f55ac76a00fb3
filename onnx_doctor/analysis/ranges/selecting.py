"""The ranges of operators that move, choose or convert elements."""

from __future__ import annotations

from math import inf

from onnx import TensorProto

from onnx_doctor.analysis.ranges.interval import ANYTHING, ONE, ZERO, Mark, Range, lowest_mask, union
from onnx_doctor.analysis.ranges.transfer import Operands, transfer

REQUANTIZING = frozenset({"QuantizeLinear", "DequantizeLinear"})
EXTREMES = frozenset({"GlobalMaxPool", "MaxPool", "ReduceMax", "ReduceMin", "TopK"})


@transfer(*EXTREMES)
def extreme(x: Operands) -> Range:
    # Runtimes start the search for a maximum at the lowest finite number, which so replaces -inf.
    return Range(*x[0][:3]) if x[0].high > -inf and x[0].low < inf else ANYTHING


@transfer("Concat")
def concat(x: Operands) -> Range:
    return union(x.all())


@transfer("Where")
def where(x: Operands) -> Range:
    return union([x[1], x[2]])


@transfer("Trilu")
def triangle(x: Operands) -> Range:
    return union([x[0], ZERO])


@transfer("Pad")
def pad(x: Operands) -> Range:
    if x.op.attribute("mode") != "constant":
        return x[0]
    return union([x[0], x.get(2, x.attribute("value"))])


@transfer("ScatterElements", "ScatterND")
def scatter(x: Operands) -> Range:
    return ANYTHING if x.op.attribute("reduction") in ("add", "mul") else union([x[0], x[2]])


@transfer("Dropout")
def dropout(x: Operands) -> Range:
    return ANYTHING if x.op.has(2) and x.op.scalar(2) != 0 else x[0]


@transfer("Resize", "Upsample")
def resize(x: Operands) -> Range:
    op = x.op
    if (
        op.attribute("mode") == "cubic"
        or op.attribute("coordinate_transformation_mode") == "tf_crop_and_resize"
    ):
        return ANYTHING
    return x[0] if op.attribute("mode") == "nearest" else x[0].loosened()


def new_guard(*operands: Range) -> Mark | None:
    """The epsilon among a node's operands."""
    return next((each.guard for each in operands if each.guard and not each.guard.through), None)


def _greatest(parts: list[Range]) -> Range:
    nonzero = any(part.is_positive for part in parts)
    return Range(max(part.low for part in parts), max(part.high for part in parts), nonzero)


def _least(parts: list[Range]) -> Range:
    nonzero = not any(part.may_be_zero for part in parts)
    return Range(min(part.low for part in parts), min(part.high for part in parts), nonzero)


@transfer("Max")
def maximum(x: Operands) -> Range:
    parts = x.all()
    return _greatest(parts)._replace(guard=new_guard(*parts))


@transfer("Min")
def minimum(x: Operands) -> Range:
    parts = x.all()
    return _least(parts)._replace(mask=lowest_mask(parts))


@transfer("Clip")
def clip(x: Operands) -> Range:
    low, high = x.get(1, x.attribute("min", -inf)), x.get(2, x.attribute("max", inf))
    bounded = _least([_greatest([x[0], low]), high])
    guard = new_guard(low) or (new_guard(high) if high.high else None)
    return bounded._replace(mask=x[0].mask, guard=guard)


@transfer("QuantizeLinear")
@transfer("QuantizeLinear", domain="com.microsoft")
def quantize(x: Operands) -> Range:
    steps = x[0].over(x[1]).loosened()
    if x.op.input(0).dtype != TensorProto.FLOAT or x.op.attribute("precision"):
        steps = steps.times(Range(0.99, 1.01))
    return steps.rising(round).plus(x.get(2, ZERO))._replace(mask=x[0].mask)


@transfer("DequantizeLinear")
@transfer("DequantizeLinear", domain="com.microsoft")
def dequantize(x: Operands) -> Range:
    restored = x[0].minus(x.get(2, ZERO)).times(x[1])
    if x.op.input(0).dtype == TensorProto.INT32:  # rounded on its way to float32
        restored = restored.loosened()
    stored = x.op.node.inputs[0]
    if stored and stored.constant and stored.constant.size == 1:
        return restored._replace(mask=Mark(restored.low, stored))
    return restored._replace(mask=x[0].mask)


@transfer("OneHot")
def one_hot(x: Operands) -> Range:
    return Range(*x[2][:3])


@transfer("Bernoulli", "EyeLike", "Hardmax")
def zero_or_one(_: Operands) -> Range:
    return union([ZERO, ONE])
