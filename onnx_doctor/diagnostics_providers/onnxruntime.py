"""The refusals of each target, worded as findings."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from onnx_doctor.analysis.structure.versions import needed_ir_version
from onnx_doctor.editing.opsets import ir_version_fix
from onnx_doctor.lint.checks import Subjects, check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model, Node
from onnx_doctor.targets.onnxruntime.target import OnnxRuntime
from onnx_doctor.targets.target import Refusal, Target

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
)


def _targets(context: Context) -> tuple[Target, ...]:
    return context.options.targets or (OnnxRuntime(),)


def _refusals_by_target(context: Context) -> dict[Target, list[Refusal]]:
    return {target: list(target.refusals(context.analysis)) for target in _targets(context)}


def _refusals(rule_name: str) -> Subjects[Refusal]:
    return lambda context: (
        refusal
        for refusal in chain.from_iterable(context.shared(_refusals_by_target).values())
        if refusal.rule == rule_name
    )


def _finding(refusal: Refusal) -> Finding:
    subject = refusal.subject
    assert subject is not None
    return Finding(
        subject,
        f"{subject.label} {refusal.text}" if isinstance(subject, Node) else refusal.text,
        refusal.suggestion,
        severity=None if refusal.is_fatal else "warning",
        is_echo=refusal.is_echo,
    )


for _rule_name in _PLAIN_RULES:
    check(_rule_name, on=_refusals(_rule_name))(lambda refusal: [_finding(refusal)])


@check("runtime-ir-version-unsupported", on=_refusals("runtime-ir-version-unsupported"))
def ir_version_unsupported(refusal: Refusal, context: Context) -> Iterator[Finding]:
    finding = _finding(refusal)
    needed = needed_ir_version(context.model, annotations=False)
    if refusal.at_most and needed and needed <= refusal.at_most:
        advice = f"Upgrade the runtime, or set `ir_version` to {needed}, which is all that the model needs."
        finding = finding._replace(suggestion=advice, fix=ir_version_fix(context.model, annotations=False))
    yield finding


@check("runtime-schema-violation", on=whole_model)
def contrib_operand_faults(_: Model, context: Context) -> Iterator[Finding]:
    """The analysis knows the shapes that `com.microsoft` operators need. A refusal of the node says more."""
    refused = [{each.subject for each in found} for found in context.shared(_refusals_by_target).values()]
    for fault in chain.from_iterable(context.analysis.faults.values()):
        node = fault.target
        is_contrib = isinstance(node, Node) and node.domain == "com.microsoft"
        if fault.certain and is_contrib and any(node not in subjects for subjects in refused):
            yield Finding(node, fault.text, fault.suggestion, is_echo=True)
