"""The conditions under which a model runs, in words and as Python."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Clause, Requirement, substituted, symbols_in
from onnx_doctor.analysis.algebra.input_axes import Axis, declared_shape
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.sizes.completeness import Undecided
from onnx_doctor.analysis.sizes.examples import round_example
from onnx_doctor.analysis.sizes.index_inputs import index_inputs
from onnx_doctor.analysis.sizes.lines import Line, OutOfEffortError
from onnx_doctor.analysis.sizes.patterns import Pattern
from onnx_doctor.analysis.sizes.predicates import python_of
from onnx_doctor.analysis.sizes.reasons import (
    combination_text,
    hazard_text,
    labels,
    need_of,
    other_causes,
    short_reason,
)
from onnx_doctor.analysis.sizes.solver import Limit, solve
from onnx_doctor.analysis.sizes.traced_ranges import traced_ranges
from onnx_doctor.model.index import Declaration, Model, Node, Subject, Value
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import listing

_EXAMPLE_LENGTH = 16


class Row(NamedTuple):
    """What works for one axis, or for a combination of axes."""

    names: tuple[str, ...]
    sizes: str
    reason: str = ""
    node: Node | None = None
    others: str = ""
    """Sizes that work beside those."""

    @property
    def label(self) -> str:
        return ", ".join(labels(self.names))

    @property
    def text(self) -> str:
        is_sentence = len(self.names) > 1
        return self.sizes if is_sentence else f"{self.label}{':' * (self.sizes[0] != '=')} {self.sizes}"


class Obstacle(NamedTuple):
    subject: Node | Model
    reason: str


class Contract:
    """It is about inputs that have their declared ranks, and that are not empty unless an axis may be."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._solver = solver = solve(analysis)
        self._limits = {limit.names: limit for limit in solver.limits}
        self.lookups = index_inputs(analysis)
        self.obstacle = next(self._obstacles(), None)
        """Why no size works."""
        self._example = None if self.obstacle else round_example(solver, _EXAMPLE_LENGTH)

    @cached_property
    def undecided(self) -> list[Undecided]:
        """A contract without an example is never complete."""
        solver = self._solver
        if self._example is not None or self.obstacle or solver.gave_up:
            return solver.undecided
        subject = solver.requirements[0].node if solver.requirements else self._analysis.model.graph
        return [*solver.undecided, Undecided(subject, "No sizes were found that meet all the conditions.")]

    def _obstacles(self) -> Iterator[Obstacle]:
        certain = self._analysis.unconditional
        for fault in chain.from_iterable(self._analysis.faults.values()):
            if fault.stops_a_run and any(fault.subject in frame.skipped for frame in certain):
                yield Obstacle(fault.node, fault.text)
        for each in self._solver.requirements:
            if not each.clause:
                yield Obstacle(each.node, each.text)
        for name, line in self._own.items():
            if line.is_proved and line.is_empty:
                last = [each for each in self._solver.requirements if symbols_in(each.clause) == {name}][-1]
                yield Obstacle(last.node, f"{last.text} That leaves no size for {labels([name])[0]}.")
        for names, limit in self._limits.items():
            if limit.is_empty and len(names) > 1:
                last = limit.requirement
                yield Obstacle(last.node, f"{last.text} That leaves no sizes for {listing(labels(names))}.")

    @cached_property
    def _own(self) -> dict[str, Line]:
        """For each axis, the requirements that concern it alone, where they could be solved."""
        lines = {}
        by_axes: dict[frozenset[str], list[Clause]] = {}
        for each in self._solver.requirements:
            by_axes.setdefault(symbols_in(each.clause), []).append(each.clause)
        for name in self._solver.axes:
            if clauses := by_axes.get(frozenset([name])):
                with suppress(OutOfEffortError):
                    line = self._solver.line(clauses, name)
                    _ = line.is_empty
                    lines[name] = line
        return lines

    @cached_property
    def rows(self) -> list[Row]:
        """One for each dynamic axis, the limited ones first, and one for each combination that is limited."""
        rows = [self._row(limit) for limit in self._limits.values()]
        limited = {name for names in self._limits for name in names}
        rows += [self._relation_row(name) for name in self._solver.relations]
        return rows + [
            Row((name,), "any" if axis.least else "any, also 0")
            for name, axis in self._solver.axes.items()
            if name not in limited and name not in self._solver.relations
        ]

    def _row(self, limit: Limit) -> Row:
        names, pattern = limit.names, limit.pattern
        reason, node = short_reason(self._solver.analysis, limit), limit.requirement.node
        if pattern:
            return Row(names, pattern.short(), reason, node, pattern.others())
        return Row(names, combination_text(limit) if len(names) > 1 else "some sizes", reason, node)

    def _relation_row(self, name: str) -> Row:
        size, requirement, is_least = self._solver.relations[name]
        sizes = f"{'at least' if is_least else '='} {dims.symbol_name(size) or size}".replace(
            dims.ANONYMOUS, ""
        )
        if requirement is None:
            return Row((name,), sizes, "by its name")
        return Row((name,), sizes, need_of(self._solver.analysis, requirement), requirement.node)

    def remarks(self, name: str) -> Iterator[Row]:
        """What else there is to say of an axis: other nodes behind its limit, and narrower limits."""
        limit = self._limits.get((name,))
        for cause in other_causes(self._solver, limit) if limit else ():
            yield self._row(cause)._replace(sizes=f"not {cause.failing[name]}")
        for hazard in self._solver.hazards:
            if hazard.names == (name,):
                yield self._row(hazard)._replace(sizes=hazard_text(hazard))
        if traced := self.traced.get(name):
            yield Row((name,), f"traced for {traced.short()}", "the exporter vouches for no other sizes")

    @cached_property
    def traced(self) -> dict[str, Pattern]:
        """The traced ranges that leave out sizes which run. Like hazards, they are no conditions."""
        found = {}
        for name, traced in traced_ranges(self._analysis.model).items():
            if name in self._solver.axes:
                runs = self.pattern(name)
                if runs.least < traced.least or (runs.greatest or math.inf) > (traced.greatest or math.inf):
                    found[name] = traced._replace(least=max(traced.least, self._solver.axes[name].least))
        return found

    def by_input(self) -> dict[str, list[str]]:
        """The limits in a few words each, under the first input that has the axis."""
        found: dict[str, list[str]] = {}
        for row in self.rows:
            if row.reason:
                port, _ = self._solver.axes[row.names[0]].places[0]
                found.setdefault(port.name, []).append(row.text)
        return found

    @cached_property
    def example(self) -> dict[str, list[int]] | None:
        """Shapes that work, of the inputs that have a rank and no default."""
        if self._example is None:
            return None
        shapes = {port.name: self._analysis.main.info(port.value).shape for port in self._required}
        return {
            name: [
                size if isinstance(size := dims.substitute(dim, self._example), int) else 1 for dim in shape
            ]
            for name, shape in shapes.items()
            if shape is not None
        }

    def _spell(self, name: str) -> str:
        axis = self._solver.axes[name]
        return _axis_of(*(self._places(axis) or axis.places)[0])

    def _conditions(self) -> Iterator[dict[str, str]]:
        """Together they are all the requirements, so they are exact even where the words are not."""
        if self.obstacle:
            yield _condition("no size works", self.obstacle.subject, self.obstacle.reason, "False")
            return
        yield from self._declared_conditions()
        solver, parts = self._solver, dict[tuple[str, ...], list[Requirement]]()
        for each in solver.requirements:
            parts.setdefault(self._topic(each.clause), []).append(each)
        for names, requirements in parts.items():
            python = python_of((each.clause for each in requirements), self._spell)
            row = self._row_for(names, requirements[0])
            if (
                (line := self._own.get(names[0]))
                and len(names) == 1
                and line.is_proved
                and (pattern := line.pattern)
            ):
                if pattern.is_any(solver.axes[names[0]].least):
                    continue
                python = pattern.python(self._spell(names[0]))
                if names not in self._limits or self._limits[names].pattern != pattern:
                    failing = {names[0]: pattern.failing(solver.axes[names[0]].least) or 0}
                    by_clause = {each.clause: each for each in requirements}
                    culprit = by_clause.get(solver.first_failing(by_clause, failing), requirements[0])
                    row = self._row(Limit(names, pattern, culprit, failing))
            text = row.text + (f" work, and also {row.others}" if row.others else "")
            yield _condition(text, row.node or requirements[0].node, row.reason, python)

    def _declared_conditions(self) -> Iterator[dict[str, str]]:
        """A runtime tests the fixed sizes of the inputs, and the analysis rests on their names."""
        fixed = [
            f"{_axis_of(port, at)} == {size}"
            for port in self._required
            for at, size in enumerate(declared_shape(port))
            if isinstance(size, int)
        ]
        if fixed:
            yield _condition(
                "the fixed sizes of the inputs",
                self._analysis.model.graph,
                "they are declared",
                " and ".join(fixed),
            )
        for axis in self._solver.axes.values():
            if len(places := self._places(axis)) > 1:
                text, python = (
                    f"{axis.label}: one size on all inputs",
                    " == ".join(_axis_of(*place) for place in places),
                )
                yield _condition(text, places[0][0], "these axes have one name", python)

    def _places(self, axis: Axis) -> list[tuple[Declaration, int]]:
        """Those on inputs that every run reads. A merged decoder gets a dummy for a cache that it skips."""
        return [place for place in axis.places if place[0].value in self._read and place[0] in self._required]

    @cached_property
    def _required(self) -> dict[Declaration, None]:
        ports = self._analysis.model.graph.inputs
        return dict.fromkeys(port for port in ports if port.value and not port.value.initializer)

    @cached_property
    def _read(self) -> set[Value | None]:
        surely = {frame.graph for frame in self._analysis.unconditional}
        values = (port.value for port in self._required if port.value)
        return {
            value
            for value in values
            if any(node.graph in surely and value in node.inputs for node in value.consumers)
        }

    def _topic(self, clause: Clause) -> tuple[str, ...]:
        """The axes of the condition that a clause belongs to. A relation's are its follower, twice."""
        if len(used := symbols_in(clause)) == 1:
            return tuple(used)
        names = tuple(name for name in self._solver.axes if name in used)
        follower = next((name for name in names if name in self._solver.relations), None)
        if (
            follower
            and substituted(clause, {name: each.size for name, each in self._solver.relations.items()})
            is None
        ):
            return follower, follower
        free = {
            name
            for each in names
            for name in (
                dims.symbols(self._solver.relations[each].size) if each in self._solver.relations else [each]
            )
        }
        group = next((group for group in self._solver.groups if free & set(group)), names)
        return group if len(group) > 1 else names

    @cached_property
    def _shared_limits(self) -> list[tuple[str, ...]]:
        """Those that the condition of a single axis does not state already."""
        stated = {((name,), line.pattern) for name, line in self._own.items()}
        return [names for names, limit in self._limits.items() if (names, limit.pattern) not in stated]

    def _row_for(self, names: tuple[str, ...], first: Requirement) -> Row:
        if len(set(names)) < len(names):
            return self._relation_row(names[0])
        keys = [names] if len(names) == 1 else [key for key in self._shared_limits if set(key) <= set(names)]
        rows = [self._row(self._limits[key]) for key in keys if key in self._limits]
        if len(rows) > 1:
            return rows[-1]._replace(
                names=rows[0].names,
                sizes="; ".join([rows[0].sizes, *(row.text for row in rows[1:])]),
                others="",
            )
        reason = need_of(self._solver.analysis, first)
        sizes = "which sizes work was not worked out" if self._solver.gave_up else "no failing size was found"
        return rows[0] if rows else Row(names, sizes, reason, first.node)

    def pattern(self, name: str) -> Pattern:
        """What works for an axis, given sizes for the others that suit it."""
        least = self._solver.axes[name].least
        own = self._limits.get((name,))
        pattern = (own and own.pattern) or (name in self._own and self._own[name].pattern) or Pattern(least)
        for names, limit in self._limits.items():
            if name in names and limit.greatest is not None:
                room = limit.greatest - sum(
                    self._solver.axes[other].least for other in names if other != name
                )
                pattern = pattern._replace(greatest=min(room, pattern.greatest or room))
        return pattern

    def as_json(self) -> dict[str, Any]:
        return {
            "conditions": list(self._conditions()),
            "complete": bool(self.obstacle) or not self.undecided,
            "axes": [
                {
                    "name": valid_unicode(axis.label),
                    **dict(zip(("min", "max", "step"), self.pattern(name).lattice, strict=True)),
                }
                for name, axis in self._solver.axes.items()
            ],
            "traced": [
                {
                    "name": valid_unicode(self._solver.axes[name].label),
                    "min": each.least,
                    "max": each.greatest,
                }
                for name, each in self.traced.items()
            ],
            "values": [
                {
                    "input": valid_unicode(name),
                    "min": 0,
                    "max": each.rows - 1,
                    "location": valid_unicode(each.node.location),
                }
                for name, each in self.lookups.items()
            ],
            "undecided": [
                {"location": valid_unicode(each.subject.location), "reason": valid_unicode(each.reason)}
                for each in (() if self.obstacle else self.undecided)
            ],
            "example": self.example,
        }


def _axis_of(port: Declaration, at: int) -> str:
    return f"shape[{json.dumps(port.name, ensure_ascii=False)}][{at}]"


def _condition(text: str, subject: Subject, reason: str, python: str) -> dict[str, str]:
    entry = {"text": text, "location": subject.location, "reason": reason, "python": python}
    return {key: valid_unicode(value) for key, value in entry.items()}
