"""Indices that are sorted into a fixed number of buckets, as the relative positions of T5 are.

Their range takes more than a span gives: they pass through a logarithm, and a Where keeps each formula to
the distances that it is meant for.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import LARGEST, UNKNOWN, Expr
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.spans import span_of
from onnx_doctor.analysis.operators.table import UNCHANGING, is_among
from onnx_doctor.analysis.ranges.interval import ANYTHING, Range, union
from onnx_doctor.analysis.value_facts import INDEX_TYPES, Info
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Node, Value

_MOST_STEPS = 14
"""Back from the table to the distances. T5 takes ten."""
_STEPS: dict[str, Callable[..., Range]] = {
    "Add": Range.plus,
    "Mul": Range.times,
    "Div": lambda a, b: a.over(b) if b.low > 0 else ANYTHING,
    "Min": lambda *each: Range(min(one.low for one in each), min(one.high for one in each)),
    "Log": lambda a: Range(math.log(a.low), math.log(a.high)) if a.low > 0 else ANYTHING,
}


def stays_in_table(analysis: Analysis, node: Node) -> bool:
    """Whether the node is a Gather whose indices are in range at all sizes."""
    ops = list(analysis.ops(node)) if node.is_op("Gather") else []
    if len(ops) != 1 or not isinstance(rows := ops[0].dim(0, ops[0].attribute("axis")), int):
        return False
    indices = _range(analysis, node.inputs[1], {}, _MOST_STEPS)
    return -rows <= indices.low and indices.high < rows


def _range(analysis: Analysis, value: Value | None, assumed: Mapping[Value, Range], steps: int) -> Range:
    if value is None or not steps:
        return ANYTHING
    info, node = analysis.info(value), value.producer
    if known := assumed.get(value) or _inferred(info):
        return known
    if (
        node is None
        or node.domain
        or node.function
        or not (info.dtype in INDEX_TYPES or info.dtype in FLOATS)
    ):
        return ANYTHING
    if node.op_type == "Where":
        cases = zip(node.inputs[1:], _cases(analysis, node.inputs[0], assumed, steps - 1), strict=True)
        return union(_range(analysis, chosen, {**assumed, **case}, steps - 1) for chosen, case in cases)
    if is_among(node, UNCHANGING):
        result = _range(analysis, node.inputs[0], assumed, steps - 1)
    elif node.op_type in _STEPS:
        result = _STEPS[node.op_type](*(_range(analysis, each, assumed, steps - 1) for each in node.inputs))
    else:
        return ANYTHING
    if info.dtype in FLOATS:
        return result.loosened()
    return Range(math.trunc(result.low), math.trunc(result.high)) if result.magnitude <= LARGEST else ANYTHING


def _inferred(info: Info) -> Range | None:
    if info.data and not any(isinstance(each, Expr) for each in info.data):
        return Range(min(info.data), max(info.data))
    span = span_of(info)
    if span is None or UNKNOWN in (span.low, span.high):
        return None
    return Range(max(dims.bounds(span.low)[0], -LARGEST), min(dims.bounds(span.high)[1], LARGEST))


def _cases(
    analysis: Analysis, condition: Value | None, assumed: Mapping[Value, Range], steps: int
) -> list[dict[Value, Range]]:
    """What is known of the integer that a condition compares, where it holds and where it does not."""
    node = condition.producer if condition else None
    if not (
        node
        and node.is_op("Less")
        and (tested := node.inputs[0])
        and analysis.info(tested).dtype in INDEX_TYPES
    ):
        return [{}, {}]
    own, limit = (_range(analysis, each, assumed, steps) for each in node.inputs)
    below = Range(min(own.low, limit.high - 1), min(own.high, limit.high - 1))
    return [{tested: below}, {tested: Range(max(own.low, limit.low), max(own.high, limit.low))}]
