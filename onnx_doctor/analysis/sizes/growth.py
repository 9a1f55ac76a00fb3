"""How clauses behave as one size grows: where they may change for good, and how they repeat in between.

Sums, quotients by a number and choices such as `min` keep a size within a band around a straight line.
A comparison can only change its mind for good where such a band crosses 0. Everywhere else it repeats, with
a period that the divisors give. So a few sizes decide all of them.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import NamedTuple

from onnx_doctor.analysis.algebra.clauses import Clause
from onnx_doctor.analysis.algebra.expressions import Atom, Dim, Expr
from onnx_doctor.analysis.sizes.predicates import Point

_MOST_BANDS = 64
_MOST_FACTORS = 16
_NEAR = 32


class NotLinearError(Exception):
    """A root, a product or a quotient of two sizes that grow, or too many cases."""


class Band(NamedTuple):
    """From `slope * size + low` to `slope * size + high`."""

    slope: Fraction | int
    low: float
    high: float

    def times(self, factor: int) -> Band:
        return Band(self.slope * factor, *sorted((self.low * factor, self.high * factor)))


class Growth:
    """The symbols in `growing` all have the one size. The others have theirs in `point`."""

    def __init__(self, growing: Collection[str], point: Point) -> None:
        self._growing = growing
        self._point = point
        self._known: dict[Expr | Atom, list[Band]] = {}
        self.period = 1
        self.crossings: set[tuple[int, int]] = set()
        """Ranges of the size, with both ends. Between them the clauses repeat."""

    def add(self, clauses: Iterable[Clause]) -> None:
        for clause in clauses:
            for left, relation, right in clause:
                if relation == "%":
                    self._quotient(self._bands(left), self._bands(right), slack=0)
                else:
                    self._cross(self._bands(left), self._bands(right))

    def _bands(self, dim: Dim) -> list[Band]:
        """The size is in one of them."""
        if isinstance(dim, int):
            return [Band(0, dim, dim)]
        if dim not in self._known:
            total = [Band(0, 0, 0)]
            for term, factor in dim.terms.items():
                part = [Band(0, factor, factor)]
                for atom in term:
                    part = _merged(band for a in part for b in self._atom(atom) for band in _product(a, b))
                total = _merged(
                    Band(a.slope + b.slope, a.low + b.low, a.high + b.high) for a in total for b in part
                )
            self._known[dim] = total
        return self._known[dim]

    def _atom(self, atom: Atom) -> list[Band]:
        if atom.kind == "symbol":
            return [Band(1, 0, 0)] if atom.name in self._growing else self._bands(self._point[atom.name])
        if atom.kind == "isqrt":
            raise NotLinearError
        if atom not in self._known:
            a, b = map(self._bands, atom.operands)
            if atom.kind in ("or", "broadcast", "trunc"):
                self._cross(a, self._bands(int(atom.kind == "broadcast")))
            elif atom.kind != "//":
                self._cross(a, b)
            if atom.kind in ("//", "trunc"):
                self._known[atom] = self._quotient(a, b, slack=int(atom.kind == "trunc"))
            else:
                self._known[atom] = [Band(0, 0, 1)] if atom.kind in ("==", "<=") else _merged([*a, *b])
        return self._known[atom]

    def _quotient(self, dividend: list[Band], divisor: list[Band], slack: int) -> list[Band]:
        found = []
        for by in (by for band in divisor for by in _numbers(band) if by):
            for band in dividend:
                slope, (low, high) = Fraction(band.slope) / by, sorted((band.low / by, band.high / by))
                self.period = math.lcm(self.period, slope.denominator)
                found.append(
                    Band(slope, low - 1, high + slack) if slope else Band(0, low // 1, high // 1 + slack)
                )
        return _merged(found) or [Band(0, 0, 0)]

    def _cross(self, left: list[Band], right: list[Band]) -> None:
        for a in left:
            for b in right:
                if slope := float(a.slope - b.slope):
                    first, last = sorted(((b.low - a.high) / slope, (b.high - a.low) / slope))
                    self.crossings.add((math.floor(first) - 1, math.ceil(last) + 1))


def _numbers(band: Band) -> range:
    if band.slope or band.high - band.low > _MOST_FACTORS:
        raise NotLinearError
    return range(math.ceil(band.low), math.floor(band.high) + 1)


def _product(a: Band, b: Band) -> list[Band]:
    if not (a.slope or b.slope):
        ends = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return [Band(0, min(ends), max(ends))]
    growing, bounded = (a, b) if a.slope else (b, a)
    return [growing.times(factor) for factor in _numbers(bounded)]


def _merged(bands: Iterable[Band]) -> list[Band]:
    """Parallel bands that are near each other become one."""
    merged: list[Band] = []
    for band in sorted(bands):
        if (
            merged
            and merged[-1].slope == band.slope
            and band.low <= merged[-1].high + (_NEAR if band.slope else 0)
        ):
            merged[-1] = merged[-1]._replace(high=max(merged[-1].high, band.high))
        else:
            merged.append(band)
    if len(merged) > _MOST_BANDS:
        raise NotLinearError
    return merged
