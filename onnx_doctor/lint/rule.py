"""A rule's metadata, which its page in `rules/` states, and rules by code and by name."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
TargetType = Literal["model", "graph", "node", "value", "function"]
Safety = Literal["safe", "unsafe"]

DIGITS = "0123456789"
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
RULE_TABLE = Path(__file__).with_name("rules.json")
"""Written by `python -m tests.tables`."""


def reaches(severity: Severity, level: Severity) -> bool:
    """Whether `severity` is `level` or graver."""
    return SEVERITIES.index(severity) <= SEVERITIES.index(level)


class Rule(NamedTuple):
    code: str
    name: str
    message: str
    """What the rule finds, in one line. A finding's own message adds the names and numbers."""
    severity: Severity = "warning"
    category: str = "custom"
    target_type: TargetType = "model"
    suggestion: str = ""
    explanation: str = ""
    """Markdown."""
    default_enabled: bool = True
    fix: Safety | None = None

    @property
    def family(self) -> str:
        return self.code.rstrip(DIGITS)

    @property
    def fixable(self) -> bool:
        return self.fix is not None


class _BuiltinRule(Rule):
    """Its page is read only for whoever asks, since a check would spend a thirtieth of its time on that."""

    __slots__ = ()

    @property
    def explanation(self) -> str:
        [folder] = import_module("onnx_doctor.rules").__path__
        page = Path(folder, f"{self.code}-{self.name}.md").read_text("utf-8")
        return page.split("---\n", 2)[2].strip()


MAY_RISE_TO_ERRORS = frozenset({"division-by-zero", "empty-value-name", "run-fails"})
"""The built-in rules of a lower severity that report their gravest cases as errors."""
_OTHER_LEFTOVERS = frozenset({"duplicate-opset-import", "external-data-unreferenced"})


def is_about_leftovers(rule: Rule) -> bool:
    """Whether it is a built-in rule whose infos are waste, which changes no result."""
    is_waste = rule.family in ("META", "SIM") or rule.name in _OTHER_LEFTOVERS
    return is_waste and rule.name in builtin_rules()


def gravest(rule: Rule) -> Severity:
    """The highest severity that a finding of the rule can have. A plugin's message may have any."""
    return rule.severity if rule.name in builtin_rules() and rule.name not in MAY_RISE_TO_ERRORS else "error"


@cache
def rule_table() -> dict[str, dict[str, Any]]:
    """By name: the `fields` of its page's front matter, and the needs of its `checks` by module."""
    table: dict[str, dict[str, Any]] = json.loads(RULE_TABLE.read_bytes())
    return table


@cache
def builtin_rules() -> dict[str, Rule]:
    """The rules that have a page, by name."""
    return {name: _BuiltinRule(name=name, **entry["fields"]) for name, entry in rule_table().items()}


class RuleRegistry:
    """A set of rules: the built-in ones, unless others are given."""

    def __init__(self, rules: Iterable[Rule] | None = None) -> None:
        self._rules: list[Rule] = []
        self._by_key: dict[str, Rule] = {}
        for rule in builtin_rules().values() if rules is None else rules:
            self.register(rule)

    def register(self, rule: Rule) -> None:
        """Add a rule. Raises `ValueError` if its code or its name is taken."""
        for key in (rule.code, rule.name):
            if taken := self.get(key):
                raise ValueError(f"{key} is already taken by {taken.code} ({taken.name})")
        self._rules.append(rule)
        self._by_key[rule.code.casefold()] = self._by_key[rule.name.casefold()] = rule

    def get(self, code_or_name: str) -> Rule | None:
        """The rule with that code or name, in any letter case."""
        return self._by_key.get(code_or_name.casefold())

    def __getitem__(self, code_or_name: str) -> Rule:
        if rule := self.get(code_or_name):
            return rule
        raise KeyError(code_or_name)

    def __contains__(self, code_or_name: str) -> bool:
        return self.get(code_or_name) is not None

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)
