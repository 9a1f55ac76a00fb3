"""One model under its settings: which rules run, and which of their findings count."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.checking.report import Diagnostic
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.lint.context import LatestContext, Options
from onnx_doctor.lint.engine import run_checks
from onnx_doctor.lint.finding import Hit, anchor, file_hit, in_file_order
from onnx_doctor.lint.new_errors import anchor_of
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule, Severity, reaches
from onnx_doctor.model.index import Model
from onnx_doctor.settings.globs import absolute
from onnx_doctor.settings.selection import EXACT, best_match
from onnx_doctor.settings.values import Settings, Suppression

if TYPE_CHECKING:
    from onnx_doctor.lint.ir_view import View


class Checker:
    def __init__(self, path: Path, settings: Settings, bindings: Bindings, plugins: Plugins) -> None:
        whole = absolute(path)
        self.settings = settings
        self.suppressed: set[int] = set()
        """The numbers of the suppressions that have matched."""
        self.gaps: dict[str, Hit] = {}
        """By message, the `FILE` findings of every round so far."""
        self.context_of = LatestContext()
        self._hidden: dict[tuple[str, object], object] = {}
        self._bindings = bindings
        self._plugins = plugins
        self._builtin = builtin_providers()
        self._selection = settings.selection(whole)
        self._suppressions = [each for each in settings.suppress if not each.file or each.file.covers(whole)]
        self._policies: dict[str, tuple[bool, Severity | None, list[Suppression]]] = {}
        self._weights = settings.weights or self._names_a_weight_scan()

    def hits(self, model: Model) -> list[Hit]:
        """The findings to report, at the severity that the settings give them."""
        return self.with_plugins(model, self.builtin_hits(model))

    def with_plugins(self, model: Model, hits: Sequence[Hit]) -> list[Hit]:
        if providers := self.providers():
            from onnx_doctor.lint.ir_view import run_plugins

            with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the report
                found = run_plugins(model, providers)
            return in_file_order([*hits, *self._counted(self._rightful(found, model))])
        return list(hits)

    def builtin_hits(self, model: Model) -> list[Hit]:
        context = self.context_of(model, self.options(model))
        return list(self._counted(run_checks(context, self._builtin, self._runs)))

    def plugin_hits(self, view: View) -> list[Hit]:
        return list(self._counted(self._rightful(view.hits(self.providers()), view.model)))

    def providers(self) -> list[DiagnosticsProvider]:
        """The plugins that have anything to do."""
        return [
            each
            for each in self._plugins.providers
            if not each.rules or any(map(self._selection.enables, each.rules))
        ]

    def options(self, model: Model) -> Options:
        given = self._bindings
        if self.settings.dims or given.dims or given.input_shapes:
            given = given.known_to(model)
            dims = dict(self.settings.dims) | given.sizes(model)
            given = Bindings(dims, given.input_shapes).known_to(model)
        return Options(given, self._weights, self.settings.ort_version, self.settings.ort_provider)

    def diagnostic(self, file: str, hit: Hit) -> Diagnostic:
        fix, location = hit.fix_safety, hit.location
        return Diagnostic(
            file,
            hit.rule,
            hit.severity,
            hit.finding.message,
            location,
            hit.target_type,
            hit.suggestion,
            "safe" if fix and self.settings.unsafe_fixes else fix,
            hit.outputs,
        )

    def tried_suppressions(self) -> Iterator[int]:
        """The numbers of the suppressions whose rules all ran, so that no match means no fault."""
        silent = frozenset[str]() if self._weights else self._weight_scans()
        for suppression in self._suppressions:
            rules = [rule for rule in self._plugins.rules if suppression.names(rule)]
            if not rules and self._plugins.problems:
                continue
            rules = rules or [Rule(suppression.rule, suppression.rule, "", "error")]
            if all(self._runs(rule) and rule.name not in silent for rule in rules):
                yield suppression.number

    def _weight_scans(self) -> frozenset[str]:
        return frozenset(name for provider in self._builtin for name in provider.needs_weights)

    def _names_a_weight_scan(self) -> bool:
        """Asking for such a rule by its code or name would otherwise do nothing."""
        wanted = [selector for layer in self._selection.layers for selector in layer.wanted]
        rules = [self._plugins.rules[name] for name in self._weight_scans()]
        return any(best_match(wanted, rule) == EXACT and self._selection.enables(rule) for rule in rules)

    def _policy(self, rule: Rule) -> tuple[bool, Severity | None, list[Suppression]]:
        """Whether it is selected, its overridden severity, and what may suppress it."""
        if rule.code not in self._policies:
            suppressions = [each for each in self._suppressions if each.names(rule)]
            self._policies[rule.code] = (
                self._selection.enables(rule),
                self.settings.override(rule),
                suppressions,
            )
        return self._policies[rule.code]

    def _runs(self, rule: Rule) -> bool:
        selected, override, _ = self._policy(rule)
        return rule.family == "FILE" or (
            selected and reaches(override or rule.severity, self.settings.severity)
        )

    def _counted(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        # Fixes move and rename nodes. What was suppressed in one round must not get fixed in the next.
        earlier = frozenset(self._hidden)
        for hit in hits:
            if hit.rule.family == "FILE":
                self.gaps[hit.finding.message] = hit
                yield hit
                continue
            selected, override, suppressions = self._policy(hit.rule)
            matching = [each.number for each in suppressions if each.covers(hit.location)]
            if matching or (earlier and suppressions and not earlier.isdisjoint(_identities(hit))):
                self.suppressed.update(matching)
                self._hidden |= _identities(hit)
            elif selected and reaches(override or hit.severity, self.settings.severity):
                yield hit._replace(finding=hit.finding._replace(severity=override)) if override else hit

    def _rightful(self, hits: list[Hit], model: Model) -> Iterator[Hit]:
        """Without those under a code that belongs to a built-in rule or to another plugin."""
        own = {(type(each).__name__, rule.code) for each in self._plugins.providers for rule in each.rules}
        claims: dict[tuple[str, str], Rule] = {}
        for hit in hits:
            claim = hit.producer, hit.rule.code
            if hit.original and claim not in own and (taken := self._plugins.rules.get(hit.rule.code)):
                claims[claim] = taken
            else:
                yield hit
        for (name, code), taken in claims.items():
            yield file_hit(
                "plugin-failed", model, f"The plugin {name} reports {code}, which is taken by {taken.name}."
            )


def _identities(hit: Hit) -> dict[tuple[str, object], object]:
    """Its proto survives a renaming, and its names a copy. The proto is held so that its id stays its own."""
    proto = anchor_of(hit.finding.target)
    return {(hit.rule.code, id(proto)): proto, (hit.rule.code, anchor(hit.location, hit.outputs)): None}
