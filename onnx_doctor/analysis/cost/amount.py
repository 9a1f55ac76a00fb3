"""Sums of many sizes.

A dimension gives up when its expression grows long, as the total of a real model soon does. An
`Amount` is the same polynomial with room for that, and with no need to be canonical beyond its terms.
"""

from __future__ import annotations

from collections.abc import Iterable

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim

_MOST_TERMS = 2000
_MOST_BITS = 512
_LONGEST_MAXIMUM = 20_000

_Terms = dict[tuple[str, ...], int]
"""The coefficient of each product of factors."""


class Amount:
    """A number, an expression, or (with `terms` of None) not known."""

    __slots__ = ("terms",)

    def __init__(self, terms: _Terms | None) -> None:
        if terms and (len(terms) > _MOST_TERMS or max(map(int.bit_length, terms.values())) > _MOST_BITS):
            terms = None
        self.terms = terms and {term: factor for term, factor in terms.items() if factor}

    @classmethod
    def of(cls, size: Dim) -> Amount:
        if isinstance(size, int):
            return cls({(): size}) if size else ZERO
        if size is UNKNOWN:
            return INDEFINITE
        return cls(
            {
                tuple(sorted(f"({atom.text})" if atom.kind == "//" else atom.text for atom in term)): factor
                for term, factor in size.terms.items()
            }
        )

    @classmethod
    def sum(cls, amounts: Iterable[Amount]) -> Amount:
        terms: _Terms = {}
        for amount in amounts:
            if amount.terms is None:
                return INDEFINITE
            for term, factor in amount.terms.items():
                terms[term] = terms.get(term, 0) + factor
        return cls(terms)

    @property
    def number(self) -> int | None:
        return None if self.terms is None or any(self.terms) else self.terms.get((), 0)

    @property
    def expression(self) -> str | None:
        """In Python's syntax, with the terms of highest degree first."""
        if self.terms is None:
            return None
        text = "".join(
            (" - " if factor < 0 else " + ")
            + "*".join(term if term and abs(factor) == 1 else (str(abs(factor)), *term))
            for term, factor in sorted(self.terms.items(), key=lambda item: (-len(item[0]), item[0]))
        )
        return text.removeprefix(" + ").strip() or "0"

    def __mul__(self, other: Amount) -> Amount:
        if other is ONE or self is ONE:
            return self if other is ONE else other
        if self.terms == {} or other.terms == {}:
            return ZERO
        if self.terms is None or other.terms is None:
            return INDEFINITE
        return Amount.sum(
            Amount({tuple(sorted(left + right)): a * b for right, b in other.terms.items()})
            for left, a in self.terms.items()
        )

    def covers(self, other: Amount) -> bool:
        """Whether it is known to be no less than `other`."""
        if self.terms is None or other.terms is None:
            return False
        return all(self.terms.get(term, 0) >= other.terms.get(term, 0) for term in self.terms | other.terms)

    def maximum(self, other: Amount) -> Amount:
        if self.terms is None or other.terms is None:
            return INDEFINITE
        if self.covers(other) or other.covers(self):
            return self if self.covers(other) else other
        text = f"max({self.expression}, {other.expression})"
        return Amount({(text,): 1}) if len(text) <= _LONGEST_MAXIMUM else INDEFINITE


ZERO = Amount({})
ONE = Amount({(): 1})
INDEFINITE = Amount(None)
