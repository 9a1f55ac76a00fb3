"""Runs providers over a model."""

from __future__ import annotations

from collections.abc import Iterable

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
    return in_file_order(distinct(found))
