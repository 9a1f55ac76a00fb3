"""Which of the faults that an evaluation met are reported, and how surely.

A fault is an error if the model cannot run because of it, or if `onnx.checker` rejects it. The
second is settled by evaluating again with only what the checker knows, when there is any doubt.
"""

from __future__ import annotations

from collections.abc import Iterator

from onnx_doctor.analysis.algebra.clauses import symbols_in
from onnx_doctor.analysis.algebra.dims import ANONYMOUS
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.inference.branches import in_every_branch
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.frames import Frame, Reach, walk
from onnx_doctor.analysis.inference.policy import AS_BOTH, AS_CHECKER
from onnx_doctor.analysis.structure.usage import downstream
from onnx_doctor.model.index import Declaration
from onnx_doctor.text.wording import listing, quote

FAILS_AT_LOAD = frozenset(
    {
        FaultKind.OPERAND_TYPE_NOT_ALLOWED,
        FaultKind.OPERAND_TYPES_DIFFER,
        FaultKind.DECLARED_TYPE_MISMATCH,
        FaultKind.HALF_CONVERTED_CAST,
        FaultKind.BODY_TYPE_MISMATCH,
        FaultKind.BODY_SIGNATURE_MISMATCH,
        FaultKind.OMITTED_ARGUMENT,
    }
)
"""These stop a runtime even in a branch that is never taken."""


def judge(evaluation: Evaluation) -> list[Fault]:
    met = list(_gather(evaluation.main))
    in_doubt = any(fault.needs_checker or (runs != Reach.ALWAYS and _is_error(fault)) for fault, runs in met)
    rejected: dict[object, Fault] = {}
    if in_doubt or evaluation.disputed or evaluation.declarations.says_more:
        checker = Evaluation(evaluation.model, Bindings(), policy=AS_CHECKER)
        rejected = {fault.subject: fault for fault, _ in _gather(checker.main) if _is_error(fault)}
    faults = [settled for fault, runs in met if (settled := _settle(fault, runs, fault.subject in rejected))]
    faults = list(_first_per_axis(faults, evaluation))
    if evaluation.bindings.narrows and len(faults) > 1 and any(map(_stops_a_node, faults)):
        faults = _without_consequences(faults, evaluation)
    if in_doubt:
        faults = in_every_branch(faults, evaluation)
    if evaluation.used_defaults and any(map(_is_error, faults)):
        overridden = Evaluation(evaluation.model, evaluation.bindings, use_defaults=False)
        remaining = {fault.subject for fault, _ in _gather(overridden.main)} | rejected.keys()
        faults = [fault if fault.subject in remaining else fault._replace(certain=False) for fault in faults]
    if evaluation.disagreeing:
        faults, rejected = _in_both_readings(faults, rejected, evaluation)
    if rejected and not any(map(_is_error, faults)):
        first = next(iter(rejected.values()))
        first = first._replace(
            message=f"{first.message} That is by onnx.checker's inference, which rejects it."
        )
        first = first._replace(inferred=None)  # the checker's view is nothing to write back
        faults = [fault for fault in faults if fault.subject is not first.subject] + [first]
    return [*faults, *filter(None, [evaluation.limit_fault()])]


def _is_error(fault: Fault) -> bool:
    return fault.certain and fault.kind != FaultKind.BRANCH_RANKS_DIFFER


def _stops_a_node(fault: Fault) -> bool:
    return _is_error(fault) and not fault.declaration and fault.kind not in FAILS_AT_LOAD


def _without_consequences(faults: list[Fault], evaluation: Evaluation) -> list[Fault]:
    """Of the faults that only the given sizes bring, the first at which a run stops."""
    at_any_size = {fault.subject for fault, _ in _gather(Evaluation(evaluation.model, Bindings()).main)}
    origin = next(
        (fault for fault in faults if _stops_a_node(fault) and fault.subject not in at_any_size), None
    )
    return [fault for fault in faults if origin in (None, fault) or fault.subject in at_any_size]


def _in_both_readings(
    faults: list[Fault], rejected: dict[object, Fault], evaluation: Evaluation
) -> tuple[list[Fault], dict[object, Fault]]:
    """After a node that onnx and the runtime infer differently, one reading alone makes no error.

    A node that onnx's inference refuses is the exception, since the runtime then does not load.
    """
    both = Evaluation(evaluation.model, evaluation.bindings, policy=AS_BOTH)
    agreed = {fault.subject for fault, _ in _gather(both.main)} | rejected.keys()
    disputed = downstream(value for node in evaluation.disagreeing for value in node.outputs)
    excused = {entry for value in disputed for entry in value.declarations}
    return (
        [fault if fault.subject in agreed else fault._replace(certain=False) for fault in faults],
        {target: fault for target, fault in rejected.items() if fault.declaration not in excused},
    )


def _gather(main: Frame) -> Iterator[tuple[Fault, Reach]]:
    """Each fault, with whether its frame runs."""
    for frame, runs, calls in walk(main):
        yield from ((fault._replace(calls=calls), runs) for fault in frame.faults)


def _settle(fault: Fault, runs: Reach, is_rejected: bool) -> Fault | None:
    if fault.kind in FAILS_AT_LOAD or (fault.certain and is_rejected):
        return fault
    is_frozen_output = fault.kind == FaultKind.FROZEN_DECLARATION and isinstance(fault.subject, Declaration)
    if runs == Reach.NEVER or (runs == Reach.SOMETIMES and not fault.certain and not is_frozen_output):
        return None  # the branch's condition may be what guards against it
    if fault.needs_checker or (runs == Reach.SOMETIMES and fault.kind != FaultKind.INVALID_ATTRIBUTE_VALUE):
        return fault._replace(certain=False)
    return fault


def _first_per_axis(faults: list[Fault], evaluation: Evaluation) -> Iterator[Fault]:
    """Once a node has pinned an axis, whatever else clashes with that axis follows from it."""
    if not any(fault.condition for fault in faults):
        yield from faults
        return
    axes = evaluation.declarations.axes
    frames = [visit.frame for visit in walk(evaluation.main, lambda frame: frame.runs)]
    pins = [each for frame in frames for each in frame.requirements if each.pins]
    pinned = {name for pin in pins for name in symbols_in(pin.clause)}
    conflicts = [fault.condition for fault in faults if fault.condition and not fault.declaration]
    constrained = pinned.union(*(condition.symbols for condition in conflicts))
    reported: set[str] = set()
    for fault in faults:
        if (condition := fault.condition) is None:
            yield fault
        elif fault.declaration:
            if constrained.isdisjoint(condition.symbols):
                yield fault
        elif not condition.symbols <= reported:
            reported |= condition.symbols
            if condition.or_one or any(
                len(axes[name].places) > 1 for name in condition.symbols & axes.keys()
            ):
                names = listing(quote(name.removeprefix(ANONYMOUS)) for name in sorted(condition.symbols))
                yield fault._replace(message=f"{fault.message} That cannot hold if {names} means one size.")
            else:
                yield fault._replace(kind=condition.clash, certain=True, condition=None)
