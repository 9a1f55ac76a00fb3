"""Constants that do not survive a Cast."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.diagnostics_providers.numerics.constants import Constant, constant_operand, ops_on_constants
from onnx_doctor.lint.checks import check, nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES, INTEGERS, dtype_name, integer_range
from onnx_doctor.model.index import Node
from onnx_doctor.text.wording import quote


class FloatRange(NamedTuple):
    largest: float
    overflows_above: float
    """Halfway to the next step, where rounding goes up."""
    smallest: float

    @classmethod
    def of(cls, largest: float, last_step: float, smallest_exponent: int) -> FloatRange:
        return cls(largest, largest + last_step / 2, 2.0**smallest_exponent)

    def erases(self, number: float) -> bool:
        return 0 < abs(number) <= self.smallest / 2


FLOAT_RANGES: dict[int, FloatRange] = {
    TensorProto.FLOAT: FloatRange.of(2.0**128 - 2.0**104, 2.0**104, -149),
    TensorProto.BFLOAT16: FloatRange.of(2.0**128 - 2.0**120, 2.0**120, -133),
    TensorProto.FLOAT16: FloatRange.of(65504, 32, -24),
    TensorProto.FLOAT8E4M3FN: FloatRange.of(448, 32, -9),
    TensorProto.FLOAT8E4M3FNUZ: FloatRange.of(240, 16, -10),
    TensorProto.FLOAT8E5M2: FloatRange.of(57344, 8192, -16),
    TensorProto.FLOAT8E5M2FNUZ: FloatRange.of(57344, 8192, -17),
}


_MASKING = frozenset({"Where", "Add", "Mul"})
_GUARDING = frozenset({"Add", "Max", "Clip"})
_MASK_VALUE = -1e5


class ConstantCast(NamedTuple):
    op: Op
    constant: Constant
    target: int
    through: Op | None = None
    """The node that puts the constant into the tensor that is cast."""

    def finding(self, outcome: str) -> Finding:
        number = self.constant.extent.extreme
        shown = f"{number:,}" if isinstance(number, int) else f"{number:.4g}"
        source = f"{quote(self.constant.name)} ({'up to ' if self.constant.extent.size > 1 else ''}{shown})"
        source += f", by way of {self.through.node.label}," if self.through else ""
        return Finding(
            self.op.node, f"{self.op.node.label} casts {source} to {dtype_name(self.target)}, {outcome}."
        )


def _find_constant_casts(context: Context) -> list[ConstantCast]:
    direct = [
        ConstantCast(op, constant, target)
        for op in ops_on_constants(context, ("Cast", "CastLike"), 0)
        if (target := op.output().dtype) != op.input(0).dtype
        and (constant := constant_operand(op, 0, context))
    ]
    seen = {cast.op.node for cast in direct}
    others = (node for node in nodes("Cast", "CastLike")(context) if node not in seen)
    return direct + [cast for node in others for cast in islice(_mixed_in(node, context), 1)]


def _mixed_in(narrowing: Node, context: Context) -> Iterator[ConstantCast]:
    """Mask values and epsilons that the node before a Cast to float16 puts into a computed tensor."""
    node = narrowing.inputs[0].producer if narrowing.inputs and narrowing.inputs[0] else None
    if not node or node.domain or node.op_type not in _MASKING | _GUARDING or not node.graph.root.is_main:
        return
    cast = next(iter(context.analysis.ops(narrowing)), None)
    if not cast or cast.output().dtype != TensorProto.FLOAT16 or len(node.inputs) > 3:
        return
    for op in context.analysis.ops(node):
        for position in range(len(op.inputs)):
            constant = constant_operand(op, position, context) if op.input(position).size == 1 else None
            number = constant.extent.extreme if constant else 0
            is_mask = node.op_type in _MASKING and number <= _MASK_VALUE
            is_guard = node.op_type in _GUARDING and FLOAT_RANGES[TensorProto.FLOAT16].erases(number)
            if constant and (is_mask or is_guard):
                yield ConstantCast(cast, constant, TensorProto.FLOAT16, op)


def constant_casts(context: Context) -> list[ConstantCast]:
    return context.shared(_find_constant_casts)


@check("cast-overflows-constant", on=constant_casts)
def cast_overflows(cast: ConstantCast) -> Iterator[Finding]:
    op, extent, source = cast.op, cast.constant.extent, cast.op.input(0).dtype
    if limits := FLOAT_RANGES.get(cast.target):
        saturates = DTYPES[cast.target].bits == 8 and op.attribute("saturate")
        if abs(extent.extreme) >= limits.overflows_above and not saturates:
            yield cast.finding(f"where it overflows: the largest value is {limits.largest:.5g}")
    elif cast.target in INTEGERS:
        if source in INTEGERS and DTYPES[source].bits <= DTYPES[cast.target].bits:
            return  # a change of sign alone is the usual way to reinterpret bits
        held = integer_range(cast.target)
        if int(extent.low) not in held or int(extent.high) not in held:
            outside = extent.high if int(extent.low) in held else extent.low
            yield cast.finding(f"which holds {held[0]:,} to {held[-1]:,} and not {int(outside):,}")


def is_erased(cast: ConstantCast) -> bool:
    limits = FLOAT_RANGES.get(cast.target)
    return limits is not None and limits.erases(cast.constant.extent.extreme)


@check("cast-erases-constant", on=constant_casts)
def cast_erases(cast: ConstantCast) -> Iterator[Finding]:
    if is_erased(cast):
        yield cast.finding(f"where it is 0: the smallest value is {FLOAT_RANGES[cast.target].smallest:.2g}")
    elif (
        cast.target in INTEGERS
        and cast.constant.origin.constant
        and 0 < abs(cast.constant.extent.extreme) < 1
    ):
        yield cast.finding("where it is 0")
