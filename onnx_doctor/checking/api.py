"""The Python entry point."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from onnx_doctor.analysis.algebra.size_sets import Sizes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.checking.checker import names_a_weight_scan
from onnx_doctor.checking.preflight import require_runnable
from onnx_doctor.diagnostics_providers import (
    FileProvider,
    OnnxRuntimeCompatibilityLinter,
    RunProvider,
    builtin_providers,
)
from onnx_doctor.lint.builtin import BuiltinProvider
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.finding import reported
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import RuleRegistry
from onnx_doctor.lint.runtimes import excused
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.running.limits import Inputs, Limits, RunOptions
from onnx_doctor.settings.selection import Selection, Selectors, selector_problem, split_list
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
    select: str | Iterable[str] | None = None,
    extend_select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    run: bool | None = None,
    inputs: Inputs | Sequence[Inputs] = (),
    timeout: float = Limits().seconds,
    max_memory: float | None = None,
) -> list[DiagnosticsMessage]:
    """The findings on a path, a `ModelProto`, an `ir.Model` or an `ONNXProgram`, which is never changed.

    Without providers, the default rules run. The keywords are the options of `check`. A file that is no
    model gives a `FILE` finding. Raises `ValueError` for sizes that the model does not declare, inputs that
    do not fit it, and a rule or a target that is not on record; `RuntimeError` if a run lacks its runtime.
    """
    named, file = parse_targets(targets), os.fspath(model) if isinstance(model, str | os.PathLike) else ""
    selectors = Selectors(select if select is None else _words(select), _words(extend_select), _words(ignore))
    options = RunOptions.of(inputs, Limits(timeout, max_memory or 0))
    given = None if diagnostics_providers is None else list(map(_as_provider, diagnostics_providers))
    if run is None and (options.inputs or any(isinstance(each, RunProvider) for each in given or ())):
        run = True
    families = _asked_families(given or (), ["ORT"] if named else [])
    selection = Selection((selectors,), families).running(run)
    providers = _providers(given, selection, bool(named))
    _validate(selectors, providers)
    try:
        indexed = open_model(model)
    except UnreadableModelError as error:
        return [_unreadable(error, file)]
    if selection.may_run:
        require_runnable(indexed, options)
    bindings = Bindings.for_model(indexed, dims, input_shapes, input_values)
    weights = weights or names_a_weight_scan(selection, providers)
    context = Context(indexed, Options(bindings, weights, named, options if selection.may_run else None))
    if selectors == Selectors():
        found = lint(context, providers)
    else:
        found = [each for each in lint(context, providers, selection.enables) if selection.enables(each.rule)]
    return [
        finding.as_message(indexed.originals, file) for finding in reported(list(excused(found, context)))
    ]


def _words(selectors: str | Iterable[str]) -> tuple[str, ...]:
    return split_list([selectors] if isinstance(selectors, str) else selectors)


def _asked_families(given: Iterable[DiagnosticsProvider], others: Iterable[str]) -> tuple[str, ...]:
    """Passing the provider of a family that is off by default turns it on."""
    builtin = (each for each in given if isinstance(each, BuiltinProvider))
    return (
        *others,
        *(each.family for each in builtin if not any(rule.default_enabled for rule in each.rules)),
    )


def _providers(
    given: list[DiagnosticsProvider] | None, selection: Selection, has_targets: bool
) -> list[DiagnosticsProvider]:
    if given is None:
        return [each for each in builtin_providers() if any(map(selection.enables, each.rules))]
    providers = [each for each in given if selection.may_run or not isinstance(each, RunProvider)]
    providers += [OnnxRuntimeCompatibilityLinter()] if has_targets else []
    return [*providers, *([RunProvider()] if selection.may_run else []), FileProvider()]


def _validate(selectors: Selectors, providers: Sequence[DiagnosticsProvider]) -> None:
    rules = RuleRegistry()
    for rule in (rule for each in providers for rule in each.rules):
        if rule.code not in rules and rule.name not in rules:
            rules.register(rule)
    is_open = not all(each.rules for each in providers)
    for selector in (*selectors.wanted, *selectors.ignore):
        if problem := selector_problem(selector, rules, open_ended=is_open):
            raise ValueError(problem)


def _as_provider(given: Any) -> DiagnosticsProvider:
    """Any object with a `diagnose` method will do."""
    if isinstance(given, type) or not hasattr(given, "diagnose"):
        raise TypeError(f"Expected an instance of a DiagnosticsProvider, not {given!r}.")
    if DiagnosticsProvider in type(given).__mro__:
        return cast(DiagnosticsProvider, given)
    members = {"diagnose": staticmethod(given.diagnose), "rules": getattr(given, "rules", ())}
    return cast(DiagnosticsProvider, type(type(given).__name__, (DiagnosticsProvider,), members)())


def _unreadable(error: UnreadableModelError, file: str) -> DiagnosticsMessage:
    plain = Diagnostic.about_file(file, error.cause, error.message)
    rule = plain.rule
    message = DiagnosticsMessage(
        "model",
        None,
        plain.message,
        rule.severity,
        FileProvider.__name__,
        rule.code,
        rule,
        rule.suggestion,
        "model",
    )
    message._reported = plain
    return message
