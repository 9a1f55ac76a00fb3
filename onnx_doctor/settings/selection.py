"""Which rules run: `select`, `extend-select` and `ignore`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from onnx_doctor.lint.rule import DIGITS, Rule, RuleRegistry, builtin_rules
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import quote

NO_MATCH = -1
EXACT = 1000


def specificity(selector: str, rule: Rule) -> int:
    """How narrowly `selector` names `rule`: `ALL`, a family, leading digits, then a code or a name."""
    key, code = selector.upper(), rule.code.upper()
    if key in (code, rule.name.upper()):
        return EXACT
    if key == "ALL":
        return 0
    in_family = key.rstrip(DIGITS) == rule.family.upper()
    return len(key) if in_family and code.startswith(key) else NO_MATCH


def best_match(selectors: Iterable[str], rule: Rule) -> int:
    return max((specificity(selector, rule) for selector in selectors), default=NO_MATCH)


class Selectors(NamedTuple):
    """What one source, a settings file or the command line, says."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    @property
    def wanted(self) -> tuple[str, ...]:
        return (*(self.select or ()), *self.extend_select)

    def decide(self, rule: Rule) -> bool | None:
        """Whether these selectors turn `rule` on or off; None if none of them names it."""
        if not any(self):
            return None
        wanted, ignored = best_match(self.wanted, rule), best_match(self.ignore, rule)
        return None if wanted == ignored == NO_MATCH else wanted > ignored


class Selection(NamedTuple):
    layers: tuple[Selectors, ...] = ()
    """The strongest first. A layer with `select` hides those after it."""
    families: tuple[str, ...] = ()
    """Those that another setting asks for. Only `ignore` turns their rules off."""
    may_run: bool = False
    """Without it, the `RUN` rules are off, also under `ALL`."""

    @property
    def wanted(self) -> list[str]:
        return [selector for layer in self.layers for selector in layer.wanted]

    def asks_for(self, rule: Rule) -> bool:
        """Whether a selector names it, as opposed to its being on by default."""
        return best_match(self.wanted, rule) != NO_MATCH

    def running(self, run: bool | None) -> Selection:
        """With the setting `run`. If it is not set, selecting `RUN` or one of its rules runs the model."""
        allowed = self._replace(may_run=True)
        if run is None and self.wanted:
            named = (rule for rule in builtin_rules().values() if rule.family == "RUN")
            is_named = any(best_match(self.wanted, rule) > 0 and allowed.enables(rule) for rule in named)
            return allowed if is_named else self
        return allowed._replace(families=(*self.families, "RUN")) if run else self

    def enables(self, rule: Rule) -> bool:
        if rule.family == "FILE":
            return True
        if rule.family == "RUN" and not self.may_run:
            return False
        asked_for = rule.family in self.families
        for layer in self.layers:
            if (decision := layer.decide(rule)) is not None:
                return decision
            if layer.select is not None:
                return asked_for
        return asked_for or rule.default_enabled


def selector_problem(selector: str, rules: RuleRegistry, *, open_ended: bool = False) -> str | None:
    """Why `selector` names no rule. With `open_ended`, a plugin may report codes that it never declared."""
    if any(specificity(selector, rule) != NO_MATCH for rule in rules):
        return None
    families = {rule.family for rule in rules}
    is_foreign = selector.rstrip(DIGITS).upper() not in families
    if open_ended and is_foreign and re.fullmatch(r"[A-Za-z_]+\d*|\S+\d", selector):
        return None
    known = ["ALL", *families, *(rule.code for rule in rules), *(rule.name for rule in rules)]
    return f"{quote(selector)} names no rule.{did_you_mean(selector, known) or ' See `list-rules`.'}"


def split_list(texts: Iterable[str]) -> tuple[str, ...]:
    """The words of lists that are separated by commas."""
    return tuple(word.strip() for text in texts for word in text.split(",") if word.strip())
