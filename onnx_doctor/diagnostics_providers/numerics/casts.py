"""Constants that do not survive a Cast."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, is_among
from onnx_doctor.analysis.ranges.constants import Constant, Extent
from onnx_doctor.analysis.ranges.formats import FLOAT_FORMATS, HALF
from onnx_doctor.lint.checks import check, needing
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES, INTEGERS, dtype_name, integer_range
from onnx_doctor.model.forms import nodes_where
from onnx_doctor.model.index import Node
from onnx_doctor.text.wording import quote


class ConstantCast(NamedTuple):
    op: Op
    constant: Constant
    target: int
    through: Node | None = None
    """The node that puts the constant into the tensor that is cast."""

    def finding(self, outcome: str) -> Finding:
        source, extent = quote(self.constant.name), self.constant.extent
        if extent.low == extent.high:  # the values of a weight stay out of reports
            source += f" ({extent.low:{',' if isinstance(extent.low, int) else '.4g'}})"
        source += f", by way of {self.through.label}," if self.through else ""
        return Finding(
            self.op.node, f"{self.op.node.label} casts {source} to {dtype_name(self.target)}, {outcome}."
        )


def _find_constant_casts(context: Context) -> list[ConstantCast]:
    casts = nodes_where(context.model, lambda node: is_among(node, CASTS))
    constants = context.ranges.constants
    direct = [
        ConstantCast(op, constant, target)
        for op in constants.readers(casts, 0)
        if (target := op.output().dtype) != op.input(0).dtype and (constant := constants.operand(op, 0))
    ]
    seen = {cast.op.node for cast in direct}
    others = (node for node in casts if node not in seen and _gives_half(node, context))
    return direct + [cast for node in others for cast in islice(_mixed_in(node, context), 1)]


def _gives_half(cast: Node, context: Context) -> bool:
    return bool(cast.outputs) and context.analysis.info(cast.outputs[0]).dtype == TensorProto.FLOAT16


def _mixed_in(narrowing: Node, context: Context) -> Iterator[ConstantCast]:
    """Mask values and epsilons in a computed tensor that is cast to float16."""
    for op in context.analysis.ops(narrowing):
        values = context.ranges.operand(op, 0)
        mask = (
            values.mask if values.mask and -math.inf < values.mask.number <= -HALF.overflows_above else None
        )
        guard = values.guard if values.guard and HALF.erases(values.guard.number) else None
        for number, origin, through in filter(None, (mask, guard)):
            constant = Constant(origin, Extent(number, number, 0, 1, frozenset()))
            yield ConstantCast(op, constant, TensorProto.FLOAT16, through)


@needing("Cast", "CastLike")
def constant_casts(context: Context) -> list[ConstantCast]:
    return context.shared(_find_constant_casts)


@check("cast-overflows-constant", on=constant_casts)
def cast_overflows(cast: ConstantCast) -> Iterator[Finding]:
    op, extent, source = cast.op, cast.constant.extent, cast.op.input(0).dtype
    if limits := FLOAT_FORMATS.get(cast.target):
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
    limits = FLOAT_FORMATS.get(cast.target)
    return limits is not None and limits.erases(cast.constant.extent.extreme)


@check("cast-erases-constant", on=constant_casts)
def cast_erases(cast: ConstantCast) -> Iterator[Finding]:
    if is_erased(cast):
        yield cast.finding(f"where it is 0: the smallest value is {FLOAT_FORMATS[cast.target].smallest:.2g}")
    elif (
        cast.target in INTEGERS
        and cast.constant.origin.constant
        and 0 < abs(cast.constant.extent.extreme) < 1
    ):
        yield cast.finding("where it is 0")
