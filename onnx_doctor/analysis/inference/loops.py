"""Loop, whose carried values may change their shapes from one iteration to the next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.inference.bodies import Bodies, body_of, carry, single, stack
from onnx_doctor.analysis.inference.counters import Counters
from onnx_doctor.analysis.inference.frames import Frame, walk
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import NOTHING, Info, Reach, either, shapes_clash, tensor, types_clash
from onnx_doctor.text.wording import counted, quote

_WIDENINGS = 3


def loop(op: Op, bodies: Bodies) -> list[Info]:
    initial = [op.input(position).without_data() for position in range(2, len(op.inputs))]
    if len(op.node.outputs) < len(initial):
        message = (
            f"carries {counted(len(initial), 'value')} but has {counted(len(op.node.outputs), 'output')}."
        )
        op.fail(FaultKind.BODY_SIGNATURE_MISMATCH, message)
    graph = body_of(op, "body", len(initial) + 2, len(op.node.outputs) + 1)
    declared = [bodies.declared(port) for port in graph.inputs]
    counter, condition = (
        tensor(declared[0].shape, TensorProto.INT64),
        tensor(declared[1].shape, TensorProto.BOOL),
    )
    trips: Dim = UNKNOWN
    if not bodies.follows_values:
        carried = [info.without_shape() for info in initial]
        body = bodies.run_subgraph(graph, [counter, op.input(1).without_data(), *carried])
    else:
        if condition.size == 1:
            condition = condition._replace(data=(True,))  # or the body would not be running
        body, carried, trips = _iterate(
            op, partial(bodies.run_subgraph, graph), Counters(op, graph, counter, condition), initial
        )
        _check_controls(op, body, declared[1])
        _check_declared(op, declared[2:], initial, body)
        trips = UNKNOWN if any(fault.certain for fault in op.faults) else trips
        if len(op.node.outputs) > len(initial) and trips is not UNKNOWN and trips != 0:
            op.require(
                "has no shape to give to what it stacks if it makes no trip.",
                Comparison(1, "<=", trips),
                cause=Cause.DOUBT,
            )
    bodies.frame.inner[op.node], bodies.frame.trips[op.node], body.runs = [body], trips, trips != 0
    body.entered = trips
    results = body.outputs[1:]
    finals = [carry(op, index, *pair) for index, pair in enumerate(zip(carried, results, strict=False), 2)]
    stacked = [stack(op, info, 0, trips) for info in results[len(carried) :]]
    # Without an iteration, a runtime has no shape to give to what it stacks.
    return finals + [info.without_shape() if trips == 0 else info for info in stacked]


def _iterate(
    op: Op, run: Callable[[list[Info]], Frame], counters: Counters, initial: list[Info]
) -> tuple[Frame, list[Info], Dim]:
    """The body and the carried values as they are in every trip, and the number of trips."""

    def over(trips: Dim, reach: Reach) -> tuple[Frame, list[Info]]:
        return _fixed_point(lambda carried: run(counters.over(trips, reach, carried)), initial)

    most = op.scalar(0)
    body, carried = over(most, "always")
    if (trips := _trip_count(op, body)) is not UNKNOWN:
        return body, carried, trips
    trips = counters.trips(run(counters.in_any_trip(carried)).outputs[0], _starts(op))
    if trips != most:
        body, carried = over(most, "at most") if trips is UNKNOWN else over(trips, "always")
    return body, carried, trips


def _fixed_point(run: Callable[[list[Info]], Frame], carried: list[Info]) -> tuple[Frame, list[Info]]:
    """Forget what an iteration changes, until what is left holds in all of them."""
    body = first = run(carried)
    for attempt in range(_WIDENINGS):
        widened = [
            before if types_clash(before, after) else either(before, after.without_data())
            for before, after in zip(carried, body.outputs[1:], strict=False)
        ]
        if widened == carried:
            break
        carried = widened if attempt < _WIDENINGS - 1 else [info.without_shape() for info in widened]
        body = run(carried)
    if body is not first:
        _add_faults(body, first)
        # The first iteration's indices are those of all iterations.
        body.requirements += [each for each in first.requirements if each.cause == Cause.SHAPE]
    return body, carried


def _add_faults(body: Frame, first: Frame) -> None:
    """The first iteration runs too, and its sizes may show a fault that the vaguer ones hide."""

    def is_entered(frame: Frame) -> bool:
        return frame.runs is not False and frame.graph.owner is not None

    vague = {visit.frame.graph: visit.frame for visit in walk(body, is_entered)}
    for exact, _, _ in walk(first, is_entered):
        if frame := vague.get(exact.graph):
            blamed = {fault.subject for fault in frame.faults}
            frame.faults += [
                fault
                for fault in exact.faults
                if fault.subject not in blamed and not fault.needs_checker and not fault.declaration
            ]


def _check_controls(op: Op, body: Frame, declared_condition: Info) -> None:
    single(op, 0, "trip count")
    single(op, 1, "condition")
    port, goes_on = body.graph.inputs[1], body.outputs[0]
    if not op.has(1) and port.value and port.value.consumers and declared_condition == NOTHING:
        op.report(
            FaultKind.BODY_SIGNATURE_MISMATCH,
            f"has no condition, so its body must give {quote(port.name)} a type.",
        )
    if types_clash(goes_on, tensor(None, TensorProto.BOOL)):
        op.report(
            FaultKind.BODY_TYPE_MISMATCH, f"needs a bool as its body's first output, not {goes_on.type_text}."
        )
    elif isinstance(goes_on.size, int) and goes_on.size != 1:
        op.report(
            FaultKind.ELEMENT_COUNT_MISMATCH,
            f"needs one element as its body's condition, not {goes_on}.",
            certain=False,
        )
    elif not op.has(0) and _starts(op) is True and goes_on.data == (True,):
        op.report(
            FaultKind.CONFLICTING_ARGUMENTS,
            "has no trip count, and its condition never turns false.",
            certain=False,
        )


def _check_declared(op: Op, declared: Sequence[Info], initial: Sequence[Info], body: Frame) -> None:
    """Neither onnx nor a runtime compares these, but both build on the declaration."""
    for position, (said, *passed) in enumerate(zip(declared, initial, body.outputs[1:], strict=False), 2):
        if real := next((info for info in passed if shapes_clash(said, info)), None):
            name = quote(body.graph.inputs[position].name)
            op.report(
                FaultKind.DIMENSION_MISMATCH,
                f"passes {real} as {name}, which its body declares as {said}.",
                certain=False,
            )


def _starts(op: Op) -> Dim:
    return op.scalar(1) if op.has(1) else True


def _trip_count(op: Op, body: Frame) -> Dim:
    starts = _starts(op)
    if isinstance(starts, Expr):
        return UNKNOWN
    if not starts:
        return 0
    return dims.maximum(op.scalar(0), 0) if body.outputs[0].data == (True,) else UNKNOWN
