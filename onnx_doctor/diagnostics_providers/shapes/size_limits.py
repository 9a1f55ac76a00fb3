"""Dynamic axes that take fewer sizes than they claim."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.algebra.dims import symbols
from onnx_doctor.analysis.algebra.size_sets import sizes_text
from onnx_doctor.diagnostics_providers.shapes.pins import with_cause
from onnx_doctor.diagnostics_providers.shapes.traced_positions import traced_cuts
from onnx_doctor.lint.checks import check
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.text.wording import listing, printable, quote

if TYPE_CHECKING:
    from onnx_doctor.analysis.algebra.input_axes import Axis
    from onnx_doctor.analysis.sizes.predicates import Point
    from onnx_doctor.analysis.sizes.solver import Limit

_LONGEST_FORMULAS = 40
_USUAL_SIZE = 32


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


def _pads_by_size(limit: Limit, context: Context) -> bool:
    """A border that fills up to whole frames is no kernel's: the shorter the input, the wider it is."""
    node = limit.requirement.node
    amounts = context.analysis.info(node.inputs[1]).data if node.is_op("Pad") and node.inputs[1:] else None
    return not all(isinstance(each, int) for each in amounts or ())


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


def _alike(context: Context) -> list[list[Limit]]:
    """The limits, each with those that share its finding, as a height and a width do."""
    found: dict[object, list[Limit]] = {}
    for limit in _limits(context):
        axis = context.analysis.axes[limit.names[0]]
        likeness = (axis.places[0][0], limit.pattern, limit.requirement.node.op_type)
        found.setdefault(likeness if limit.pattern and not axis.is_batch else len(found), []).append(limit)
    return list(found.values())


@check("pinned-dynamic-axis", on=lambda context: context.shared(_alike), needs=["requirement"])
def pinned_dynamic_axis(alike: list[Limit], context: Context) -> Iterator[Finding]:
    if not _is_a_bound(limit := alike[0]):
        axis = context.analysis.axes[limit.names[0]].symbol
        finding = with_cause(_finding(alike, context), axis, _pinned_size(limit), context)
        yield _with_flags(finding, alike, context)


@check("bounded-dynamic-axis", on=lambda context: context.shared(_alike), needs=["requirement"])
def bounded_dynamic_axis(alike: list[Limit], context: Context) -> Iterator[Finding]:
    if _is_a_bound(alike[0]):
        yield _with_flags(_finding(alike, context)._replace(gives_way_to="traced-position"), alike, context)


def _finding(alike: list[Limit], context: Context) -> Finding:
    from onnx_doctor.analysis.sizes.reasons import other_causes, short_buffer
    from onnx_doctor.analysis.sizes.solver import solve

    limit, axes = alike[0], [context.analysis.axes[name] for each in alike for name in each.names]
    subject = _axes_text(axes)
    verb = "is" if len(axes) == 1 else "are"
    claim = f"{subject} {verb} declared dynamic, but {what_works(limit)}"
    if len({axis.places[0][0] for axis in axes}) > 1 and all(axis.label == axis.name for axis in axes):
        claim = what_works(limit)  # which names each axis
    message = f"{claim[0].upper()}{claim[1:]}: {_failure(limit, len(axes) > 1, context)}"
    if buffer := short_buffer(context.analysis, limit):
        message += f" {buffer.node.label} cuts that length from {buffer.label(0)}."
    causes = other_causes(solve(context.analysis), limit)
    message += "".join(f" And {_failure(each, len(axes) > 1, context)}" for each in causes)
    cures = dict.fromkeys([_cure(limit, bool(buffer)), *(_cure(each, False) for each in causes)])
    is_minor = _is_a_bound(limit) and _is_a_window(limit) and not _pads_by_size(limit, context)
    return Finding(limit.requirement.node, message, " ".join(cures), severity="info" if is_minor else None)


