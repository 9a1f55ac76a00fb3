"""Declared sizes that the exporter did not trace the model for."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from onnx_doctor.analysis.algebra.input_axes import input_axes
from onnx_doctor.analysis.algebra.size_sets import SizeSet, sizes_text
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.analysis.sizes.patterns import Pattern


@check("size-outside-trace", on=whole_model)
def size_outside_trace(model: Model, context: Context) -> Iterator[Finding]:
    if not any(context.options.bindings):
        return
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
