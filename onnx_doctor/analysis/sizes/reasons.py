"""Limits in words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Clause, Requirement, symbols_in
from onnx_doctor.analysis.algebra.dims import ANONYMOUS, Expr
from onnx_doctor.analysis.inference.node import infer
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.sizes.predicates import Point
from onnx_doctor.analysis.sizes.solver import Limit, Solver
from onnx_doctor.analysis.value_facts import Info, shape_text
from onnx_doctor.text.wording import listing, printable

_LONGEST_SHAPE = 48
_LONGEST_CONDITION = 160
"""Two lines of a terminal. Of a longer one, a case in numbers says more."""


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
    return _clause_text(limit.requirement.clause)


def _clause_text(clause: Clause) -> str:
    """Without the sizes of 1 that would broadcast, where they concern no further axis."""
    first = symbols_in(clause[:1])
    others = (
        each
        for each in clause[1:]
        if not (each.relation == "==" and 1 in (each.left, each.right) and symbols_in((each,)) <= first)
    )
    return printable(" or ".join(map(str, (*clause[:1], *others))).replace(ANONYMOUS, ""))


def other_causes(solver: Solver, limit: Limit) -> list[Limit]:
    """The same limit as other nodes set it: one may need multiples, another a least size."""
    pattern, name = limit.pattern, limit.names[0]
    if pattern is None or pattern.least == pattern.greatest or not limit.requirement.is_necessary:
        return []
    first, _, step = pattern.lattice
    found = {limit.requirement.node: limit}
    for size in (
        next((each for each in range(first, first + step) if each not in pattern), first),
        first - step,
    ):
        point = {**limit.failing, name: size}
        if size not in pattern and size > 0:
            culprit = solver.reduced.get(solver.first_failing(solver.over(*point), point))
            if culprit and culprit.clause:
                found.setdefault(culprit.node, limit._replace(requirement=culprit, failing=point))
    return list(found.values())[1:]


def hazard_text(hazard: Limit) -> str:
    assert hazard.pattern
    mixes = hazard.requirement.cause == Cause.MIXES
    return f"{hazard.pattern.short()} {'keeps samples apart' if mixes else 'for any data'}"


def is_too_long(limit: Limit) -> bool:
    """Whether its failing sizes are past a greatest one."""
    if limit.pattern is None:
        return limit.greatest is not None
    return limit.pattern.greatest is not None and limit.failing[limit.names[0]] > limit.pattern.greatest


def short_buffer(analysis: Analysis, limit: Limit) -> Op | None:
    """The Slice that cuts a growing length from a tensor of fixed size, where that size is the limit."""
    greatest = limit.pattern.greatest if limit.pattern else limit.greatest
    if greatest is None or not is_too_long(limit) or limit.requirement.cause != Cause.SHAPE:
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
    need = need_of(analysis, limit.requirement, limit.failing)
    return need.replace(f"needs {combination_text(limit)}", "needs that") if len(limit.names) > 1 else need


def need_of(analysis: Analysis, requirement: Requirement, failing: Point | None = None) -> str:
    node = requirement.node
    op = next(analysis.ops(node), None)
    if op and node.is_op("Gather") and isinstance(rows := op.dim(0, op.attribute("axis")), int):
        return f"the table {op.name(0)} has {rows} rows"
    if op and node.is_op("Reshape") and len(target := shape_text(op.data(1) or "?")) <= _LONGEST_SHAPE:
        return f"a Reshape to {target}"
    if requirement.cause == Cause.WINDOW:
        return f"{node.op_type} needs a large enough input"
    if op and node.is_op("Gather") and isinstance(index := op.scalar(1), int):
        return f"Gather takes entry {index}"
    if requirement.cause == Cause.INDEX:
        return f"the indices of {node.op_type} must be in range"
    condition = _clause_text(requirement.clause)
    if failing and len(condition) > _LONGEST_CONDITION:
        failure = failure_text(analysis, requirement, failing).removeprefix(f"{node.label} ").rstrip(".")
        return f"at {point_text(failing, failing)}, {node.op_type} {failure}"
    return (
        f"{node.op_type} needs {condition}"
        if condition
        else f"{node.op_type} {requirement.message.rstrip('.')}"
    )
