"""The inputs that only one of two models accepts.

One model's requirements are rewritten for the axes of the other, and the solver looks for sizes that meet
the other's own and not those. So each change comes with sizes that show it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Clause, Requirement, is_known, substituted, symbols_in
from onnx_doctor.analysis.cost.assumed_sizes import input_symbols
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.analysis.sizes.lines import OutOfEffortError
from onnx_doctor.analysis.sizes.predicates import Point
from onnx_doctor.analysis.sizes.reasons import point_text
from onnx_doctor.analysis.sizes.solver import Solver, solve
from onnx_doctor.changes.change import Change, label
from onnx_doctor.changes.counterparts import Counterparts
from onnx_doctor.model.index import Declaration
from onnx_doctor.text.wording import listing, quote

_ANCHORS = (64, 0, 1024)
"""Where the other axes stay while one varies."""
_LONGEST = 1 << 28


class Side(NamedTuple):
    solver: Solver
    contract: Contract


class Witness(NamedTuple):
    """Sizes that one model accepts and the other refuses."""

    axis: str
    size: int
    sizes: str
    requirement: Requirement


def size_changes(old: Analysis, new: Analysis, counterparts: Counterparts) -> Iterator[Change]:
    """Sizes that an input declares as fixed are a matter of the interface."""
    ports = counterparts.matching.ports
    before, after = (Side(solve(analysis), Contract(analysis)) for analysis in (old, new))
    yield from _lookup_changes(old, before.contract, after.contract, ports)
    if before.contract.obstacle:
        return
    doubts = len(before.contract.undecided) - len(after.contract.undecided)
    narrowed = set()
    forth = _translation(after.solver, before.solver, ports)
    for axis, size, sizes, requirement in _witnesses(before.solver, after.solver, forth):
        narrowed.add(axis)
        ranges = _ranges(axis, size, before, after, forth, wider=False)
        text = f"{ranges} It fails with {sizes}, at {label(requirement.node)}."
        doubt = " Whether the old model ran with that could not be decided." * (doubts > 0)
        yield Change("sizes", requirement.node.location, text + doubt, breaking=not doubt)
    yield from _ties(before.solver, after.solver, ports)
    if after.contract.obstacle:
        return
    if doubts < 0:  # a limit may only have gone out of sight
        yield from _new_doubts(before.contract, after.contract, counterparts)
        return
    back = _translation(before.solver, after.solver, ports)
    for axis, size, sizes, _ in _witnesses(after.solver, before.solver, back):
        if (own := dims.symbol_name(forth.get(axis, dims.UNKNOWN))) and own not in narrowed:
            text = f"{_ranges(own, size, before, after, forth, wider=True)} The old model refused {sizes}."
            yield Change("sizes", after.solver.axes[axis].places[0][0].location, text)


def sizes_to_cost(
    old: Analysis, new: Analysis, ports: Mapping[Declaration, Declaration]
) -> tuple[dict[str, int], dict[str, int]]:
    """The same input shapes for both, where one model accepts those that are assumed for the other."""
    was, now = input_symbols(old), input_symbols(new)
    if borrowed := _borrowed(solve(new), solve(old), was, ports):
        return was, now | borrowed
    return was | _borrowed(solve(old), solve(new), now, ports), now


def _borrowed(
    taker: Solver, lender: Solver, sizes: Mapping[str, int], ports: Mapping[Declaration, Declaration]
) -> dict[str, int]:
    there = {name: dims.substitute(size, sizes) for name, size in _translation(taker, lender, ports).items()}
    point = {name: size for name, size in there.items() if isinstance(size, int)}
    return point if taker.takes(point) else {}


def _sizes_there(
    name: str, source: Solver, target: Solver, ports: Mapping[Declaration, Declaration]
) -> Iterator[dims.Dim]:
    """What `target` has in the places of that axis of `source`."""
    for port, at in source.axes[name].places:
        other = ports.get(port)
        shape = target.analysis.main.info(other.value).shape if other else None
        if shape and at < len(shape) == source.analysis.main.info(port.value).rank:
            yield shape[at]


def _translation(
    source: Solver, target: Solver, ports: Mapping[Declaration, Declaration]
) -> dict[str, dims.Dim]:
    return {name: next(_sizes_there(name, source, target, ports), dims.UNKNOWN) for name in source.axes}


def _witnesses(taker: Solver, refuser: Solver, translation: Mapping[str, dims.Dim]) -> Iterator[Witness]:
    """At most one for each axis of `taker`."""
    translated = (
        each._replace(clause=clause)
        for each in refuser.requirements
        if (clause := substituted(each.clause, translation)) and is_known(clause)
    )
    followers = {name: relation.size for name, relation in taker.relations.items()}
    further = {
        clause: each
        for clause, each in taker.reduce(translated, followers).items()
        if clause not in taker.reduced
    }
    if not further:
        return
    anchors = [*filter(None, (taker.example(dict.fromkeys(taker.axes, size)) for size in _ANCHORS))]
    for group in taker.groups:
        for name in group:
            with suppress(OutOfEffortError):
                concerned = [clause for clause in further if name in symbols_in(clause)]
                if point := concerned and _failing_point(taker, taker.over(*group), name, concerned, anchors):
                    clause = taker.first_failing(concerned, point)
                    if name not in (names := _culprits(clause, point, name, taker)):
                        continue
                    yield Witness(name, point[name], point_text(point, names), further[clause])
                    further = {each: rest for each, rest in further.items() if name not in symbols_in(each)}


def _culprits(clause: Clause, point: Point, name: str, taker: Solver) -> list[str]:
    """Its axes, but for those at whose every size it still fails. `name` is the last to be let off."""
    names = [each for each in taker.axes if each in symbols_in(clause)]
    for other in sorted(names, key=name.__eq__):
        rest: dict[str, dims.Dim] = {each: point[each] for each in names if each != other}
        if substituted(clause, rest) == ():
            names.remove(other)
    return names


def _failing_point(
    taker: Solver, own: list[Clause], name: str, clauses: list[Clause], anchors: Sequence[Point]
) -> Point | None:
    for anchor in anchors:
        line = taker.line(own, name, anchor, but=clauses)
        if (found := line.first(range(1, _LONGEST), working=True)) is not None:
            return {**anchor, name: found}
    return None


def _ranges(name: str, size: int, old: Side, new: Side, forth: Mapping[str, dims.Dim], wider: bool) -> str:
    """`name` is an axis of the old model. The patterns are given only if they show `size`."""
    was = old.contract.pattern(name)
    patterns = (new.contract.pattern(own) for own, each in forth.items() if dims.symbol_name(each) == name)
    now = next(patterns, was)
    axis = quote(old.solver.axes[name].label)
    taker, refuser = (now, was) if wider else (was, now)
    if taker.rounded(size) == size and size not in refuser:
        return f"Axis {axis} accepted {was.short()}, and now {now.short()}."
    return f"Axis {axis} {'accepts sizes that it refused' if wider else 'refuses sizes that it accepted'}."


def _new_doubts(old: Contract, new: Contract, counterparts: Counterparts) -> Iterator[Change]:
    known = {counterparts.of(each.subject) for each in old.undecided}
    if doubts := [each for each in new.undecided if each.subject not in known]:
        text = f"It may accept fewer sizes, which could not be decided: {doubts[0].reason}"
        yield Change("sizes", doubts[0].subject.location, text)


def _ties(old: Solver, new: Solver, ports: Mapping[Declaration, Declaration]) -> Iterator[Change]:
    """Axes that had nothing to do with one another, and now have one name."""
    groups = {name: group for group in old.groups for name in group}
    for name, axis in new.axes.items():
        names = (dims.symbol_name(size) for size in _sizes_there(name, new, old, ports))
        apart = {groups[each]: quote(old.axes[each].label) for each in names if each in groups}
        if len(apart) > 1:
            text = (
                f"The axes {listing(apart.values())} could differ, and are now one axis, {quote(axis.label)}."
            )
            yield Change("sizes", axis.places[0][0].location, text, breaking=True)


def _lookup_changes(
    analysis: Analysis, old: Contract, new: Contract, ports: Mapping[Declaration, Declaration]
) -> Iterator[Change]:
    """Inputs such as token ids, whose table has another number of rows."""
    for port in filter(ports.__contains__, analysis.model.graph.inputs):
        was, now = old.lookups.get(port.name), new.lookups.get(ports[port].name)
        if was and now and was.rows != now.rows:
            text = (
                f"Input {quote(port.name)} accepted the values 0..{was.rows - 1}, and now 0..{now.rows - 1}."
            )
            yield Change("sizes", now.node.location, text, breaking=now.rows < was.rows)
