"""Limits in words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Requirement, symbols_in
from onnx_doctor.analysis.algebra.dims import ANONYMOUS, Expr
from onnx_doctor.analysis.inference.node import infer
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.sizes.predicates import Point
from onnx_doctor.analysis.sizes.solver import Limit
from onnx_doctor.analysis.value_facts import Info, shape_text
from onnx_doctor.text.wording import listing, printable

_LONGEST_FORMULA = 48


def labels(names: Iterable[str]) -> list[str]:
    return [printable(name.removeprefix(ANONYMOUS)) for name in names]


def point_text(point: Point, names: Iterable[str]) -> str:
    return listing(f"{labels([name])[0]}={point[name]}" for name in names)


def failure_text(analysis: Analysis, requirement: Requirement, point: Point) -> str:
    """What the node has against these sizes. In numbers, if inferring it again with them gives a fault."""
    for op in analysis.ops(requirement.node):
        sized = Op(op.node, op.signature, [info and _at(info, point) for info in op.inputs], op.attributes)
        infer(sized)
        if fault := next((fault for fault in sized.faults if fault.certain), None):
            return fault.text
    return requirement.text


def _at(info: Info, point: Point) -> Info:
    def sized(each: Any) -> Any:
        return dims.substitute(each, point) if isinstance(each, Expr) else each

    return info._replace(
        shape=info.shape and tuple(map(sized, info.shape)),
        data=info.data and tuple(map(sized, info.data)),
        span=info.span and info.span._replace(low=sized(info.span.low), high=sized(info.span.high)),
    )


def combination_text(limit: Limit) -> str:
    """What the sizes of several axes must come to."""
    if limit.greatest is not None:
        return f"{' + '.join(labels(limit.names))} at most {limit.greatest}"
    if limit.cases:
        return printable(listing(map(str, limit.cases), "or"))
    first = limit.requirement.clause[0]
    is_plain = len(str(first)) <= _LONGEST_FORMULA and symbols_in((first,)) == set(limit.names)
    return printable(str(first)) if is_plain else f"certain combinations of {listing(labels(limit.names))}"


def short_buffer(analysis: Analysis, limit: Limit) -> Op | None:
    """The Slice that cuts a growing length from a tensor of fixed size, where that size is the limit."""
    greatest = limit.pattern.greatest if limit.pattern else limit.greatest
    if greatest is None or limit.requirement.cause != Cause.SHAPE:
        return None
    compared = [str(side) for left, _, right in limit.requirement.clause for side in (left, right)]
    for node in analysis.model.nodes_by_op.get("Slice", ()):
        for op in analysis.ops(node):
            for whole, part in zip(op.shape(0) or (), op.output().shape or (), strict=False):
                is_cut = isinstance(whole, int) and whole >= greatest and dims.is_clamped(part)
                if is_cut and any(str(part) in side for side in compared):
                    return op
    return None


def short_reason(analysis: Analysis, limit: Limit) -> str:
    """For a table."""
    if buffer := short_buffer(analysis, limit):
        return f"the length is cut from {buffer.label(0)}"
    if limit.cases:
        return f"{limit.requirement.node.op_type} takes no other case"
    return need_of(analysis, limit.requirement)


def need_of(analysis: Analysis, requirement: Requirement) -> str:
    node = requirement.node
    op = next(analysis.ops(node), None)
    if op and node.is_op("Gather") and isinstance(rows := op.dim(0, op.attribute("axis")), int):
        return f"the table {op.name(0)} has {rows} rows"
    if op and node.is_op("Reshape") and len(target := shape_text(op.data(1) or "?")) <= _LONGEST_FORMULA:
        return f"a Reshape to {target}"
    if requirement.cause == Cause.WINDOW:
        return f"{node.op_type} needs a large enough input"
    if requirement.cause == Cause.INDEX:
        return f"the indices of {node.op_type} must be in range"
    first = str(requirement.clause[0]) if requirement.clause else ""
    return f"{node.op_type} needs {first if 0 < len(first) <= _LONGEST_FORMULA else 'its operands to fit'}"
