"""Dynamic axes that take fewer sizes than they claim, or than the user has declared."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.algebra.dims import symbols
from onnx_doctor.analysis.algebra.size_sets import sizes_text
from onnx_doctor.diagnostics_providers.shapes.pins import with_cause
from onnx_doctor.lint.checks import check
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.text.wording import listing, printable, quote

if TYPE_CHECKING:
    from onnx_doctor.analysis.algebra.input_axes import Axis
    from onnx_doctor.analysis.sizes.declared import Verdict
    from onnx_doctor.analysis.sizes.patterns import Pattern
    from onnx_doctor.analysis.sizes.predicates import Point
    from onnx_doctor.analysis.sizes.solver import Limit

_LONGEST_FORMULAS = 40
_USUAL_SIZE = 32
_USUAL_GREATEST = 1024


def _limits(context: Context) -> list[Limit]:
    """Those that no declared set answers for, and that no fault at the same node explains."""
    analysis = context.analysis
    if not analysis.has_requirements:
        return []
    from onnx_doctor.analysis.sizes.solver import solve

    solver = solve(analysis)
    faulty = {fault.subject for faults in analysis.faults.values() for fault in faults}
    limits = [limit for limit in solver.limits if not solver.declared.keys() >= set(limit.names)]
    for hazard in solver.hazards:
        (name,), pattern = hazard.names, hazard.pattern
        ends = [end for part in solver.declared.get(name, ()) for end in (part[0], part[-1])]
        is_first = all(_comes_before(hazard, limit) for limit in limits if name in limit.names)
        if is_first and not (pattern and ends and all(end in pattern for end in ends)):
            limits = [limit for limit in limits if limit.names != hazard.names] + [hazard]
    tangled = {name for limit in limits if len(limit.names) > 1 for name in limit.names}
    return [
        limit
        for limit in limits
        if limit.requirement.node not in faulty
        and not (limit.names[0] in tangled and limit.pattern and _is_a_window(limit))
    ]


def _comes_before(hazard: Limit, limit: Limit) -> bool:
    """Whether callers meet the hazard first, so that keeping to the limit would not help them."""
    if _is_a_window(limit):
        return True
    own, other = (each.pattern and _is_a_bound(each) and each.pattern.greatest for each in (hazard, limit))
    return bool(own and other and own < other)


def _is_a_window(limit: Limit) -> bool:
    return limit.requirement.cause == Cause.WINDOW


def _is_a_bound(limit: Limit) -> bool:
    """A least or a greatest size, rather than single sizes or multiples."""
    pattern, clause = limit.pattern, limit.requirement.clause
    if pattern is None:
        return limit.greatest is not None or (not limit.is_empty and clause[0].relation == "<=")
    return pattern.period == 1 and _pinned_size(limit) is None


def _pinned_size(limit: Limit) -> int | None:
    pattern = limit.pattern
    if pattern is None or pattern.greatest is None or pattern.period > 1:
        return None
    compared = limit.requirement.clause[0]
    or_one = pattern[:2] == (1, 2) and compared.relation == "==" and 2 in (compared.left, compared.right)
    return pattern.greatest if pattern.least == pattern.greatest or or_one else None


@check(
    "pinned-dynamic-axis",
    on=lambda context: (each for each in context.shared(_limits) if not _is_a_bound(each)),
)
def pinned_dynamic_axis(limit: Limit, context: Context) -> Iterator[Finding]:
    size = _pinned_size(limit)
    axis = context.analysis.axes[limit.names[0]].symbol
    yield _with_flags(with_cause(_finding(limit, context), axis, size, context), limit, context)


@check("bounded-dynamic-axis", on=lambda context: filter(_is_a_bound, context.shared(_limits)))
def bounded_dynamic_axis(limit: Limit, context: Context) -> Iterator[Finding]:
    finding = _finding(limit, context)._replace(severity="info" if _is_a_window(limit) else None)
    yield _with_flags(finding, limit, context)


def _finding(limit: Limit, context: Context) -> Finding:
    from onnx_doctor.analysis.sizes.reasons import short_buffer

    axes = [context.analysis.axes[name] for name in limit.names]
    subject = _axes_text(axes)
    verb = "is" if len(axes) == 1 else "are"
    claim = f"{subject} {verb} declared dynamic, but {_what_works(limit)}"
    if len({axis.places[0][0] for axis in axes}) > 1 and all(axis.label == axis.name for axis in axes):
        claim = _what_works(limit)  # which names each axis
    message = f"{claim[0].upper()}{claim[1:]}: {_failure(limit, context)}"
    if buffer := short_buffer(context.analysis, limit):
        message += f" {buffer.node.label} cuts that length from {buffer.label(0)}."
    return Finding(limit.requirement.node, message, _cure(limit, bool(buffer)))


def _failure(limit: Limit, context: Context) -> str:
    """A size that fails, and how. The other axes keep their names, unless that takes long formulas."""
    from onnx_doctor.analysis.sizes.reasons import failure_text, point_text
    from onnx_doctor.analysis.sizes.solver import solve

    def text_at(point: Point) -> str:
        sizes = point_text(point, point) if len(point) > 1 else str(*point.values())
        whole = solve(context.analysis).with_followers(point)
        return f"at {sizes}, {failure_text(context.analysis, limit.requirement, whole)}"

    own = {name: limit.failing[name] for name in limit.names}
    axes, operands = context.analysis.axes, map(context.analysis.info, limit.requirement.node.inputs)
    read = sorted({name for info in operands for size in info.shape or () for name in symbols(size)})
    batches = {name: 1 for name in read if name in axes and axes[name].is_batch}
    in_names, in_numbers = text_at(own), text_at({**own, **batches, **limit.failing})
    return in_numbers if len(in_names) > len(in_numbers) + _LONGEST_FORMULAS else in_names


def _axes_text(axes: list[Axis]) -> str:
    by_input: dict[str, list[str]] = {}
    for axis in axes:
        port, at = axis.places[0]
        name = f" ({printable(axis.name)})" if axis.label == axis.name else ""
        by_input.setdefault(port.name, []).append(f"{at}{name}")
    return listing(
        f"{'axis' if len(own) == 1 else 'axes'} {listing(own)} of input {quote(name)}"
        for name, own in by_input.items()
    )


def _what_works(limit: Limit) -> str:
    from onnx_doctor.analysis.sizes.reasons import combination_text

    pattern = limit.pattern
    if pattern is None:
        if len(limit.names) > 1:
            return f"only sizes with {combination_text(limit)} work"
        return "no size works" if limit.is_empty else "only some sizes work"
    if (size := _pinned_size(limit)) is not None:
        return f"only size {size}{' (or 1, which broadcasts)' * (size > 1 and 1 in pattern)} works"
    if pattern.period > 1:
        return (
            f"only {pattern.short()} work"
            if not pattern.others()
            else f"only some sizes work, such as {pattern.short()}"
        )
    bounds = [f"from {pattern.least}"] * (pattern.least > 1) + [f"up to {pattern.greatest}"] * (
        pattern.greatest is not None
    )
    return f"only sizes {' '.join(bounds) or 'from 1'} work"


def _cure(limit: Limit, has_buffer: bool) -> str:
    if _is_a_window(limit):
        return "Pad smaller inputs."
    if limit.requirement.node.domain == "ai.onnx.ml":
        return "Declare the axis as the number of features that the model was trained on."
    if limit.cases:
        return "Split other inputs into several runs."
    is_fused = limit.requirement.node.domain == "com.microsoft" and _is_a_bound(limit)
    has_table = is_fused or limit.requirement.cause in (Cause.INDEX, Cause.COUNT)
    if has_buffer or (has_table and (limit.pattern.greatest if limit.pattern else limit.greatest)):
        return "Truncate longer inputs, or export with a longer table."
    if _is_a_bound(limit) and limit.requirement.node.is_op("TopK"):
        return "Cap k at the size of the axis with torch.minimum, as min() is traced to a number."
    if _is_a_bound(limit):
        return "Derive the index from the size of the tensor, and export again."
    if limit.pattern and limit.pattern.period > 1:
        return "Pad or resize inputs to such a size."
    return "Compute the size from the tensor instead of a Python number, and export again."


def _with_flags(finding: Finding, limit: Limit, context: Context) -> Finding:
    """Ends the suggestion with how to declare the sizes that work."""
    pattern, axes = limit.pattern, context.analysis.axes
    sizes = {limit.names[0]: _as_set(pattern)} if pattern else _example_for(limit, context)
    if not sizes:
        return finding
    flags = " ".join("--dim " + shlex.quote(f"{axes[name].label}={sizes[name]}") for name in sizes)
    verb = "pass" if pattern and pattern.greatest is not None else "pass their sizes, as in"
    declaring = f"Where callers keep to the limit, {verb} {printable(flags)}."
    return finding._replace(suggestion=f"{finding.suggestion} {declaring}")


def _example_for(limit: Limit, context: Context) -> dict[str, str]:
    """Sizes that work for its axes, and for the axes whose sizes follow from those."""
    from onnx_doctor.analysis.sizes.solver import solve

    example = context.shared(_example)
    names = solve(context.analysis).with_followers({name: limit.failing[name] for name in limit.names})
    return {name: example[name] for name in names} if names.keys() <= example.keys() else {}


def _example(context: Context) -> dict[str, str]:
    """A size for each axis, with which the model runs. Empty if none was found."""
    from onnx_doctor.analysis.sizes.solver import solve

    solver = solve(context.analysis)
    point = solver.example({name: 1 if axis.is_batch else _USUAL_SIZE for name, axis in solver.axes.items()})
    return {name: str(size) for name, size in (point or {}).items()}


def _as_set(pattern: Pattern) -> str:
    first, last, step = pattern.lattice
    return sizes_text((range(first, (max(_USUAL_GREATEST, 16 * first) if last is None else last) + 1, step),))


def _verdicts(context: Context) -> list[Verdict]:
    if not context.options.bindings.sets:
        return []
    from onnx_doctor.analysis.sizes.declared import verdicts_on_sets
    from onnx_doctor.analysis.sizes.solver import solve

    return list(verdicts_on_sets(solve(context.analysis)))


def _sets_text(names: tuple[str, ...], context: Context) -> str:
    sets = context.options.bindings.size_sets(context.model)
    return listing(
        printable(f"{context.analysis.axes[name].label}={sizes_text(sets[name])}") for name in names
    )


@check("declared-size-fails", on=lambda context: context.shared(_verdicts))
def declared_size_fails(verdict: Verdict, context: Context) -> Iterator[Finding]:
    from onnx_doctor.analysis.sizes.reasons import failure_text, point_text
    from onnx_doctor.analysis.sizes.solver import solve

    if verdict.failing is None or verdict.requirement is None:
        return
    sets, smallest = _sets_text(verdict.names, context), point_text(verdict.failing, verdict.names)
    limit = next((each for each in solve(context.analysis).limits if each.names == verdict.names), None)
    failure = failure_text(context.analysis, verdict.requirement, verdict.failing)
    works = limit and _what_works(limit)
    yield Finding(
        verdict.requirement.node,
        f"The model does not take {sets}. It first fails at {smallest}: {failure}",
        works and f"Declare fewer sizes, or change the model: {works}.",
    )


@check("declared-sizes-undecided", on=lambda context: [context] if context.options.bindings.sets else [])
def declared_sizes_undecided(context: Context) -> Iterator[Finding]:
    from onnx_doctor.analysis.sizes.solver import solve

    solver, verdicts = solve(context.analysis), context.shared(_verdicts)
    refuted = {name for verdict in verdicts if verdict.requirement for name in verdict.names}
    open_names = {name for verdict in verdicts for name in verdict.names}
    names = tuple(
        name
        for name, axis in solver.axes.items()
        if name in solver.declared
        and name not in refuted
        and (
            solver.undecided
            or name in open_names
            or any(part[0] < axis.least for part in solver.declared[name])
        )
    )
    if names:
        reason = (
            solver.undecided[0].reason
            if solver.undecided
            else "Empty axes, and some combinations of sizes, are beyond the analysis."
        )
        message = (
            f"That the model takes {_sets_text(names, context)} was neither proved nor refuted. {reason}"
        )
        yield Finding(solver.undecided[0].subject if solver.undecided else context.model, message)
