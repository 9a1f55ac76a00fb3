"""The requirements of a whole model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from onnx_doctor.analysis.algebra.clauses import Cause, Clause, Comparison, Requirement, simplified
from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.value_facts import from_proto
from onnx_doctor.model.index import Node, Value

_MOST_GUARDS = 8


def requirements_of(
    main: Frame, own: Callable[[Frame], Iterable[Requirement]] | None = None
) -> list[Requirement]:
    """Each clause once, in the order of the nodes. One in a branch also holds where that is skipped.

    `own` gives other requirements of a frame than those that its nodes state.
    """
    found: list[tuple[tuple[object, ...], Requirement]] = []
    seen: set[tuple[Frame, Clause | None]] = set()
    waiting: list[tuple[Frame, Clause | None, tuple[object, ...]]] = [(main, (), ())]
    while waiting:
        frame, skipped, path = waiting.pop()
        if (frame, skipped) in seen:
            continue
        seen.add((frame, skipped))
        for each in (
            own(frame) if own else (*_as_planned(frame), *(_failures(frame) if skipped != () else ()))
        ):
            found += [((*path, each.node.position), guarded) for guarded in _guarded(each, skipped)]
        for owner, frames in frame.inner.items():
            waiting += [
                (inner, _skipped_when(frame, owner, inner, skipped), (*path, owner.position))
                for inner in frames
                if inner.runs is not False
            ]
    distinct: dict[object, Requirement] = {}
    for _, each in sorted(found, key=lambda pair: pair[0]):
        distinct.setdefault((each.clause or each.node, each.is_necessary or each.cause), each)
    return list(distinct.values())


def _skipped_when(outer: Frame, owner: Node, inner: Frame, skipped: Clause | None) -> Clause | None:
    """The sizes at which `inner` does not run. None if that depends on data."""
    if inner.runs and isinstance(outer.trips.get(owner, 1), int):
        return skipped
    if skipped is None or inner.entered is UNKNOWN or len(skipped) >= _MOST_GUARDS:
        return None
    return (*skipped, Comparison(inner.entered, "==", 0))


def _as_planned(frame: Frame) -> Iterator[Requirement]:
    """Its requirements, less the broadcasts from 1 that its declarations rule out.

    Where an operand is declared like the result, ONNX Runtime hands its buffer on to the next value
    that is declared so, and stops when that does not fit.
    """
    last: dict[bytes | None, int] = {}
    for each in frame.requirements:
        node = each.node
        declared = len(each.clause) > 1 and len(node.outputs) == 1 and _declared_type(node.outputs[0])
        alike = (
            [value for value in node.inputs if value and value.producer and _declared_type(value) == declared]
            if declared
            else []
        )
        if alike and not last:
            last = {
                _declared_type(value): other.index for other in frame.graph.nodes for value in other.outputs
            }
        if declared and alike and last[declared] > node.index:
            stretched = {
                Comparison(size, "==", 1) for value in alike for size in frame.info(value).shape or ()
            }
            each = each._replace(
                clause=(each.clause[0], *(other for other in each.clause[1:] if other not in stretched))
            )
        yield each


def _declared_type(value: Value | None) -> bytes | None:
    """Of an inner value whose every axis has a size or a name."""
    proto = value.declarations[-1].proto if value and value.declarations and not value.is_output else None
    if proto is None or UNKNOWN in (from_proto(proto.type).shape or (UNKNOWN,)):
        return None
    return proto.type.SerializeToString()


def _failures(frame: Frame) -> Iterator[Requirement]:
    """A node that cannot run requires that its branch is not taken."""
    for fault in frame.faults:
        if fault.stops_a_run and fault.subject in frame.skipped:
            yield Requirement((), fault.node, fault.message.removeprefix(f"{fault.node.label} "))


def _guarded(requirement: Requirement, skipped: Clause | None) -> Iterator[Requirement]:
    if skipped is None:
        message = f"{requirement.message} Whether that node runs depends on the values of the inputs."
        is_hazard = requirement.is_necessary or requirement.cause == Cause.COUNT
        if requirement.cause != Cause.MIXES:
            yield requirement._replace(cause=Cause.DOUBT, message=message) if is_hazard else requirement
    elif not skipped:
        yield requirement
    elif (clause := simplified(requirement.clause + skipped)) is not None:
        yield requirement._replace(clause=clause)
