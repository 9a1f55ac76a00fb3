"""Whether a model takes all the sizes that the user has declared with sets such as `seq=1..512`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from onnx_doctor.analysis.algebra.clauses import Requirement, symbols_in
from onnx_doctor.analysis.algebra.size_sets import SizeSet
from onnx_doctor.analysis.sizes.lines import Line, OutOfEffortError
from onnx_doctor.analysis.sizes.predicates import Point
from onnx_doctor.analysis.sizes.solver import Solver


class Verdict(NamedTuple):
    """On the sets of one or more axes. Sets that the model takes get none."""

    names: tuple[str, ...]
    failing: Point | None = None
    """The smallest sizes that fail. None if the sets were neither proved nor refuted."""
    requirement: Requirement | None = None


def verdicts_on_sets(solver: Solver) -> Iterator[Verdict]:
    for group in solver.groups:
        if names := tuple(name for name in group if name in solver.declared):
            try:
                yield from _on_group(solver, group, names)
            except OutOfEffortError:
                yield _refuted(
                    solver,
                    {name: max(part[-1] for part in solver.declared[name]) for name in names},
                    search=False,
                )


def _on_group(solver: Solver, group: tuple[str, ...], names: tuple[str, ...]) -> list[Verdict]:
    sets = solver.declared
    sizes = {name: _first_failing(solver.line(solver.over(name), name), sets[name]) for name in names}
    if failing := [{name: size} for name, size in sizes.items() if size is not None]:
        return [_refuted(solver, point) for point in failing]
    # The axes that the user says nothing of may have any size that suits.
    anchors = (
        [solver.working(group, dict.fromkeys(group, size)) for size in (0, 64, 1024)]
        if names != group
        else [{}]
    )
    *others, last = sorted(names, key=lambda name: sum(map(len, sets[name])))
    clauses, is_proved = solver.over(*group), True
    for point in _points(solver, others):
        lines = [solver.line(clauses, last, {**anchor, **point}) for anchor in anchors if anchor is not None]
        is_proved &= bool(lines) and all(line.is_proved for line in lines)
        found = [_first_failing(line, sets[last]) for line in lines]
        if found and None not in found:
            return [_refuted(solver, {**point, last: max(size or 0 for size in found)})]
    return [] if is_proved else [Verdict(names)]


def _points(solver: Solver, names: list[str]) -> Iterator[dict[str, int]]:
    """Each combination of their sizes, without holding them all."""
    if not names:
        yield {}
        return
    for size in chain(*sorted(solver.declared[names[0]], key=lambda part: part.start)):
        yield from ({names[0]: size, **rest} for rest in _points(solver, names[1:]))


def _first_failing(line: Line, sizes: SizeSet) -> int | None:
    found = (line.first(part, working=False) for part in sizes)
    return min((size for size in found if size is not None), default=None)


def _refuted(solver: Solver, point: Point, *, search: bool = True) -> Verdict:
    """With a requirement only if the point fails whatever the sizes of the other axes are."""
    names = tuple(name for name in solver.axes if name in point)
    if any(size < solver.axes[name].least for name, size in point.items()):
        return Verdict(names)  # the requirements were simplified for axes that are not empty
    required = solver.reduce(solver.requirements, solver.named)
    own = [clause for clause in required if clause and symbols_in(clause) <= point.keys()]
    if culprit := solver.first_failing(own, point):
        return Verdict(names, point, required[culprit])
    for other in solver.axes.keys() - point.keys() if search else ():
        clauses = [clause for clause in required if symbols_in(clause) - point.keys() == {other}]
        line = solver.line(clauses, other, point)
        shared = [clause for clause in clauses if len(symbols_in(clause)) > 1]
        size = solver.line([clause for clause in clauses if clause not in shared], other).nearest(0)
        if (
            line.is_proved
            and line.is_empty
            and size is not None
            and (culprit := solver.first_failing(shared, {**point, other: size}))
        ):
            return Verdict(names, point, required[culprit])
    return Verdict(names)
