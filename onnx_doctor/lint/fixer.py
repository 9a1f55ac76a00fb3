"""Applies fixes to a model in memory, one rule at a time, until nothing changes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.rule import SEVERITIES, builtin_rules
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


class FixFailedError(FixError):
    """One batch of fixes went wrong. The others may be sound."""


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
        self._states: list[bytes] = []
        self.notes: tuple[str, ...] = ()
        """Why the fixes of plugins were left out."""

    @property
    def has_work(self) -> bool:
        return bool(self._fixable())

    def _fixable(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.fix_safety in self._allowed]

    def rounds(self) -> Iterator[list[Diagnostic]]:
        """Do one round that changes the model, say what it fixed, and so on."""
        states = self._states = [_state(self.model)]
        counts: Counter[str] = Counter()
        # A fault can hide the next one downstream, as in a chain of mistyped weights. Each takes a round.
        nodes = len(self.model.nodes) or 1
        most = max(USUAL_ROUNDS, min(USUAL_ROUNDS + nodes, MOST_NODE_VISITS // nodes))
        while fixed := self._change():
            code = fixed[0].rule.code
            counts[code] += 1
            if states[-1] in states[:-1]:
                raise FixError(f"the fix of {code} does not settle: it is applied again and again.")
            if counts[code] > (most if fixed[0].rule.name in builtin_rules() else USUAL_ROUNDS):
                raise FixError(f"the fix of {code} does not settle within {counts[code] - 1:,} rounds.")
            self.findings = self._find(self.model)
            yield fixed

    def _change(self) -> list[Diagnostic]:
        for attempt in self._attempts():
            if (state := _state(attempt.model)) != self._states[-1]:
                self._states.append(state)
                self.model = attempt.model
                return attempt.fixed
        return []

    def _attempts(self) -> Iterator[Round]:
        """Each is made only if those before it changed nothing, so the index is true for all."""
        for turn in sorted(set(map(_turn, self._fixable()))):
            yield self._apply([finding for finding in self._fixable() if _turn(finding) == turn])

    def _apply(self, batch: list[Finding]) -> Round:
        batch = batch + [each for finding in batch for each in _sequels(finding)]
        fixed = [finding.as_diagnostic() for finding in batch]
        is_builtin = all(finding.original is None for finding in batch)
        return Round(self._edit(batch) if is_builtin else self._run_plugins(batch), fixed)

    def _edit(self, batch: list[Finding]) -> Model:
        editor = Editor(self.model)
        try:
            for finding in batch:
                assert finding.fix
                finding.fix(editor)
            editor.apply()
            if _state(self.model) != self._states[-1]:
                self._context_of(self.model).release()  # else two indexes would be in memory at once
            return editor.commit()
        except Exception as error:
            raise FixFailedError(f"the fix of {batch[0].rule.code} failed with {error!r}.") from error

    def _run_plugins(self, batch: list[Finding]) -> Model:
        from onnx_doctor.lint.plugin_fixes import LossyFixError, PluginFixError, apply_plugin_fixes

        try:
            return apply_plugin_fixes(self._context_of(self.model), batch)
        except LossyFixError as error:
            self.notes = (str(error),)
            return self.model
        except PluginFixError as error:
            raise FixFailedError(str(error)) from error


def _sequels(finding: Finding) -> list[Finding]:
    try:
        later = list(finding.sequels()) if finding.sequels else []
    except Exception as error:
        raise FixFailedError(f"the fix of {finding.rule.code} failed with {error!r}.") from error
    return [finding._replace(subject=target, fix=fix) for target, fix in later]


def _turn(finding: Finding) -> tuple[int, bool, str]:
    """Faults go first: only a sound graph shows what is unused. Plugins go last, and all together."""
    if finding.original:
        return len(SEVERITIES), False, ""
    return SEVERITIES.index(finding.rule.severity), finding.fix_safety != "safe", finding.rule.code


def _state(model: Model) -> bytes:
    return hashlib.sha256(model.proto.SerializeToString()).digest()
