"""Providers whose rules are pages in `rules/` and checks in `diagnostics_providers`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

from onnx_doctor.lint.checks import checks_for
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding, distinct, file_finding, in_file_order
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider, Enabled
from onnx_doctor.lint.rule import Rule, builtin_rules
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.text.crashes import describe_crash

if TYPE_CHECKING:
    import onnx_ir as ir

_ANALYSES = {
    "onnx_doctor.analysis.inference": "The analysis of types and shapes",
    "onnx_doctor.analysis.ranges": "The analysis of value ranges",
    "onnx_doctor.analysis.sizes": "The analysis of accepted sizes",
}


class BuiltinProvider(DiagnosticsProvider):
    """One rule family. It reads the index, and needs no `ir.Model`."""

    family: ClassVar[str]
    needs_weights: ClassVar[frozenset[str]] = frozenset()
    """The names of the rules that are silent without `Options.weights`."""

    def __init__(self) -> None:
        self.rules = [rule for rule in builtin_rules().values() if rule.family == self.family]

    @property
    def usual_rules(self) -> Sequence[Rule]:
        """Those that are on by default; all of them, in a family that is off until it is asked for."""
        return [rule for rule in self.rules if rule.default_enabled] or self.rules

    def diagnose(self, model: ir.Model) -> Iterable[DiagnosticsMessage]:
        from onnx_doctor.lint.ir_view import context_of

        context, originals = context_of(model)
        found = in_file_order(distinct(self._run(context, self.usual_rules)))
        return [finding.as_message(originals) for finding in found]

    def _provide_findings(self, context: Context, enabled: Enabled | None) -> Iterable[Finding]:
        if type(self).diagnose is not BuiltinProvider.diagnose:
            return super()._provide_findings(context, None)  # a plugin, which may report any code
        return self._run(context, filter(enabled, self.rules) if enabled else self.usual_rules)

    def _run(self, context: Context, rules: Iterable[Rule]) -> Iterator[Finding]:
        try:
            for rule in rules:
                try:
                    yield from self._run_rule(context, rule)
                except Exception as error:  # noqa: BLE001 - the other rules still report
                    yield breakdown(error, f"{rule.code} ({rule.name})", context)
        finally:
            if context.is_examined:
                context.examination.rest()

    def _run_rule(self, context: Context, rule: Rule) -> Iterator[Finding]:
        finished, producer = context.shared(_finished), type(self).__name__
        if (producer, rule.code) in finished:
            yield from finished[producer, rule.code]
            return
        found = []
        for check in checks_for(rule, context):
            for finding in check.run(context):
                found.append(finding._replace(rule=rule, producer=producer))
                yield found[-1]
        if self.family != "FILE":  # these depend on which others have run
            finished[producer, rule.code] = found


def _finished(context: Context) -> dict[tuple[str, str], list[Finding]]:
    """The findings of the rules that have run, so that the guard of `--fix` pays only for the others."""
    return {}


def breakdown(error: Exception, asker: str, context: Context) -> Finding:
    """The finding for an exception. It names the analysis that raised it, else the first to meet it."""
    from traceback import walk_tb

    if isinstance(error, UnreadableModelError):
        return file_finding(error.cause, context.model, error.message)
    packages = (frame.f_globals.get("__package__") for frame, _ in walk_tb(error.__traceback__))
    culprit = next((_ANALYSES[package] for package in packages if package in _ANALYSES), asker)
    crash = describe_crash(error)
    first = context.shared(_crashes).setdefault(crash, culprit)
    return file_finding("internal-error", context.model, f"{first} failed with {crash}.")


def _crashes(context: Context) -> dict[str, str]:
    """What is blamed for each crash, so that a bug in what rules share is reported once."""
    return {}
