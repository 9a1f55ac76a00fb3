"""A range of values, and arithmetic on ranges."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

from onnx_doctor.model.index import Node, Value

SLACK = 1e-4
"""The relative error that a runtime's sums and approximated functions are allowed."""


class Mark(NamedTuple):
    """A constant whose magnitude shows in a computed tensor, however wide the tensor's range is."""

    number: float
    """What has become of it so far."""
    constant: Value
    through: Node | None = None
    """The node that put it there. None while the tensor is the constant itself."""


class Range(NamedTuple):
    """Both bounds are inclusive, and an infinite one allows infinity itself."""

    low: float = -inf
    high: float = inf
    nonzero: bool = False
    """Whether only underflow makes an element 0, although the bounds may include it."""
    mask: Mark | None = None
    """A huge value in some elements, as in an attention mask."""
    guard: Mark | None = None
    """An epsilon that keeps the elements away from 0."""

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def may_be_zero(self) -> bool:
        return not self.nonzero and self.low <= 0 <= self.high

    @property
    def is_positive(self) -> bool:
        return self.low >= 0 and not self.may_be_zero

    def negated(self) -> Range:
        return Range(-self.high, -self.low, self.nonzero)

    def absolute(self) -> Range:
        return Range(max(self.low, -self.high, 0), self.magnitude, self.nonzero)

    def plus(self, other: Range) -> Range:
        low, high = self.low + other.low, self.high + other.high
        nonzero = min(self.low, other.low) >= 0 and (self.is_positive or other.is_positive)
        return Range(-inf if math.isnan(low) else low, inf if math.isnan(high) else high, nonzero)

    def minus(self, other: Range) -> Range:
        return self.plus(other.negated())

    def times(self, other: Range) -> Range:
        corners = [a * b if a and b else 0 for a in self[:2] for b in other[:2]]
        return Range(min(corners), max(corners), not (self.may_be_zero or other.may_be_zero))

    def over(self, other: Range) -> Range:
        if other.low > 0 or other.high < 0:
            corners = [a / b if math.isfinite(b) else 0 for a in self[:2] for b in other[:2]]
            corners += [a * b for a in self[:2] for b in other[:2] if math.isinf(a) and math.isinf(b)]
            return Range(min(corners), max(corners), not self.may_be_zero)
        # A divisor that is never below 0 may still be -0, unless it only gets there by underflow.
        if self.low < 0 or not other.is_positive:
            return Range(nonzero=not self.may_be_zero)
        return Range(self.low / other.high if 0 < other.high < inf else 0, inf, not self.may_be_zero)

    def squared(self) -> Range:
        return self.absolute().times(self.absolute())

    def rising(self, function: Callable[[float], float]) -> Range:
        """The image under a function that never falls."""
        return Range(_at(function, self.low), _at(function, self.high))

    def clipped(self, low: float, high: float) -> Range:
        nonzero = self.nonzero and low <= 0 < high
        return Range(min(max(self.low, low), high), min(max(self.high, low), high), nonzero)

    def loosened(self, absolute: float = 0) -> Range:
        """With room for a runtime's rounding errors."""
        low = self.low * (1 - math.copysign(SLACK, self.low)) - absolute
        high = self.high * (1 + math.copysign(SLACK, self.high)) + absolute
        return Range(low, high, not self.may_be_zero)


ANYTHING = Range()
ZERO = Range(0, 0)
ONE = Range(1, 1)


def exactly(number: float) -> Range:
    return ANYTHING if math.isnan(number) else Range(number, number)


def union(ranges: Iterable[Range]) -> Range:
    parts = list(ranges)
    if len(parts) < 2:
        return parts[0] if parts else ANYTHING
    return Range(
        min(part.low for part in parts),
        max(part.high for part in parts),
        not any(part.may_be_zero for part in parts),
        lowest_mask(parts),
    )


def lowest_mask(ranges: Iterable[Range]) -> Mark | None:
    return min((part.mask for part in ranges if part.mask), key=lambda mark: mark.number, default=None)


def _at(function: Callable[[float], float], number: float) -> float:
    try:
        return float(function(number))
    except OverflowError:
        return math.copysign(inf, number)
