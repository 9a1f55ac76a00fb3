"""The Python entry point."""

from __future__ import annotations

from collections.abc import Iterable

from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.model.reader import ModelSource, open_model


def diagnose(
    model: ModelSource, diagnostics_providers: Iterable[DiagnosticsProvider] | None = None
) -> list[DiagnosticsMessage]:
    """The findings on a path, a `ModelProto` or an `ir.Model`, which is never changed."""
    if diagnostics_providers is None:
        return lint(open_model(model), builtin_providers(), enabled=lambda rule: rule.default_enabled)
    return lint(open_model(model), list(diagnostics_providers))
