"""Faults in the branches of an If that no run gets past, since the other branch fails too."""

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.inference.evaluator import Evaluation, reading
from onnx_doctor.analysis.inference.frames import Frame, innermost_first
from onnx_doctor.analysis.inference.policy import AS_BOTH
from onnx_doctor.model.index import Node


def in_every_branch(faults: list[Fault], evaluation: Evaluation) -> list[Fault]:
    """The faults, with those made certain that stop a run whichever way it goes."""
    fatal = _fatal(evaluation.main)
    if fatal and (evaluation.used_defaults or evaluation.disagreeing):
        cautious = reading(evaluation.model, AS_BOTH, evaluation.bindings, use_defaults=False)
        fatal &= _fatal(cautious.main)
    return [
        fault._replace(certain=True, message=f"{fault.message} The other branch fails too.")
        if not fault.certain and (fault.kind, fault.subject) in fatal
        else fault
        for fault in faults
    ]


def _fatal(main: Frame) -> set[tuple[FaultKind, object]]:
    """The first fault on each way through the Ifs that always run and fail on all of their ways."""
    stops = stopping_faults(main)[main]
    return {(fault.kind, fault.subject) for fault in stops} if stops[1:] else set()


def stopping_faults(main: Frame) -> dict[Frame, list[Fault]]:
    """For each frame, the first fault on each way through it. None if some way has none."""
    stops: dict[Frame, list[Fault]] = {}
    for frame in innermost_first(main):
        own = [fault for fault in frame.faults if fault.stops_a_run][:1]
        inner = (_inside(node, frames, stops) for node, frames in frame.inner.items())
        stops[frame] = own or next(filter(None, inner), [])
    return stops


def _inside(node: Node, frames: list[Frame], stops: dict[Frame, list[Fault]]) -> list[Fault]:
    """A Loop's body that may not run stops nothing."""
    ways = [
        stops.get(frame, []) for frame in frames if frame.runs or (frame.runs is None and node.is_op("If"))
    ]
    return list({id(fault): fault for way in ways for fault in way}.values()) if all(ways) else []
