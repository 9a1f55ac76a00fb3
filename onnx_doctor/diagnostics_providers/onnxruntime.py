"""The refusals of each target, worded as findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from onnx_doctor.analysis.structure.versions import needed_ir_version
from onnx_doctor.editing.opsets.imports import ir_version_fix
from onnx_doctor.lint.checks import Subjects, check
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.runtimes import labels, refusals_by_target
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.text.wording import listing

_PLAIN_RULES = (
    "operator-unsupported",
    "operator-version-unsupported",
    "node-type-inconsistent",
    "type-unsupported",
    "typestr-not-in-schema",
    "runtime-opset-unsupported",
    "runtime-opset-too-old",
    "custom-operator-needs-library",
    "runtime-schema-violation",
    "kernel-limit",
    "loop-input-missing-shape",
    "external-shape-operand",
    "locale-required",
    "cpu-fallback",
    "interface-type-unsupported",
    "model-too-large",
    "unknown-rank",
    "operand-not-constant",
    "runtime-name-clash",
    "runtime-structure-refused",
    "result-differs",
)
_WITH_MANY_CAUSES = ("kernel-limit", "result-differs")


class Shared(NamedTuple):
    """One fault, in the words of the first target that has it, or of the one that takes least."""

    refusal: Refusal
    targets: tuple[Target, ...]
    """The one whose words these are comes first."""


def _shared_refusals(context: Context) -> list[Shared]:
    faults: dict[object, dict[Target, Refusal]] = {}
    for target, refusals in refusals_by_target(context).items():
        seen: Counter[object] = Counter()
        for refusal in refusals:
            # Other rules have one cause for a subject, whatever the words.
            cause = refusal.text.replace(str(target), "") if refusal.rule in _WITH_MANY_CAUSES else ""
            key = refusal.rule, refusal.subject, refusal.is_fatal, refusal.nodes, refusal.partitions, cause
            seen[key] += 1
            faults.setdefault((key, seen[key]), {})[target] = refusal
    return [_shared(each) for each in faults.values()]


def _shared(refusals: dict[Target, Refusal]) -> Shared:
    targets = sorted(refusals, key=lambda target: (not target.is_tested, refusals[target].at_most or 0))
    return Shared(refusals[targets[0]], tuple(targets))


def _refusals(rule_name: str) -> Subjects[Shared]:
    return lambda context: (
        each for each in context.shared(_shared_refusals) if each.refusal.rule == rule_name
    )


def _finding(shared: Shared) -> Finding:
    refusal, names = shared.refusal, labels(shared.targets)
    assert refusal.subject is not None
    message = refusal.sentence
    if any(target.is_named for target in shared.targets):
        untested = labels(target for target in shared.targets if not target.is_tested)
        others = [name + " (not tested)" * (name in untested) for name in names[1:]]
        message += f" Target: {names[0]}{f', and likewise {listing(others)}' * bool(others)}."
    return Finding(
        refusal.subject,
        message,
        refusal.suggestion,
        severity=None if refusal.is_fatal else "warning",
        is_echo=refusal.is_echo,
        runtimes=names,
        cost=refusal.moved if refusal.rule == "cpu-fallback" else None,
    )


for _rule_name in _PLAIN_RULES:
    check(_rule_name, on=_refusals(_rule_name))(lambda shared: [_finding(shared)])


@check("runtime-ir-version-unsupported", on=_refusals("runtime-ir-version-unsupported"))
def ir_version_unsupported(shared: Shared, context: Context) -> Iterator[Finding]:
    finding, at_most = _finding(shared), shared.refusal.at_most
    needed = needed_ir_version(context.model, annotations=False)
    if at_most and needed and needed <= at_most:
        advice = f"Upgrade the runtime, or set `ir_version` to {needed}, which is all that the model needs."
        finding = finding._replace(suggestion=advice, fix=ir_version_fix(context.model, annotations=False))
    yield finding
