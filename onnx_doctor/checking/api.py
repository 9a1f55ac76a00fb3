"""The Python entry point."""

from __future__ import annotations

from collections.abc import Iterable

from onnx_doctor.diagnostics_providers import FileProvider, builtin_providers
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import builtin_rules
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.storage.reader import ModelSource, open_model


def diagnose(
    model: ModelSource, diagnostics_providers: Iterable[DiagnosticsProvider] | None = None
) -> list[DiagnosticsMessage]:
    """The findings on a path, a `ModelProto` or an `ir.Model`, which is never changed.

    Without providers, the default rules run. A file that is no model gives a `FILE` finding.
    """
    try:
        indexed = open_model(model)
    except UnreadableModelError as error:
        return [_unreadable(error)]
    if diagnostics_providers is None:
        return lint(indexed, builtin_providers(), enabled=lambda rule: rule.default_enabled)
    providers = list(diagnostics_providers)
    for provider in providers:
        if isinstance(provider, type) or not hasattr(provider, "diagnose"):
            raise TypeError(f"Expected an instance of a DiagnosticsProvider, not {provider!r}.")
    return lint(indexed, [*providers, FileProvider()])


def _unreadable(error: UnreadableModelError) -> DiagnosticsMessage:
    rule = builtin_rules()[error.cause]
    return DiagnosticsMessage(
        "model",
        None,
        error.message,
        rule.severity,
        FileProvider.__name__,
        rule.code,
        rule,
        rule.suggestion,
        "model",
    )
