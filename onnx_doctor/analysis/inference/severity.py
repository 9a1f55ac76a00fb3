"""Which of the faults that an evaluation met are reported, and how surely.

A fault is an error if the model cannot run because of it, or if `onnx.checker` rejects it. The
second is settled by evaluating again with only what the checker knows, when there is any doubt.
"""

from __future__ import annotations

from collections.abc import Iterator

from onnx_doctor.analysis.axis_conditions import Condition
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.dims import ANONYMOUS, symbol_name
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.frames import Frame, Reach, walk
from onnx_doctor.analysis.inference.policy import AS_CHECKER
from onnx_doctor.model.index import Declaration
from onnx_doctor.text.wording import listing, printable, quote

_FAILS_AT_LOAD = frozenset(
    {
        FaultKind.OPERAND_TYPE_NOT_ALLOWED,
        FaultKind.OPERAND_TYPES_DIFFER,
        FaultKind.DECLARED_TYPE_MISMATCH,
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
        rejected = {fault.target: fault for fault, _ in _gather(checker.main) if _is_error(fault)}
    faults = [settled for fault, runs in met if (settled := _settle(fault, runs, fault.target in rejected))]
    faults = list(_first_per_axis(faults, evaluation))
    if evaluation.used_defaults and any(map(_is_error, faults)):
        overridden = Evaluation(evaluation.model, evaluation.bindings, use_defaults=False)
        remaining = {fault.target for fault, _ in _gather(overridden.main)} | rejected.keys()
        faults = [fault if fault.target in remaining else fault._replace(certain=False) for fault in faults]
    if rejected and not any(map(_is_error, faults)):
        first = next(iter(rejected.values()))
        first = first._replace(
            message=f"{first.message} That is by onnx.checker's inference, which rejects it."
        )
        first = first._replace(inferred=None)  # the checker's view is nothing to write back
        faults = [fault for fault in faults if fault.target is not first.target] + [first]
    return [*faults, *filter(None, [evaluation.limit_fault()])]


def _is_error(fault: Fault) -> bool:
    return fault.certain and fault.kind != FaultKind.BRANCH_RANKS_DIFFER


def _gather(main: Frame) -> Iterator[tuple[Fault, Reach]]:
    """Each fault, with whether its frame runs."""
    for frame, runs, calls in walk(main):
        yield from ((fault._replace(calls=calls), runs) for fault in frame.faults)


def _settle(fault: Fault, runs: Reach, is_rejected: bool) -> Fault | None:
    if fault.kind in _FAILS_AT_LOAD or (fault.certain and is_rejected):
        return fault
    is_frozen_output = fault.kind == FaultKind.FROZEN_DECLARATION and isinstance(fault.target, Declaration)
    if runs == Reach.NEVER or (runs == Reach.SOMETIMES and not fault.certain and not is_frozen_output):
        return None  # the branch's condition may be what guards against it
    if fault.needs_checker or (runs == Reach.SOMETIMES and fault.kind != FaultKind.INVALID_ATTRIBUTE_VALUE):
        return fault._replace(certain=False)
    return fault


def _first_per_axis(faults: list[Fault], evaluation: Evaluation) -> Iterator[Fault]:
    """Once a node has pinned an axis, whatever else clashes with that axis follows from it."""
    axes = evaluation.declarations.axes
    conditions = [fault.condition for fault in faults if fault.condition and not fault.declaration]
    strict = {condition.variable for condition in conditions if not condition.or_one}
    constrained = {name for condition in conditions for name in condition.symbols}
    exact = {name for condition in conditions if not condition.or_multiple for name in condition.symbols}
    reported: set[str] = set()
    for fault in faults:
        if (condition := fault.condition) is None:
            yield fault
        elif fault.declaration:
            if constrained.isdisjoint(condition.symbols):
                yield fault
        elif not condition.symbols <= reported and not (condition.or_multiple and condition.symbols & exact):
            reported |= condition.symbols
            if condition.variable:
                also_one = condition.or_one and condition.variable not in strict
                yield fault._replace(message=f"{_pin_text(condition, axes, also_one)}: {fault.message}")
            elif condition.or_one or any(len(axes.get(name, ())) > 1 for name in condition.symbols):
                names = listing(quote(name.removeprefix(ANONYMOUS)) for name in sorted(condition.symbols))
                yield fault._replace(message=f"{fault.message} That cannot hold if {names} means one size.")
            else:
                yield fault._replace(kind=condition.clash, certain=True, condition=None)


def _pin_text(condition: Condition, axes: dict[str, list[tuple[Declaration, int]]], also_one: bool) -> str:
    def describe(name: str) -> str:
        port, axis = axes[name][0]
        label = "" if name.startswith(ANONYMOUS) else f" ({printable(name)})"
        return f"axis {axis}{label} of input {quote(port.name)}"

    assert condition.variable is not None
    subject = listing(describe(name) for name in sorted(condition.symbols) if name in axes)
    verb = "is" if len(condition.symbols) == 1 else "are"
    size = f"a multiple of {condition.size}" if condition.or_multiple else str(condition.size)
    size += " (or 1, which broadcasts)" if also_one else ""
    if not symbol_name(condition.variable):
        size = f"{printable(str(condition.variable))} = {size}"
    elif not condition.or_multiple:
        size = f"size {size}"
    return f"{subject[:1].upper()}{subject[1:]} {verb} declared dynamic, but only {size} works"
