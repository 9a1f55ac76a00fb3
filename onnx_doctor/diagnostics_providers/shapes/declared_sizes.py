"""Sizes that the user has declared, and that the model does not take or was not traced for."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from onnx_doctor.analysis.algebra.input_axes import input_axes
from onnx_doctor.analysis.algebra.size_sets import SizeSet, sizes_text
from onnx_doctor.diagnostics_providers.shapes.size_limits import what_works
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import listing, printable

if TYPE_CHECKING:
    from onnx_doctor.analysis.sizes.declared import Verdict
    from onnx_doctor.analysis.sizes.patterns import Pattern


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


@check("declared-size-fails", on=lambda context: context.shared(_verdicts), needs=["given sizes"])
def declared_size_fails(verdict: Verdict, context: Context) -> Iterator[Finding]:
    from onnx_doctor.analysis.sizes.reasons import failure_text, point_text
    from onnx_doctor.analysis.sizes.solver import solve

    if verdict.failing is None or verdict.requirement is None:
        return
    sets, smallest = _sets_text(verdict.names, context), point_text(verdict.failing, verdict.names)
    limit = next((each for each in solve(context.analysis).limits if each.names == verdict.names), None)
    failure = failure_text(context.analysis, verdict.requirement, verdict.failing)
    works = limit and what_works(limit)
    yield Finding(
        verdict.requirement.node,
        f"The model does not take {sets}. It first fails at {smallest}: {failure}",
        works and f"Declare fewer sizes, or change the model: {works}.",
    )


@check(
    "declared-sizes-undecided",
    on=lambda context: [context] if context.options.bindings.sets else [],
    needs=["given sizes"],
)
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


@check("size-outside-trace", on=whole_model, needs=["given sizes"])
def size_outside_trace(model: Model, context: Context) -> Iterator[Finding]:
    from onnx_doctor.analysis.sizes.traced_ranges import traced_ranges

    declared = context.options.bindings.all_sizes(model)
    for name, traced in traced_ranges(model).items():
        if (size := _first_to_run(name, _outside(declared.get(name, ()), traced), context)) is not None:
            axis = input_axes(model)[name]
            end = f"from {traced.least}" if size < traced.least else f"up to {traced.greatest}"
            message = (
                f"The exporter traced the model for {axis.label} {end}, but {axis.label}="
                f"{sizes_text(declared[name])} is declared. At {size} it may run and give a wrong result."
            )
            yield Finding(axis.places[0][0], printable(message))


def _outside(sizes: SizeSet, traced: Pattern) -> list[range]:
    below = [part[: bisect_left(part, traced.least)] for part in sizes]
    above = [part[bisect_right(part, traced.greatest) :] for part in sizes] if traced.greatest else []
    return sorted(filter(None, below + above), key=lambda part: part.start)


def _first_to_run(name: str, parts: list[range], context: Context) -> int | None:
    """A size that is known to fail has an error of its own."""
    from onnx_doctor.analysis.sizes.lines import OutOfEffortError
    from onnx_doctor.analysis.sizes.solver import solve

    if parts and name in context.analysis.axes:
        solver = solve(context.analysis)
        with suppress(OutOfEffortError):
            line = solver.line(solver.over(name), name)
            firsts = (line.first(part, working=True) for part in parts)
            return next((size for size in firsts if size is not None), None)
    return parts[0].start if parts else None
