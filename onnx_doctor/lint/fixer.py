"""Applies fixes to a model in memory, one rule at a time, until nothing changes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.finding import Hit
from onnx_doctor.lint.rule import SEVERITIES, Rule, builtin_rules
from onnx_doctor.model.index import Model

USUAL_ROUNDS = 100
"""What any rule's fix may take. Most need one."""
MOST_NODE_VISITS = 5_000_000
"""Rounds times nodes, for one rule, past the usual rounds."""


class Fixed(NamedTuple):
    """A finding that a fix was applied to, as it read then."""

    rule: Rule
    location: str
    message: str

    @classmethod
    def of(cls, hit: Hit) -> "Fixed":
        return cls(hit.rule, hit.finding.target.location, hit.finding.message)


class Round(NamedTuple):
    model: Model
    fixed: list[Fixed]


Find = Callable[[Model], Sequence[Hit]]
"""The selected, unsuppressed findings of the built-in rules."""
PluginFixes = Callable[[Model], Round | None]
"""One round of the plugins' fixes; None if they have none."""


class FixError(Exception):
    """The fixes cannot be trusted on this model. The text says why."""


class Fixer:
    """Edits the proto of the model that it is given. `model` and `hits` are always the latest."""

    def __init__(
        self, model: Model, find: Find, *, unsafe: bool = False, plugins: PluginFixes | None = None
    ) -> None:
        self.model = model
        self.hits = find(model)
        self._find = find
        self._allowed = ("safe", "unsafe") if unsafe else ("safe",)
        self._plugins = plugins

    @property
    def has_work(self) -> bool:
        return bool(self._plugins or self._batches())

    def rounds(self) -> Iterator[list[Fixed]]:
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
            self.hits = self._find(self.model)
            yield fixed

    def _change(self, states: list[bytes]) -> list[Fixed]:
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
        if self._plugins and (attempt := self._plugins(self.model)):
            yield attempt

    def _batches(self) -> list[list[Hit]]:
        """The fixable findings by rule. Faults go first: only a sound graph shows what is unused."""
        by_code: dict[str, list[Hit]] = {}
        for hit in self.hits:
            if hit.finding.fix and hit.rule.fix in self._allowed:
                by_code.setdefault(hit.rule.code, []).append(hit)
        return sorted(by_code.values(), key=lambda batch: _priority(batch[0].rule))

    def _apply(self, batch: list[Hit]) -> Round:
        fixed = [Fixed.of(hit) for hit in batch]
        editor = Editor(self.model)
        try:
            for hit in batch:
                assert hit.finding.fix
                hit.finding.fix(editor)
            return Round(editor.commit(), fixed)
        except Exception as error:
            raise FixError(f"the fix of {batch[0].rule.code} failed with {error!r}.") from error


def _priority(rule: Rule) -> tuple[int, bool, str]:
    return SEVERITIES.index(rule.severity), rule.fix != "safe", rule.code


def _state(model: Model) -> bytes:
    return hashlib.sha256(model.proto.SerializeToString()).digest()