def _failure(limit: Limit, has_several_axes: bool, context: Context) -> str:
    """A size that fails, and how. The other axes keep their names, unless that takes long formulas."""
    from onnx_doctor.analysis.sizes.reasons import failure_text, point_text
    from onnx_doctor.analysis.sizes.solver import solve

    def text_at(point: Point) -> str:
        sizes = point_text(point, point) if has_several_axes or len(point) > 1 else str(*point.values())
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


def what_works(limit: Limit) -> str:
    from onnx_doctor.analysis.sizes.reasons import combination_text

    pattern = limit.pattern
    if pattern is None:
        if len(limit.names) > 1 and not limit.is_empty:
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
    from onnx_doctor.analysis.sizes.reasons import is_too_long

    if _is_a_window(limit):
        return "Pad smaller inputs."
    if limit.requirement.node.domain == "ai.onnx.ml":
        return "Declare the axis as the number of features that the model was trained on."
    if limit.cases:
        return "Split other inputs into several runs."
    is_fused = limit.requirement.node.domain == "com.microsoft" and _is_a_bound(limit)
    has_table = is_fused or limit.requirement.cause in (Cause.INDEX, Cause.COUNT)
    if has_buffer or (has_table and is_too_long(limit)):
        return "Truncate longer inputs, or export with a longer table."
    if _is_a_bound(limit) and limit.requirement.node.is_op("TopK"):
        return "Cap k at the size of the axis with torch.minimum, as min() is traced to a number."
    if _is_a_bound(limit) and limit.requirement.cause != Cause.SHAPE:
        return "Derive the index from the size of the tensor, and export again."
    if limit.pattern and limit.pattern.period > 1:
        return "Pad or resize inputs to such a size."
    return "Compute the size from the tensor instead of a Python number, and export again."


def _with_flags(finding: Finding, alike: list[Limit], context: Context) -> Finding:
    """Ends the suggestion with how to declare sizes that work, unless a traced position makes them wrong."""
    axes, names = context.analysis.axes, [name for limit in alike for name in limit.names]
    is_wrong = any(not symbols(cut.size).isdisjoint(names) for cut in context.shared(traced_cuts))
    sets = _own_sets(alike, context)
    sizes = sets or _example_for(names, context)
    if not sizes or (is_wrong and _pinned_size(alike[0]) is None):
        return finding
    flags = " ".join("--dim " + shlex.quote(f"{axes[name].label}={sizes[name]}") for name in sizes)
    is_whole = sets and alike[0].pattern and alike[0].pattern.greatest is not None
    declaring = f"Where callers keep to the limit, {'pass' if is_whole else 'pass their sizes, as in'}"
    return finding._replace(suggestion=f"{finding.suggestion} {declaring} {printable(flags)}.")


def _own_sets(alike: list[Limit], context: Context) -> dict[str, str]:
    """Empty where other axes have a say, since the sets would then hold combinations that fail."""
    from onnx_doctor.analysis.sizes.examples import recommended_sizes
    from onnx_doctor.analysis.sizes.solver import solve

    solver, names, pattern = solve(context.analysis), [limit.names[0] for limit in alike], alike[0].pattern
    if pattern is None or _tangled_with(names, context):
        return {}
    sets = {name: recommended_sizes(solver, name, pattern) for name in names}
    return {name: sizes_text((sizes,)) for name, sizes in sets.items()} if all(sets.values()) else {}


def _tangled_with(names: list[str], context: Context) -> list[str]:
    """The axes of each limit on several that concerns one of these."""
    from onnx_doctor.analysis.sizes.solver import solve

    shared = (limit.names for limit in solve(context.analysis).limits if len(limit.names) > 1)
    return [name for others in shared if not set(others).isdisjoint(names) for name in others]


def _example_for(names: list[str], context: Context) -> dict[str, str]:
    """Sizes that work for these axes, for those that limit them, and for those that follow."""
    from onnx_doctor.analysis.sizes.examples import round_example
    from onnx_doctor.analysis.sizes.solver import solve

    solver = solve(context.analysis)
    if (example := round_example(solver, _USUAL_SIZE)) is None:
        return {}
    point = solver.with_followers({name: example[name] for name in (*names, *_tangled_with(names, context))})
    return {name: str(size) for name, size in point.items()}
