"""Which of the faults that an evaluation met are reported, and how surely.

A fault is an error if the model cannot run because of it, or if `onnx.checker` rejects it. The
second is settled by evaluating again with only what the checker knows, when there is any doubt.
"""

from __future__ import annotations

from collections.abc import Iterator

from onnx_doctor.analysis.algebra.clauses import symbols_in
from onnx_doctor.analysis.algebra.dims import ANONYMOUS
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.inference.branches import in_every_branch
from onnx_doctor.analysis.inference.evaluator import Evaluation, reading
from onnx_doctor.analysis.inference.frames import Reach, walk
from onnx_doctor.analysis.inference.node import infer
from onnx_doctor.analysis.inference.policy import AS_BOTH, AS_CHECKER, AS_LOADER
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.usage import downstream
from onnx_doctor.analysis.value_facts import NOTHING, Info, of_tensor
from onnx_doctor.model.index import Declaration, Node, Subject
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

_PREPARING = ("MatMulNBits", "Resize")
"""Their kernels check constant operands while the model loads."""
_FOUND_IN_A_RUN = (
    FaultKind.CONFLICTING_ARGUMENTS,
    FaultKind.DIMENSION_MISMATCH,
    FaultKind.INDEX_OUT_OF_RANGE,
)

_Rejections = dict[Subject, Fault]
"""The errors of `onnx.checker`."""


def judge(evaluation: Evaluation) -> list[Fault]:
    met = list(evaluation.faults())
    in_doubt = any(fault.needs_checker or (runs != Reach.ALWAYS and fault.is_error) for fault, runs in met)
    may_be_rejected = in_doubt or evaluation.disputed or evaluation.declarations.says_more
    rejected = _rejections(evaluation) if may_be_rejected else {}
    unloadable = _unloadable(met, evaluation) if in_doubt else set()
    faults = [
        settled
        for fault, runs in met
        if (settled := _settle(fault, runs, fault.subject in rejected or fault.subject in unloadable))
    ]
    faults = _without_consequences(list(_first_per_axis(faults, evaluation)), evaluation)
    faults = in_every_branch(faults, evaluation) if in_doubt else faults
    faults = _whatever_callers_override(faults, rejected, evaluation)
    faults = _in_both_readings(faults, rejected, evaluation)
    faults = _with_rejection(faults, rejected, evaluation)
    return [*faults, *filter(None, [evaluation.limit_fault()])]


def _rejections(evaluation: Evaluation) -> _Rejections:
    checker = reading(evaluation.model, AS_CHECKER)
    return {fault.subject: fault for fault, _ in checker.faults() if fault.is_error}


def _unloadable(met: list[tuple[Fault, Reach]], evaluation: Evaluation) -> set[Subject]:
    """The nodes in branches whose faults keep ONNX Runtime from loading the model.

    It infers all branches, and sets up a kernel for each node in those that may be taken.
    """
    guarded = [(fault.node, runs) for fault, runs in met if runs != Reach.ALWAYS and fault.stops_a_run]
    if not guarded:
        return set()
    loading = reading(evaluation.model, AS_LOADER, use_defaults=False)
    refused = {fault.subject for fault, _ in loading.faults() if fault.kind == FaultKind.INFERENCE_FAILURE}
    return {
        node
        for node, runs in guarded
        if node in refused or (runs == Reach.SOMETIMES and _cannot_be_set_up(node))
    }


def _cannot_be_set_up(node: Node) -> bool:
    """Whether it fails with any operands, by its attributes and the constants that its kernel prepares."""
    if node.subgraphs or node.function or any(each.reference for each in node.attributes.values()):
        return False
    inputs: list[Info | None] = [NOTHING if name else None for name in node.proto.input]
    for at, value in enumerate(node.inputs if node.op_type in _PREPARING else ()):
        if value and value.constant and not value.is_overridable:
            inputs[at] = of_tensor(value.constant)
    op = Op(node, signature_of(node), inputs, node.attributes)
    infer(op)
    return any(fault.certain and fault.kind not in _FOUND_IN_A_RUN for fault in op.faults)


def _subjects(evaluation: Evaluation) -> set[Subject]:
    return {fault.subject for fault, _ in evaluation.faults()}


def _certain_only_at(subjects: set[Subject], faults: list[Fault]) -> list[Fault]:
    return [fault if fault.subject in subjects else fault._replace(certain=False) for fault in faults]


def _without_consequences(faults: list[Fault], evaluation: Evaluation) -> list[Fault]:
    """Of the faults that only the given sizes bring, the first at which a run stops."""
    stopping = [fault for fault in faults if fault.stops_a_run]
    if not (evaluation.bindings.narrows and stopping and faults[1:]):
        return faults
    at_any_size = _subjects(reading(evaluation.model))
    origin = next((fault for fault in stopping if fault.subject not in at_any_size), None)
    return [fault for fault in faults if origin in (None, fault) or fault.subject in at_any_size]


def _whatever_callers_override(
    faults: list[Fault], rejected: _Rejections, evaluation: Evaluation
) -> list[Fault]:
    """A fault that hangs on the default of an input is no error."""
    if not (evaluation.used_defaults and any(fault.is_error for fault in faults)):
        return faults
    overridden = reading(evaluation.model, bindings=evaluation.bindings, use_defaults=False)
    return _certain_only_at(_subjects(overridden) | rejected.keys(), faults)


def _in_both_readings(faults: list[Fault], rejected: _Rejections, evaluation: Evaluation) -> list[Fault]:
    """After a node that onnx and the runtime infer differently, one reading alone makes no error.

    A node that onnx's inference refuses is the exception, since the runtime then does not load.
    """
    if not evaluation.disagreeing:
        return faults
    both = reading(evaluation.model, AS_BOTH, evaluation.bindings)
    return _certain_only_at(_subjects(both) | rejected.keys(), faults)


def _with_rejection(faults: list[Fault], rejected: _Rejections, evaluation: Evaluation) -> list[Fault]:
    """A model that the checker rejects gets an error, unless it only declares the runtime's shapes."""
    if not rejected or any(fault.is_error for fault in faults):
        return faults
    disputed = downstream(value for node in evaluation.disagreeing for value in node.outputs)
    excused = {entry for value in disputed for entry in value.declarations}
    first = next((fault for fault in rejected.values() if fault.declaration not in excused), None)
    if first is None:
        return faults
    message = f"{first.message} That is by onnx.checker's inference, which rejects it."
    first = first._replace(message=message, inferred=None)  # the checker's view is nothing to write back
    return [fault for fault in faults if fault.subject is not first.subject] + [first]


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
