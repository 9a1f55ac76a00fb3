"""Runs providers over a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from onnx_doctor.lint.builtin import BuiltinProvider
from onnx_doctor.lint.checks import CHECKS, Finding
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule

if TYPE_CHECKING:
    from onnx_doctor.model.index import Model


class Hit(NamedTuple):
    """A built-in rule's finding."""

    rule: Rule
    finding: Finding
    producer: str


def run_checks(
    context: Context, providers: Sequence[BuiltinProvider], enabled: Callable[[Rule], bool]
) -> list[Hit]:
    """The findings of the enabled built-in rules, in the order of the file."""
    hits = {(hit.rule.code, *hit.finding[:2]): hit for hit in _hits(context, providers, enabled)}
    return sorted(hits.values(), key=lambda hit: (hit.finding.target.position, hit.rule.code))


def _hits(
    context: Context, providers: Sequence[BuiltinProvider], enabled: Callable[[Rule], bool]
) -> Iterator[Hit]:
    for provider in providers:
        for rule in filter(enabled, provider.rules):
            provider.load_checks()
            for check in CHECKS.get(rule.name, ()):
                yield from (Hit(rule, finding, type(provider).__name__) for finding in check.run(context))


def lint(
    model: Model,
    providers: Sequence[DiagnosticsProvider],
    options: Options | None = None,
    enabled: Callable[[Rule], bool] = lambda rule: True,
) -> list[DiagnosticsMessage]:
    builtin = [provider for provider in providers if isinstance(provider, BuiltinProvider)]
    options = options or Options()
    for provider in builtin:
        options = provider.configure(options)
    return [
        DiagnosticsMessage(
            target_type=finding.target.target_type,  # type: ignore[arg-type]
            target=model.originals.get(finding.target, finding.target),
            message=finding.message,
            severity=finding.severity or rule.severity,
            producer=producer,
            error_code=rule.code,
            rule=rule,
            suggestion=finding.suggestion or rule.suggestion,
            location=finding.target.location,
        )
        for rule, finding, producer in run_checks(Context(model, options), builtin, enabled)
    ]
