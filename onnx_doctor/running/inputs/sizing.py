"""Sizes that one or more models all take, near those that are wanted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.size_sets import SizeSet, nearest_size
from onnx_doctor.analysis.cost.assumed_sizes import inferred_shapes
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.sizes.lines import OutOfEffortError
from onnx_doctor.analysis.sizes.solver import Solver, solve
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.running.inputs.samples import InputError, fed_inputs
from onnx_doctor.text.wording import quote

Point = dict[str, int]
"""Sizes by symbol."""
Other = tuple[Analysis, Mapping[str, str]]
"""A further model, and its input names by those of the first."""

_MOST_ROUNDS = 32
"""Models take turns to round a size up. Multiples of 14 and of 32 meet within 14 rounds."""


class Sizing:
    def __init__(self, analysis: Analysis, others: Sequence[Other]) -> None:
        self.analysis, self.solver = analysis, solve(analysis)
        self.fixed: Point = {}
        """The axes that are fixed in another model."""
        self.others = [(solve(other), list(self._paired(other, names))) for other, names in others]
        """Each with pairs of our size and its size, for the axes of the inputs."""
        for _, pairs in self.others:
            for ours, theirs in pairs:
                if (name := dims.symbol_name(ours)) and isinstance(theirs, int):
                    self.fixed[name] = theirs

    def _paired(self, other: Analysis, names: Mapping[str, str]) -> Iterator[tuple[dims.Dim, dims.Dim]]:
        for name, value in fed_inputs(self.analysis.model).items():
            counterpart = other.model.graph.values.get(names[name]) if name in names else None
            ours, theirs = self.analysis.main.info(value).shape, other.main.info(counterpart).shape
            if ours is None or theirs is None:
                continue
            pairs = list(zip(ours, theirs, strict=False))
            if len(ours) != len(theirs) or any(a != b and not dims.symbols(a - b) for a, b in pairs):
                raise InputError(
                    f"Input {quote(name)} is {shape_text(ours)} in one model and {shape_text(theirs)} "
                    "in the other, so no input fits both."
                )
            yield from pairs

    @cached_property
    def free(self) -> list[str]:
        """The axes that neither follow another nor are fixed."""
        return [
            name for name in self.solver.axes if name not in self.solver.relations and name not in self.fixed
        ]

    def near(self, wanted: Point, pinned: Point) -> Point | None:
        """A size for each axis, and exactly those of `pinned`. None if none were found."""
        if any(self.fixed.get(name, size) != size for name, size in pinned.items()):
            return None
        pinned = pinned | self.fixed
        sets = {
            name: sizes
            for name, sizes in self.solver.declared.items()
            if name in wanted and name not in pinned
        }
        wanted = wanted | {name: nearest_size(sizes, wanted[name]) for name, sizes in sets.items()}
        for _ in range(_MOST_ROUNDS):
            if (point := _nearest(self.solver, wanted, pinned)) is None:
                return None
            moved = point | {name: _next_in(sizes, point[name]) for name, sizes in sets.items()}
            for solver, pairs in self.others:
                if (answer := _answer(solver, pairs, moved, pinned)) is None:
                    return None
                moved |= answer
            if moved == point:
                return point
            if moved == wanted:
                break
            wanted = moved
        return None

    def largest_tensor(self, point: Point) -> int:
        """The elements of the largest input or activation that grows with the axes."""
        counts = (dims.substitute(count, point) for count in self._counts)
        return max((count for count in counts if isinstance(count, int)), default=0)

    @cached_property
    def _counts(self) -> set[dims.Dim]:
        inputs = (self.analysis.main.info(value).size for value in fed_inputs(self.analysis.model).values())
        return {
            count
            for count in (*map(dims.product, inferred_shapes(self.analysis)), *inputs)
            if dims.symbols(count)
        }


def _next_in(sizes: SizeSet, size: int) -> int:
    """The least member from `size` up, or else the greatest."""
    above = (part[max(0, -((part.start - size) // part.step))] for part in sizes if part[-1] >= size)
    return min(above, default=max(part[-1] for part in sizes))


def _answer(
    solver: Solver, pairs: list[tuple[dims.Dim, dims.Dim]], point: Point, pinned: Point
) -> Point | None:
    """What another model would make of our axes."""
    wanted, theirs_pinned = dict.fromkeys(solver.axes, 1), {}
    for ours, theirs in reversed(pairs):
        if (name := dims.symbol_name(theirs)) and isinstance(size := dims.substitute(ours, point), int):
            wanted[name] = size
            if dims.symbols(ours) <= pinned.keys():
                theirs_pinned[name] = size
    if (found := _nearest(solver, wanted, theirs_pinned, keeps_followers=True)) is None:
        return None
    answer = {}
    for ours, theirs in pairs:
        size = dims.substitute(theirs, found)
        if isinstance(size, int) and size != dims.substitute(ours, point):
            if not (name := dims.symbol_name(ours)) or name in pinned:
                return None
            answer[name] = size
    return answer


def _nearest(solver: Solver, wanted: Point, pinned: Point, *, keeps_followers: bool = False) -> Point | None:
    if keeps_followers and solver.takes(wanted):
        return wanted
    for attempt in _attempts(solver, wanted | pinned, pinned):
        point = solver.with_followers(attempt | pinned)
        if all(point[name] == size for name, size in pinned.items()) and solver.takes(point):
            return point
    # A relation gives one size that works, and others may work too.
    point = solver.with_followers(wanted | pinned) | pinned
    return point if solver.takes(point) else None


def _attempts(solver: Solver, wanted: Point, pinned: Point) -> Iterator[Point]:
    """What is wanted, the solver's example, and then that with one axis giving way to the pinned ones."""
    yield wanted
    if not (movable := [name for name in solver.axes if name not in pinned and name not in solver.relations]):
        return
    start = (solver.example(wanted) or wanted) | pinned
    yield start
    followed = solver.with_followers(start)
    gaps = [size - followed[name] for name, size in pinned.items() if size != followed[name]]
    for name in reversed(movable):
        if gaps:
            yield start | {name: start[name] + gaps[0]}
            least = {each: axis.least for each, axis in solver.axes.items() if not axis.least}
            yield start | least | {name: start[name] + gaps[0] + sum(start[each] for each in least)}
        with suppress(OutOfEffortError):
            if (size := solver.line(list(solver.reduced), name, start).nearest(wanted[name])) is not None:
                yield start | {name: size}
