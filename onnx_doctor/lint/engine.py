"""Runs providers over a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from onnx_doctor.lint.builtin import BuiltinProvider
from onnx_doctor.lint.checks import CHECKS
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.finding import Hit, file_hit, in_file_order
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.text.crashes import describe_crash

if TYPE_CHECKING:
    from onnx_doctor.model.index import Model


def run_checks(
    context: Context, providers: Sequence[BuiltinProvider], enabled: Callable[[Rule], bool]
) -> list[Hit]:
    """The findings of the enabled built-in rules, in the order of the file."""
    hits = {(hit.rule.code, *hit.finding[:2]): hit for hit in _hits(context, providers, enabled)}
    return in_file_order(_without_echoes(list(hits.values())))


def _hits(
    context: Context, providers: Sequence[BuiltinProvider], enabled: Callable[[Rule], bool]
) -> Iterator[Hit]:
    crashes: dict[str, Rule] = {}  # a bug in what rules share is reported once
    # FILE rules come last, since they also say whether the others were cut short.
    for provider in sorted(providers, key=lambda provider: provider.family == "FILE"):
        for rule in filter(enabled, provider.rules):
            try:
                yield from _hits_of_rule(context, provider, rule)
            except UnreadableModelError as error:
                yield file_hit(error.cause, context.model, error.message)
            except Exception as error:  # noqa: BLE001 - the other rules still report
                crashes.setdefault(describe_crash(error), rule)
    for crash, rule in crashes.items():
        yield file_hit("internal-error", context.model, f"{rule.code} ({rule.name}) failed with {crash}.")


def _hits_of_rule(context: Context, provider: BuiltinProvider, rule: Rule) -> Iterator[Hit]:
    if rule.code in context.hits:
        yield from context.hits[rule.code]
        return
    provider.load_checks()
    producer, hits = type(provider).__name__, []
    for check in CHECKS.get(rule.name, ()):
        for finding in check.run(context):
            hits.append(Hit(rule, finding, producer))
            yield hits[-1]
    if provider.family != "FILE":  # these depend on which others have run
        context.hits[rule.code] = hits


def _without_echoes(hits: list[Hit]) -> list[Hit]:
    if not any(hit.finding.is_echo for hit in hits):
        return hits
    families: dict[object, set[str]] = {}
    for hit in hits:
        if hit.severity == "error" and not hit.finding.is_echo:
            families.setdefault(hit.finding.target, set()).add(hit.rule.family)
    return [
        hit
        for hit in hits
        if not (hit.finding.is_echo and families.get(hit.finding.target, set()) - {hit.rule.family})
    ]


def lint(
    model: Model,
    providers: Sequence[DiagnosticsProvider],
    options: Options | None = None,
    enabled: Callable[[Rule], bool] | None = None,
) -> list[DiagnosticsMessage]:
    """Without `enabled`, a built-in provider runs the rules that it is asked for by being given."""
    builtin = [each for each in providers if isinstance(each, BuiltinProvider) and not each.is_extended]
    hits = run_configured(model, builtin, options, enabled)
    if plugins := [provider for provider in providers if provider not in builtin]:
        from onnx_doctor.lint.ir_view import run_plugins

        hits = in_file_order(hits + run_plugins(model, plugins))
    return [hit.as_message(model) for hit in hits]


def run_configured(
    model: Model,
    providers: Sequence[BuiltinProvider],
    options: Options | None = None,
    enabled: Callable[[Rule], bool] | None = None,
) -> list[Hit]:
    """`run_checks`, with the options that the providers were constructed with."""
    options = options or Options()
    for provider in providers:
        options = provider.configure(options)
    own = {rule.code for provider in providers for rule in provider.usual_rules}
    return run_checks(Context(model, options), providers, enabled or (lambda rule: rule.code in own))
