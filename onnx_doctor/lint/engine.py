"""Runs providers over a model."""

from __future__ import annotations

from collections.abc import Iterable

from onnx_doctor.analysis.structure.namesakes import capturing_inputs
from onnx_doctor.lint.builtin import breakdown
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding, distinct, in_file_order
from onnx_doctor.lint.provider import DiagnosticsProvider, Enabled


def lint(
    context: Context, providers: Iterable[DiagnosticsProvider], enabled: Enabled | None = None
) -> list[Finding]:
    """The findings in the order of the file. Without `enabled`, each provider runs its usual rules."""
    # FILE rules come last, since they also say whether the others were cut short.
    ordered = sorted(providers, key=lambda provider: getattr(provider, "family", None) == "FILE")
    found = (finding for provider in ordered for finding in provider._provide_findings(context, enabled))
    return in_file_order(_with_true_safety(distinct(found), context))


def _with_true_safety(findings: list[Finding], context: Context) -> list[Finding]:
    try:
        if not (any(finding.fix_safety == "safe" for finding in findings) and _may_any_edit_matter(context)):
            return findings
    except Exception as error:  # noqa: BLE001 - the findings stand, but no fix is known to be safe
        findings = distinct([*findings, breakdown(error, "Judging the fixes", context)])
    return [finding._replace(is_unsafe=True) for finding in findings]


def _may_any_edit_matter(context: Context) -> bool:
    """Whether the model's result hangs on the way that ONNX Runtime's optimizer takes through it."""
    if capturing_inputs(context.model):
        return True
    if not context.analysis.disagreeing:
        return False
    from onnx_doctor.analysis.inference.declarable import hides_wrong_shape

    return hides_wrong_shape(context.model, context.analysis.disagreeing)
