"""Constants that do not survive a Cast."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.diagnostics_providers.numerics.constants import Constant, constant_operand, ops_on_constants
from onnx_doctor.lint.checks import Finding, check
from onnx_doctor.lint.context import Context
from onnx_doctor.model.dtypes import DTYPES, INTEGERS, dtype_name, integer_range
from onnx_doctor.model.text import quote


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


class ConstantCast(NamedTuple):
    op: Op
    constant: Constant
    target: int

    def finding(self, outcome: str) -> Finding:
        number = self.constant.extent.extreme
        shown = f"{number:,}" if isinstance(number, int) else f"{number:.4g}"
        source = f"{quote(self.constant.name)} ({'up to ' if self.constant.extent.size > 1 else ''}{shown})"
        return Finding(
            self.op.node, f"{self.op.node.label} casts {source} to {dtype_name(self.target)}, {outcome}."
        )


def _find_constant_casts(context: Context) -> list[ConstantCast]:
    return [
        ConstantCast(op, constant, target)
        for op in ops_on_constants(context, ("Cast", "CastLike"), 0)
        if (target := op.output().dtype) != op.input(0).dtype
        and (constant := constant_operand(op, 0, context))
    ]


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
