"""Applies fixes to a model in memory, one rule at a time, until nothing changes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.rule import SEVERITIES, Rule, builtin_rules
from onnx_doctor.model.index import Model

USUAL_ROUNDS = 100
"""What any rule's fix may take. Most need one."""
MOST_NODE_VISITS = 5_000_000
"""Rounds times nodes, for one rule, past the usual rounds."""


class Round(NamedTuple):
    model: Model
    fixed: list[Diagnostic]
    """The findings that a fix was applied to, as they read then."""


Find = Callable[[Model], Sequence[Finding]]
"""The selected, unsuppressed findings."""
ContextOf = Callable[[Model], Context]
"""The context in which `Find` looked at that model."""


class FixError(Exception):
    """The fixes cannot be trusted on this model. The text says why."""


class Fixer:
    """Edits the proto of the model that it is given. `model` and `findings` are always the latest."""

    def __init__(
        self, model: Model, find: Find, *, unsafe: bool = False, context_of: ContextOf = Context
    ) -> None:
        self.model = model
        self.findings = find(model)
        self._find = find
        self._allowed = ("safe", "unsafe") if unsafe else ("safe",)
        self._context_of = context_of
        self.notes: tuple[str, ...] = ()
        """Why the fixes of plugins were left out."""

    @property
    def has_work(self) -> bool:
        return any(finding.fix_safety in self._allowed for finding in self.findings)

    def rounds(self) -> Iterator[list[Diagnostic]]:
        """Do one round that changes the model, say what it fixed, and so on."""
        states = [_state(self.model)]
        counts: Counter[str] = Counter()
        # A fault can hide the next one downstream, as in a chain of mistyped weights. Each takes a round.
        nodes = len(self.model.nodes) or 1
        most = max(USUAL_ROUNDS, min(USUAL_ROUNDS + nodes, MOST_NODE_VISITS // nodes))
        while fixed := self._change(states):
            code = fixed[0].rule.code
            counts[code] += 1
            if states[-1] in states[:-1]:
                raise FixError(f"the fix of {code} does not settle: it is applied again and again.")
            if counts[code] > (most if fixed[0].rule.name in builtin_rules() else USUAL_ROUNDS):
                raise FixError(f"the fix of {code} does not settle within {counts[code] - 1:,} rounds.")
            self.findings = self._find(self.model)
            yield fixed

    def _change(self, states: list[bytes]) -> list[Diagnostic]:
        for attempt in self._attempts():
            if (state := _state(attempt.model)) != states[-1]:
                states.append(state)
                self.model = attempt.model
                return attempt.fixed
        return []

    def _attempts(self) -> Iterator[Round]:
        """Each is made only if those before it changed nothing, so the index is true for all."""
        for batch in self._batches():
            yield self._apply(batch)
        if batch := [each for each in self.findings if each.original and each.fix_safety in self._allowed]:
            from onnx_doctor.lint.plugin_fixes import LossyFixError, PluginFixError, apply_plugin_fixes

            fixed = [finding.as_diagnostic() for finding in batch]
            try:
                yield Round(apply_plugin_fixes(self._context_of(self.model), batch), fixed)
            except LossyFixError as error:
                self.notes = (str(error),)
            except PluginFixError as error:
                raise FixError(str(error)) from error

    def _batches(self) -> list[list[Finding]]:
        """The fixable findings by rule. Faults go first: only a sound graph shows what is unused."""
        by_code: dict[str, list[Finding]] = {}
        for finding in self.findings:
            if finding.fix and finding.rule.fix in self._allowed:
                by_code.setdefault(finding.rule.code, []).append(finding)
        return sorted(by_code.values(), key=lambda batch: _priority(batch[0].rule))

    def _apply(self, batch: list[Finding]) -> Round:
        fixed = [finding.as_diagnostic() for finding in batch]
        editor = Editor(self.model)
        try:
            for finding in batch:
                assert finding.fix
                finding.fix(editor)
            return Round(editor.commit(), fixed)
        except Exception as error:
            raise FixError(f"the fix of {batch[0].rule.code} failed with {error!r}.") from error


def _priority(rule: Rule) -> tuple[int, bool, str]:
    return SEVERITIES.index(rule.severity), rule.fix != "safe", rule.code


def _state(model: Model) -> bytes:
    return hashlib.sha256(model.proto.SerializeToString()).digest()
