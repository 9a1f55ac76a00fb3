"""Reduces a model's requirements to what works for each axis."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple, cast

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import (
    Cause,
    Clause,
    Requirement,
    is_choice,
    is_known,
    substituted,
    symbols_in,
)
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.sizes.buckets import stays_in_table
from onnx_doctor.analysis.sizes.completeness import Undecided, blind_spots, indexes_by_data, unstated
from onnx_doctor.analysis.sizes.gathering import requirements_of
from onnx_doctor.analysis.sizes.lines import Effort, Line, OutOfEffortError
from onnx_doctor.analysis.sizes.patterns import Pattern
from onnx_doctor.analysis.sizes.predicates import Point, predicate
from onnx_doctor.analysis.sizes.proofs import Premises, contradiction
from onnx_doctor.analysis.sizes.relations import named_sizes, relations_of
from onnx_doctor.model.ordering import components

_USUAL = 64
"""A size that models are made for. While one axis varies, the others stay near it."""
_LARGE = 4 * _USUAL
_GRID = (*range(10), 12, 16, 24, 32, 48, _USUAL, 96, 128, _LARGE, 1024)
"""Every size at which a kernel or a pad still matters, and then the multiples of the common strides."""
_MOST_JOINED = 8
"""The axes in one group. Their pairs are tried on the grid, some 500 points for each."""


class Limit(NamedTuple):
    """What works for one axis, or for several whose sizes only work in certain combinations."""

    names: tuple[str, ...]
    pattern: Pattern | None
    """For one axis, where there is one."""
    requirement: Requirement
    """The first one that `failing` does not meet."""
    failing: Point
    greatest: int | None = None
    """For several axes: the greatest sum of their sizes, if that is the limit."""
    is_empty: bool = False
    cases: Clause = ()
    """For several axes: one of these must hold, if that is the limit."""


def solve(analysis: Analysis) -> Solver:
    """The one solver for this analysis."""
    if solve not in analysis.memo:
        analysis.memo[solve] = Solver(analysis)
    return cast(Solver, analysis.memo[solve])


class Solver:
    """Each method that tries sizes may raise `OutOfEffortError`, but for the properties."""

    def __init__(self, analysis: Analysis) -> None:
        self.axes = analysis.axes
        self.effort = Effort()
        self._load(analysis)
        self._settle_shortcuts(analysis)
        self.gave_up: list[Undecided] = []

    def _settle_shortcuts(self, analysis: Analysis) -> None:
        """The simple shapes stay if they and the exact ones both refuse all sizes at which the two differ."""
        shortcuts = [each.clause for each in self._all if each.cause == Cause.SHORTCUT]
        simple, exact = self.requirements, set[str]()
        while more := self._needing_exactness() - exact:
            exact |= more
            self._load(Analysis(Evaluation(analysis.model, analysis.bindings, exact=exact), []))
        readings = (Premises(each, self.axes, self.effort) for each in (simple, self.requirements))
        if exact and all(premises.imply(clause) for premises in readings for clause in shortcuts):
            self._load(analysis)

    def _load(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._all = self._on_axes(requirements_of(analysis.main))
        self.requirements = [each for each in self._all if each.is_necessary]
        """A run fails unless all of these hold."""
        self.declared = analysis.bindings.size_sets(analysis.model)
        self.named = named_sizes(self.axes, analysis.bindings.sizes(analysis.model), self.declared)
        self.relations = relations_of(self.axes, self.named, self.requirements, self.declared)
        self._follow = {name: relation.size for name, relation in self.relations.items()}
        self.reduced = self.reduce(self.requirements, self._follow)
        """By clause, what is left of them when the axes with a relation follow the others."""
        self._concerning: dict[str, list[tuple[int, Clause, frozenset[str]]]] = {}
        """Each of those clauses, with its place and its axes, under one of these axes."""
        for place, clause in enumerate(self.reduced):
            if clause:
                names = symbols_in(clause)
                self._concerning.setdefault(min(names, default=""), []).append((place, clause, names))

    def _on_axes(self, requirements: Iterable[Requirement]) -> list[Requirement]:
        """One on other sizes, such as those in an input that is a sequence, cannot be stated."""
        return [
            each
            if symbols_in(each.clause) <= self.axes.keys()
            else each._replace(clause=(), cause=Cause.DOUBT)
            for each in requirements
        ]

    def reduce(
        self, requirements: Iterable[Requirement], sizes: Mapping[str, dims.Dim]
    ) -> dict[Clause, Requirement]:
        reduced: dict[Clause, Requirement] = {}
        for each in requirements:
            follows = not symbols_in(each.clause).isdisjoint(sizes)
            clause = substituted(each.clause, sizes) if follows else each.clause
            if clause is not None and is_known(clause):
                reduced.setdefault(clause, each)
        return reduced

    def line(
        self, clauses: Sequence[Clause], name: str, point: Point | None = None, but: Sequence[Clause] = ()
    ) -> Line:
        return Line(clauses, [name], point or {}, self.axes[name].least, self.effort, but)

    def over(self, *names: str) -> list[Clause]:
        """The reduced clauses that concern these axes alone."""
        among = set(names)
        near = sorted(entry for name in among | {""} for entry in self._concerning.get(name, ()))
        return [clause for _, clause, own in near if own <= among]

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """The axes that follow no other, joined where a clause concerns several."""
        free = [name for name in self.axes if name not in self.relations]
        joined: dict[str, set[str]] = {name: set() for name in free}
        for names in {symbols_in(clause) for clause in self.reduced}:
            for name in names & joined.keys():
                joined[name] |= names & joined.keys()
        return [tuple(group) for group in components(free, joined.__getitem__)]

    @cached_property
    def limits(self) -> list[Limit]:
        found: list[Limit] = []
        for group in self.groups:
            if clauses := self.over(*group):
                try:
                    found += self._limits_of(group, clauses)
                except OutOfEffortError:
                    self._give_up(self.reduced[clauses[0]])
        return found

    def _give_up(self, requirement: Requirement) -> None:
        reason = f"Working out which sizes {requirement.node.label} takes was given up, as too much work."
        self.gave_up.append(Undecided(requirement.node, reason))

    def _limits_of(self, group: tuple[str, ...], clauses: list[Clause]) -> list[Limit]:
        own = {name: self.line(self.over(name), name) for name in group}
        alone = [
            limit for name, line in own.items() if (limit := self._limit(name, line, self.over(name), {}))
        ]
        if len(group) == 1 or any(limit.is_empty for limit in alone):
            return alone
        usual = dict.fromkeys(group, _USUAL)
        if len(group) > _MOST_JOINED or (anchor := self.working(group, usual)) is None:
            if (
                last := contradiction(
                    [each.clause for each in self.requirements if each.clause in clauses], self.effort
                )
            ) is None:
                raise OutOfEffortError
            names = tuple(name for name in group if name in symbols_in(last))
            return [Limit(names, None, self.reduced[last], usual, is_empty=True)]
        choices = self._choices(group, clauses)
        clauses = [clause for clause in clauses if clause not in choices]
        lines = {name: self.line(clauses, name, anchor) for name in group}
        if (tangled := self._failing_combination(lines, clauses, anchor)) is None:
            limits = (self._limit(name, line, clauses, anchor) for name, line in lines.items())
            return [*filter(None, limits), *choices.values()]
        shared = [clause for clause in clauses if len(symbols_in(clause)) > 1]
        culprit = self.first_failing(shared, tangled)
        names = tuple(name for name in group if name in symbols_in(culprit))
        return [
            *alone,
            Limit(names, None, self.reduced[culprit], tangled, self._greatest_sum(names, shared, anchor)),
            *choices.values(),
        ]

    def _choices(self, group: tuple[str, ...], clauses: list[Clause]) -> dict[Clause, Limit]:
        """Each is a limit by itself, which lines and pairs of axes would mistake for a limit on one axis."""
        small, found = dict.fromkeys(group, 2), {}
        for clause in filter(is_choice, clauses):
            if not predicate((clause,))(small):
                names = tuple(name for name in group if name in symbols_in(clause))
                found[clause] = Limit(names, None, self.reduced[clause], small, cases=clause)
        return found

    def _limit(self, name: str, line: Line, clauses: list[Clause], point: Point) -> Limit | None:
        least, pattern = self.axes[name].least, line.pattern
        size = pattern.failing(least) if pattern else line.first(range(least, 1 << 30), working=False)
        if size is None:
            return None
        failing = {**point, name: size}
        return Limit(
            (name,),
            pattern,
            self.reduced[self.first_failing(clauses, failing)],
            failing,
            is_empty=line.is_empty,
        )

    def first_failing(self, clauses: Iterable[Clause], point: Point) -> Clause:
        """Empty if all hold."""
        return next((clause for clause in clauses if not predicate((clause,))(point)), ())

    def _failing_combination(
        self, lines: Mapping[str, Line], clauses: list[Clause], anchor: Point
    ) -> Point | None:
        """A point that fails for its combination of sizes. None if each axis can be described by itself.

        The axes are tangled if a pair fails though each size works, or works though one size does not.
        """
        holds = predicate(tuple(clauses))
        holds_alone = predicate(tuple(clause for clause in clauses if len(symbols_in(clause)) == 1))
        grids = {name: self._grid(name, line, anchor[name]) for name, line in lines.items()}
        failing, is_tangled = None, False
        for a, b in combinations(lines, 2):
            self.effort.spend(len(grids[a]) * len(grids[b]))
            is_bounded = any(not line.pattern or line.pattern.greatest for line in (lines[a], lines[b]))
            may_broadcast = any(len(clause) > 1 and {a, b} <= symbols_in(clause) for clause in clauses)
            for (x, x_works), (y, y_works) in product(grids[a], grids[b]):
                point, each_works = {**anchor, a: x, b: y}, x_works and y_works
                if holds(point):
                    is_tangled |= not each_works and not _may_work_by_chance(x, y, is_bounded, may_broadcast)
                elif each_works:
                    return point
                elif holds_alone(point) and (failing is None or min(x, y) >= _USUAL):
                    failing = point  # the last is the smallest of usual sizes, which makes the best example
        return failing if is_tangled else None

    def _grid(self, name: str, line: Line, anchor: int) -> list[tuple[int, bool]]:
        """The sizes to try in pairs, the greatest first, each with whether it works on its own line."""
        ends = (line.pattern.least, line.pattern.greatest or 0) if line.pattern else ()
        sizes = {*_GRID, anchor // 2, anchor, anchor * 2, *ends, *(end + 1 for end in ends)}
        least = self.axes[name].least
        return [(size, line.works(size)) for size in sorted(sizes, reverse=True) if size >= least]

    def _greatest_sum(self, names: tuple[str, ...], clauses: list[Clause], anchor: Point) -> int | None:
        floor = {**anchor, **{name: self.axes[name].least for name in names}}
        sums = set()
        for name in names:
            pattern = self.line(clauses, name, floor).pattern
            if not pattern or pattern.greatest is None or pattern.period > 1:
                return None
            sums.add(pattern.greatest + sum(floor[other] for other in names if other != name))
        total = max(sums)
        middle = {**floor, **{name: total // len(names) for name in names}}
        return total if len(sums) == 1 and predicate(tuple(clauses))(middle) else None

    def working(self, group: tuple[str, ...], wanted: Point) -> dict[str, int] | None:
        """Sizes for a group that work, near those that are wanted."""
        clauses, start = self.over(*group), {}
        for name in group:
            line = self.line(self.over(name), name)
            if (size := line.nearest(wanted[name])) is None:
                return None
            start[name] = line.pattern.rounded(size) if line.pattern else size
        if predicate(tuple(clauses))(start):
            return start
        lengths = [name for name in group if not self.axes[name].is_batch] or list(group)
        least = {name: self.axes[name].least for name in group}
        moves = [(lengths, start), *(([name], point) for point in (start, least) for name in reversed(group))]
        moves += [([group[-1]], {**start, group[-2]: size}) for size in _GRID[1:]]
        for names, point in moves:
            line = Line(clauses, names, point, max(least[name] for name in names), self.effort)
            if (size := line.nearest(wanted[names[0]])) is not None:
                return {**point, **dict.fromkeys(names, line.roundest(size, wanted[names[0]]))}
        return None

    def example(self, wanted: Point) -> dict[str, int] | None:
        """Sizes for all axes that work, near those that are wanted. None if none was found."""
        point: dict[str, int] = {}
        with suppress(OutOfEffortError):
            for group in self.groups:
                point |= self.working(group, wanted) or {}
        if not all(name in point for group in self.groups for name in group):
            return None
        point = self.with_followers(point)
        return {name: point[name] for name in self.axes} if self.takes(point) else None

    def takes(self, point: Point) -> bool:
        """Whether it has a size for each axis, and meets all requirements."""
        is_whole = all(point.get(name, -1) >= axis.least for name, axis in self.axes.items())
        return is_whole and predicate(tuple(each.clause for each in self.requirements))(point)

    def with_followers(self, point: Point) -> dict[str, int]:
        sizes = {name: dims.substitute(size, point) for name, size in self._follow.items()}
        return {**point, **{name: size for name, size in sizes.items() if isinstance(size, int)}}

    @cached_property
    def _premises(self) -> Premises:
        return Premises(self.requirements, self.axes, self.effort)

    def _needing_exactness(self) -> set[str]:
        """The operators whose shortcuts earlier nodes do not justify. Later ones rest on the shortcut."""
        found: set[str] = set()
        earlier = Premises([], self.axes, self.effort)
        for each in self._all:
            if each.is_necessary:
                earlier.add(each.clause)
            elif (
                each.cause == Cause.SHORTCUT
                and each.node.op_type not in found
                and not earlier.imply(each.clause)
            ):
                found.add(each.node.op_type)
        return found

    @cached_property
    def hazards(self) -> list[Limit]:
        """Limits past which a run fails for usual data, or mixes up its samples. A contract allows those."""
        found: dict[str, Limit] = {}
        risky = [each for each in self._all if each.cause in (Cause.COUNT, Cause.MIXES)]
        for clause, each in self.reduce(risky, self._follow).items():
            if (
                len(names := symbols_in(clause)) == 1
                and names.isdisjoint(found)
                and not self._premises.imply(clause)
            ):
                (name,) = names
                with suppress(OutOfEffortError):
                    pattern = self.line([clause], name).pattern
                    if pattern and (size := pattern.failing(self.axes[name].least)) is not None:
                        found[name] = Limit((name,), pattern, each, {name: size})
        return list(found.values())

    @cached_property
    def undecided(self) -> list[Undecided]:
        """Why meeting the requirements may not be enough."""
        _ = self.limits
        return list(
            {
                each.reason: each for each in (*self._doubts(), *blind_spots(self.analysis), *self.gave_up)
            }.values()
        )

    def _doubts(self) -> Iterator[Undecided]:
        for each in (*self._all, *self._on_axes(requirements_of(self.analysis.main, unstated))):
            if each.cause == Cause.UNKNOWN_INDEX and (
                indexes_by_data(self.analysis, each.node) or stays_in_table(self.analysis, each.node)
            ):
                continue
            if not each.is_necessary and each.cause != Cause.MIXES and not self._premises.imply(each.clause):
                by_data = " How large the index gets depends on the data." * (each.cause == Cause.COUNT)
                yield Undecided(each.node, each.text + by_data)


def _may_work_by_chance(x: int, y: int, is_bounded: bool, may_broadcast: bool) -> bool:
    """A size of 1 broadcasts, and strides shrink small sizes to 1. A shared bound is no such accident."""
    return (min(x, y) <= 1 and may_broadcast) or (max(x, y) < _LARGE and not is_bounded)
