"""The requirements of a whole model, and the places where they are not all known."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Clause, Comparison, Requirement, simplified
from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import inferences
from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.analysis.value_facts import INDEX_TYPES, NOTHING, Info, from_proto
from onnx_doctor.model.index import Declaration, Node, Value
from onnx_doctor.text.wording import quote

_MOST_GUARDS = 8


class Undecided(NamedTuple):
    subject: Node | Declaration
    reason: str


def requirements_of(main: Frame) -> list[Requirement]:
    """Each clause once, in the order of the nodes. One in a branch also holds where that is skipped."""
    found: list[tuple[tuple[object, ...], Requirement]] = []
    seen: set[tuple[Frame, Clause | None]] = set()
    waiting: list[tuple[Frame, Clause | None, tuple[object, ...]]] = [(main, (), ())]
    while waiting:
        frame, skipped, path = waiting.pop()
        if (frame, skipped) in seen:
            continue
        seen.add((frame, skipped))
        for each in (*_as_planned(frame), *(_failures(frame) if skipped != () else ())):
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


def blind_spots(analysis: Analysis) -> Iterator[Undecided]:
    """Where sizes were lost from sight, so that what later nodes require of them is not known."""
    for port in analysis.model.graph.inputs:
        if port.value and port.value.consumers and _is_vague(analysis.main.info(port.value)):
            yield Undecided(port, f"The input {quote(port.name)} declares no shape.")
    for frames in analysis.frames.values():
        for frame in frames:
            if frame in analysis.live:
                yield from _blind_spots_in(frame)


def _blind_spots_in(frame: Frame) -> Iterator[Undecided]:
    for node in frame.graph.order:
        operands = [info for info in frame.operands(node) if info]
        if any(map(_is_vague, operands)):
            continue
        has_bodies = node in frame.inner and node not in frame.skipped
        is_unknown = not has_bodies and not inferences(node.domain, node.op_type)
        sizes = (size for info in operands for size in info.shape or ())
        if node in frame.skipped or (is_unknown and any(map(dims.symbols, sizes))):
            yield Undecided(node, f"What {node.label} requires of sizes is not known.")
        elif vague := next((value for value in node.outputs if value and _is_vague(frame.info(value))), None):
            yield Undecided(
                node, f"The shape of {quote(vague.name)} does not follow from the sizes of the inputs."
            )
    for port in frame.graph.inputs if frame.graph.owner else ():
        if port.value and port.value.consumers and _is_vague(frame.info(port.value)):
            yield Undecided(port, f"The shape of {quote(port.name)} is not known in every iteration.")


def _is_vague(info: Info) -> bool:
    if info.items is not None:
        return any(map(_is_vague, info.items))
    if info.kind in ("sequence", "optional"):
        return _is_vague(info.element or NOTHING)
    return info.kind in ("tensor", "unknown") and (info.shape is None or UNKNOWN in info.shape)


def indexes_by_data(analysis: Analysis, node: Node) -> bool:
    """Whether its indices are constant or come from input values, so that sizes do not matter to them."""
    indices = next((value for value in node.inputs[1:] if analysis.info(value).dtype in INDEX_TYPES), None)
    source = indices and fed_by_inputs(analysis.model).get(indices)
    return source == "values" or (source is None and isinstance(analysis.info(node.inputs[0]).size, int))
