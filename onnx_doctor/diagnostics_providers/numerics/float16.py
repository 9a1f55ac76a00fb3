"""Computed values that do not fit float16."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, UNCHANGING, is_among
from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.analysis.ranges.layers import reduced_count
from onnx_doctor.analysis.ranges.patterns import SUMS, exponent_of, operator_of
from onnx_doctor.analysis.ranges.selecting import EXTREMES
from onnx_doctor.analysis.structure.data_flow import followers, source
from onnx_doctor.lint.checks import nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.repeats import check_habit
from onnx_doctor.model.forms import nodes_where
from onnx_doctor.model.index import Node, Value
from onnx_doctor.text.wording import quote

_ADDING = UNCHANGING | {"Add"}
_NORMALIZATIONS = ("GroupNormalization", "LayerNormalization", "RMSNormalization")
_NOT_GROWING = EXTREMES | {"Abs", "Neg", "Relu", "Resize", "Upsample", "Pad"}
_CHOOSING = frozenset({"Concat", "Max", "Min", "ScatterElements", "ScatterND", "Where"})
_WIDER = (TensorProto.FLOAT, TensorProto.DOUBLE)
_SAFE_MARGIN = 64
"""A run refutes a guess if a square has this much room, so that its operand may be 8 times as large."""


def _dtype(values: list[Value | None], context: Context) -> int:
    """That of the first."""
    return context.analysis.info(values[0]).dtype if values else 0


def _casts(context: Context) -> Iterable[Node]:
    return nodes_where(context.model, lambda node: is_among(node, CASTS))


def _narrows(node: Node, context: Context) -> bool:
    gives_half = is_among(node, CASTS) and _dtype(node.outputs, context) == TensorProto.FLOAT16
    return gives_half and _dtype(node.inputs, context) in _WIDER


def _widenings(narrowing: Node, context: Context) -> list[Node]:
    """The Casts that take its result straight back, for another node to read."""
    casts = (node for node in followers(narrowing, set()) if is_among(node, CASTS))
    return [node for node in casts if _dtype(node.outputs, context) in _WIDER and any(followers(node, set()))]


def measured(value: Value | None, context: Context) -> float | None:
    """Its largest size in the runs of `--run`. None without those, and inside a subgraph or a function."""
    return context.examination.peaks.get(value) if value and context.options.run else None


def _is_measured_small(values: Iterable[Value | None], context: Context) -> bool:
    sizes = [measured(value, context) for value in values]
    return all(size is not None and size * _SAFE_MARGIN < HALF.largest for size in sizes)


def overflows(dtype: int, context: Context) -> Iterator[tuple[Node, str]]:
    """The squares and exponentials of that type which ordinary data takes past float16, and how.

    Only those that are added up count: before a Tanh or as a divisor, infinity does no harm.
    """
    for node in nodes("Pow", "Mul", "Exp", "ReduceSumSquare")(context):
        if node.op_type == "Mul" and exponent_of(node) is None:
            continue
        for op in context.analysis.ops(node) if _dtype(node.outputs, context) == dtype else ():
            if how := (_exponential if node.op_type == "Exp" else _power)(op, context):
                totals = (each for reader in followers(node, _ADDING) for each in reader.outputs)
                if not _is_measured_small([*node.outputs, *totals], context):
                    yield node, how + _as_measured(node.outputs[0], context)


def _as_measured(value: Value | None, context: Context) -> str:
    size = measured(value, context)
    return f" (it reaches {size:,.0f} in a run)" if size and math.isfinite(size) else ""


def _exponential(op: Op, context: Context) -> str | None:
    node = op.node
    before = source(node.inputs[0], UNCHANGING | {"Div", "Mul"})
    if before and before.is_op("Sub") and all(map(source, before.inputs[1:])):
        return None  # its maximum was taken off
    # A softmax may multiply by a mask. The Exp of a product is rather a decay, whose rate is negative.
    passing = _ADDING if operator_of(before) == "Mul" else _ADDING | {"Mul", "Where"}
    is_needed = any(
        operator_of(reader) in SUMS | {"Log"} or (reader.is_op("Div") and reader.inputs[:1] == node.outputs)
        for reader in followers(node, passing)
    )
    if not is_needed or context.ranges.result(op).high <= HALF.largest:
        return None
    return f"overflows once {op.name(0)} passes {math.log(HALF.largest):.0f}"


def _power(op: Op, context: Context) -> str | None:
    node, is_total = op.node, op.node.op_type == "ReduceSumSquare"
    exponent = 2 if is_total else exponent_of(node) or 0
    after = (reader for reader in followers(node, _ADDING) if operator_of(reader) in SUMS | {"Sqrt"})
    if exponent < 2 or not (total := node if is_total else next(after, None)):
        return None
    terms = 1.0
    # A normalized row may have one large element, but not many.
    if total.op_type.startswith("ReduceSum") and not operator_of(source(node.inputs[0])).endswith(
        "Normalization"
    ):
        sums = (each for each in context.analysis.ops(total) if each.output().dtype == op.output().dtype)
        terms = max((reduced_count(each).low for each in sums), default=1)
    limit = (HALF.largest / terms) ** (1 / exponent)
    if context.ranges.operand(op, 0).magnitude <= limit:
        return None
    if terms > 1:
        return f"overflows a sum of {terms:,.0f} once the elements of {op.name(0)} are around {limit:.3g}"
    return f"overflows once an element of {op.name(0)} passes {limit:.3g}"


@check_habit("float16-overflow", needs=["float16", *_NORMALIZATIONS])
def half_overflows(context: Context) -> Iterator[Finding]:
    for node, how in overflows(TensorProto.FLOAT16, context):
        yield Finding(node, f"{node.label} computes in float16, and {how}.", gives_way_to="non-finite-output")
    if any(_narrows(node, context) for node in _casts(context)):
        for node, how in overflows(TensorProto.FLOAT, context):
            after = followers(node, (_ADDING | SUMS) - CASTS)
            if cast := next(
                (each for each in after if _narrows(each, context) and not _widenings(each, context)), None
            ):
                yield Finding(node, f"{node.label} is narrowed to float16 by {cast.label}, and so {how}.")
    for node in nodes(*_NORMALIZATIONS)(context):
        for op in context.analysis.ops(node) if node.attribute("stash_type") == TensorProto.FLOAT16 else ():
            is_reported = HALF.erases(op.attribute("epsilon", 0))  # as `vanished-epsilon`, with the same cure
            if not is_reported and context.ranges.operand(op, 0).squared().high > HALF.largest:
                message = f"squares {op.name(0)} in float16 (stash_type), which overflows from 256 on."
                yield Finding(
                    node, f"{node.label} {message}", "Set stash_type to float32, which is the default."
                )


def _may_outgrow_half(value: Value | None, context: Context) -> bool:
    """Not if it only picks among inputs and values that were float16 before."""
    origin = source(value, (UNCHANGING | _NOT_GROWING) - CASTS)
    if origin is None or is_among(origin, CASTS):
        return False
    if operator_of(origin) in _CHOOSING:
        choices = (
            source(each, UNCHANGING - CASTS)
            for each in origin.inputs
            if context.analysis.info(each).dtype in _WIDER
        )
        if all(choice is None or is_among(choice, CASTS) for choice in choices):
            return False
    values = context.ranges.of(value)
    if values.magnitude <= HALF.largest or values.mask:  # a mask is `cast-overflows-constant`
        return False
    return not _is_measured_small([value], context)


@check_habit("float16-round-trip", needs=["float16"])
def round_trips(context: Context) -> Iterator[Finding]:
    for node in _casts(context):
        back = _widenings(node, context) if _narrows(node, context) else []
        if back and (wide := node.inputs[0]) and _may_outgrow_half(wide, context):
            message = (
                f"narrows {quote(wide.name)} to float16 and {back[0].label} widens it straight back, "
                f"so a value above {HALF.largest:,} becomes infinite on the way."
            )
            yield Finding(node, f"{node.label} {message}", gives_way_to="non-finite-output")
