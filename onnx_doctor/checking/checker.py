"""One model under its settings: which rules run, and which of their findings count."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.checking.baseline import Entry
from onnx_doctor.checking.known_findings import KnownFindings
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.finding import Finding, file_finding, in_file_order, reported
from onnx_doctor.lint.new_errors import anchor_of
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule, Severity, builtin_rules, gravest, is_about_leftovers, reaches
from onnx_doctor.lint.runtimes import excused, is_tolerated, refusals_by_target
from onnx_doctor.model.index import Model
from onnx_doctor.running.limits import RunOptions
from onnx_doctor.settings.globs import absolute
from onnx_doctor.settings.selection import EXACT, Selection, best_match
from onnx_doctor.settings.values import Settings, Suppression
from onnx_doctor.targets.names import TARGETS


class Checker:
    def __init__(
        self,
        path: Path,
        settings: Settings,
        bindings: Bindings,
        plugins: Plugins,
        known: Sequence[Entry] = (),
    ) -> None:
        whole = absolute(path)
        self.settings = settings
        self.baseline = KnownFindings(known)
        self.suppressed: set[int] = set()
        """The numbers of the suppressions that have matched."""
        self.gaps: dict[str, Finding] = {}
        """By message, the `FILE` findings of every round so far."""
        self._context: Context | None = None
        self._hidden: dict[tuple[str, object], object] = {}
        self._has_baseline = bool(known)
        self._bindings = bindings
        self._plugins = plugins
        self._asked = settings.selection(whole)
        self._selection = self._asked._replace(may_run=False)
        self._run: RunOptions | None = None
        self._suppressions = settings.suppress.covering(whole)
        self._policies: dict[str, tuple[bool, Severity | None, list[Suppression]]] = {}
        self._weights = settings.weights or names_a_weight_scan(self._selection, plugins.providers)

    def allow_runs(self, options: RunOptions) -> bool:
        """From now on, run the model if the settings ask for that, and say whether they do.

        Only `check` calls this, and only for the model that it reports on.
        """
        if self._asked.may_run:
            self._selection, self._run, self._context = self._asked, options, None
            self._policies.clear()
        return self._asked.may_run

    @property
    def properties(self) -> tuple[str, ...]:
        """What a run has tested, and what it has not."""
        context = self._context
        return tuple(context.examination.account()) if context and context.is_examined else ()

    def context(self, model: Model) -> Context:
        """The same one while the same model is asked for, so that it is analysed once."""
        if self._context is None or self._context.model is not model:
            self._context = Context(model, self._options(model))
        return self._context

    def findings(self, model: Model) -> list[Finding]:
        """Those to report, at the severity that the settings give them."""
        with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the report
            context = self.context(model)
            found = list(excused(lint(context, self._plugins.providers, self._runs), context))
        return reported(self.baseline.new_among(in_file_order(self._counted(self._rightful(found, model)))))

    def would_pass_on_onnxruntime(self, model: Model, findings: Sequence[Finding]) -> bool:
        """Whether these findings fail the check only because no target is named."""
        errors = [finding for finding in findings if finding.level == "error"]
        if not errors or self.settings.targets or self.settings.fail_on != "error":
            return False
        target = TARGETS["onnxruntime"]
        context = self.context(model).for_targets(target)
        if not all(is_tolerated(each, context) and not self.settings.override(each.rule) for each in errors):
            return False
        return not any(refusal.is_fatal for refusal in refusals_by_target(context)[target])

    def _options(self, model: Model) -> Options:
        given = self._bindings
        if self.settings.dims or any(given):
            given = given.over(dict(self.settings.dims), model)
        return Options(given, self._weights, self.settings.runtimes, self._run)

    def diagnostic(self, file: str, finding: Finding) -> Diagnostic:
        plain = finding.as_diagnostic(file)._replace(is_aside=self._is_aside(finding))
        return plain._replace(fix="safe") if plain.fix and self.settings.unsafe_fixes else plain

    def _is_aside(self, finding: Finding) -> bool:
        is_harmless = finding.level == "info" and self.settings.fail_on != "info"
        return is_harmless and is_about_leftovers(finding.rule) and not self._selection.asks_for(finding.rule)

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
        return frozenset(
            name for provider in self._plugins.providers for name in getattr(provider, "needs_weights", ())
        )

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
            selected and reaches(override or gravest(rule), self.settings.severity)
        )

    def _counted(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        # Fixes move and rename nodes. What was suppressed in one round must not get fixed in the next.
        earlier = frozenset(self._hidden)
        for finding in findings:
            if finding.rule.family == "FILE":
                self.gaps[finding.message] = finding
                yield finding
                continue
            selected, override, suppressions = self._policy(finding.rule)
            matching = [each.number for each in suppressions if each.covers(finding.location)]
            if matching or (earlier and suppressions and not earlier.isdisjoint(_identities(finding))):
                self.suppressed.update(matching)
                self._hidden |= _identities(finding)
            elif selected and reaches(override or finding.level, self.settings.severity):
                # A sequel may be exempt, so then each has to come up as a finding of its own.
                is_stepwise = finding.sequels and (suppressions or self._has_baseline)
                counted = finding._replace(sequels=None) if is_stepwise else finding
                yield counted._replace(severity=override) if override else counted

    def _rightful(self, findings: list[Finding], model: Model) -> Iterator[Finding]:
        """Without those under a code that belongs to a built-in rule or to another plugin."""
        own = {(type(each).__name__, rule.code) for each in self._plugins.providers for rule in each.rules}
        claims: dict[tuple[str, str], Rule] = {}
        for finding in findings:
            claim = finding.producer, finding.rule.code
            if (
                finding.original
                and claim not in own
                and (taken := self._plugins.rules.get(finding.rule.code))
            ):
                claims[claim] = taken
            else:
                yield finding
        for (name, code), taken in claims.items():
            yield file_finding(
                "plugin-failed", model, f"The plugin {name} reports {code}, which is taken by {taken.name}."
            )


def names_a_weight_scan(selection: Selection, providers: Iterable[DiagnosticsProvider]) -> bool:
    """Asking for such a rule by its code or name would otherwise do nothing."""
    rules = (builtin_rules()[name] for each in providers for name in getattr(each, "needs_weights", ()))
    return any(best_match(selection.wanted, rule) == EXACT and selection.enables(rule) for rule in rules)


def _identities(finding: Finding) -> dict[tuple[str, object], object]:
    """Its proto survives a renaming, and its names a copy. The proto is held so that its id stays its own."""
    proto = anchor_of(finding.subject)
    return {(finding.rule.code, id(proto)): proto, (finding.rule.code, finding.as_diagnostic().anchor): None}
