"""The values that an attribute may have whatever the shapes: one of a few words, or a number in a range."""

from collections.abc import Callable
from typing import NamedTuple

from onnx.defs import onnx_ml_opset_version, onnx_opset_version

from onnx_doctor.analysis.faults import FaultKind, Halt
from onnx_doctor.analysis.op import Op
from onnx_doctor.text.suggestions import closest
from onnx_doctor.text.wording import listing, quote


class Words(NamedTuple):
    since: dict[int, str]
    """By opset, all the words that are allowed from there on."""
    renamed: tuple[tuple[str, str], ...] = ()
    """(old, new) pairs."""
    tolerated: Callable[[str], bool] = lambda word: False
    """Whether ONNX Runtime takes a word that the specification does not have at this opset."""
    shapes_output: bool = False
    """Whether the output shapes depend on the word, so that a wrong one ends the node's inference."""
    may_be_empty: bool = False

    def check(self, attribute: str, op: Op) -> None:
        if attribute not in op.attributes:
            return
        word, opset = op.attribute(attribute, ""), op.node.opset or 0
        start = max((first for first in self.since if first <= opset), default=min(self.since))
        allowed = self.since[start].split()
        if word in allowed or (self.may_be_empty and not word):
            return
        message = f"has {attribute} {quote(word)}, which is not {listing(map(quote, allowed), 'or')}."
        history, better = self._history(word, start)
        op.report(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            message + history,
            certain=not self.tolerated(word) and not is_newer_than_onnx(op),
            suggestion=nearest_word(better or word, allowed),
        )
        if self.shapes_output:
            raise Halt

    def _history(self, word: str, start: int) -> tuple[str, str]:
        """What other opsets say of the word, and its name at this one."""
        having = [first for first, words in self.since.items() if word in words.split()]
        if not having:
            return "", ""
        if having[0] > start:
            old = next((old for old, new in self.renamed if new == word), "")
            return (
                f" That value came with opset {having[0]}{f', and was {quote(old)} before' if old else ''}.",
                old,
            )
        end = min(first for first in self.since if first > having[-1])
        new = dict(self.renamed).get(word, "")
        return f" Opset {end} {f'renamed it to {quote(new)}' if new else 'removed that value'}.", new


def anything(word: str) -> bool:
    return True


def also(*words: str) -> Callable[[str], bool]:
    return words.__contains__


def nearest_word(word: str, allowed: list[str]) -> str | None:
    by_lower_case = {each.lower(): each for each in allowed}
    nearest = closest(word.lower(), by_lower_case, 0.75)
    return f"Did you mean {quote(by_lower_case[nearest])}?" if nearest else None


class Range(NamedTuple):
    wording: str
    holds: Callable[[float], bool]
    enforced: bool = True
    """False where ONNX Runtime and onnx.checker take other values, and compute something else."""

    @property
    def tolerated(self) -> "Range":
        return self._replace(enforced=False)

    def check(self, attribute: str, op: Op) -> None:
        value = op.attribute(attribute) if attribute in op.attributes else None
        # Without a schema, nothing has checked the attribute's type.
        if isinstance(value, int | float) and not self.holds(value):
            shown = f"{value:g}" if isinstance(value, float) else value
            op.report(
                FaultKind.INVALID_ATTRIBUTE_VALUE,
                f"has {attribute} {shown}, which must be {self.wording}.",
                certain=self.enforced and not is_newer_than_onnx(op),
            )


def one_of(*values: int) -> Range:
    return Range(listing(values, "or"), values.__contains__)


def at_least(least: int) -> Range:
    return Range(f"{least} or more", lambda value: value >= least)


FLAG = one_of(0, 1)
LAX_FLAG = FLAG.tolerated
POSITIVE = Range("positive", lambda value: value > 0)


def is_newer_than_onnx(op: Op) -> bool:
    """Whether the node's opset may allow what the installed onnx has not heard of."""
    newest = onnx_ml_opset_version() if op.node.domain else onnx_opset_version()
    return (op.node.opset or 0) > newest
