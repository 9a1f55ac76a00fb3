"""What the targets of a check have against a model, and what they let pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.targets.ort_option.target import OnnxRuntime
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.text.wording import listing


def refusals_by_target(context: Context) -> dict[Target, list[Refusal]]:
    return context.shared(_ask)


def _ask(context: Context) -> dict[Target, list[Refusal]]:
    targets = context.options.targets or (OnnxRuntime(),)
    return {target: list(target.refusals(context.analysis)) for target in targets}


def labels(targets: Iterable[Target]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(target.label for target in targets))


def is_tolerated(finding: Finding, context: Context) -> bool:
    """Whether it is a breach of the specification in spite of which every target runs the model."""
    targets, subject = context.options.targets, finding.subject
    if finding.original or not all(target.tolerates(finding.rule.name, subject) for target in targets):
        return False
    return subject not in context.shared(_refused_nodes)


def _refused_nodes(context: Context) -> set[object]:
    every = (refusal for found in refusals_by_target(context).values() for refusal in found)
    return {each.subject for each in every if each.is_fatal and each.subject is not context.model}


def excused(findings: Iterable[Finding], context: Context) -> Iterator[Finding]:
    """Once a target is named, an error means that it cannot run the model. Other breaches become warnings."""
    targets = context.options.targets
    is_asked = any(target.is_named for target in targets)
    for finding in findings:
        if is_asked and finding.level == "error" and is_tolerated(finding, context):
            names = labels(targets)
            remark = (
                f"This breaks the specification, but {listing(names)} tolerate{'s' * (len(names) == 1)} it."
            )
            yield finding._replace(message=f"{finding.message} {remark}", severity="warning", runtimes=names)
        else:
            yield finding
