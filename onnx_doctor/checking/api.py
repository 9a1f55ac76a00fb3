"""The Python entry point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from onnx_doctor.analysis.algebra.size_sets import Sizes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.diagnostics_providers import FileProvider, OnnxRuntimeCompatibilityLinter, default_providers
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import builtin_rules
from onnx_doctor.lint.runtimes import excused
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.storage.reader import ModelSource, open_model
from onnx_doctor.targets.names import parse_targets


def diagnose(
    model: ModelSource,
    diagnostics_providers: Iterable[DiagnosticsProvider] | None = None,
    *,
    dims: Mapping[str, Sizes] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float] | None = None,
    weights: bool = False,
    targets: Iterable[str] = (),
) -> list[DiagnosticsMessage]:
    """The findings on a path, a `ModelProto` or an `ir.Model`, which is never changed.

    Without providers, the default rules run. The keywords are the options of `check`. A file that is no
    model gives a `FILE` finding. Raises `ValueError` for sizes that the model does not declare, and
    for a target that is not on record.
    """
    named = parse_targets(targets)
    try:
        indexed = open_model(model)
    except UnreadableModelError as error:
        return [_unreadable(error)]
    given = default_providers() if diagnostics_providers is None else diagnostics_providers
    providers = [*map(_as_provider, given), FileProvider()]
    if named:
        providers.append(OnnxRuntimeCompatibilityLinter())
    bindings = Bindings.for_model(indexed, dims, input_shapes, input_values)
    context = Context(indexed, Options(bindings, weights, named))
    return [finding.as_message(indexed.originals) for finding in excused(lint(context, providers), context)]


def _as_provider(given: Any) -> DiagnosticsProvider:
    """Any object with a `diagnose` method will do."""
    if isinstance(given, type) or not hasattr(given, "diagnose"):
        raise TypeError(f"Expected an instance of a DiagnosticsProvider, not {given!r}.")
    if DiagnosticsProvider in type(given).__mro__:
        return cast(DiagnosticsProvider, given)
    members = {"diagnose": staticmethod(given.diagnose), "rules": getattr(given, "rules", ())}
    return cast(DiagnosticsProvider, type(type(given).__name__, (DiagnosticsProvider,), members)())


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
