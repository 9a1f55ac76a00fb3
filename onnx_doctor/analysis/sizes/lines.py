"""Clauses along one line: one size varies, and the others stay as they are."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile

from onnx_doctor.analysis.algebra.clauses import Clause
from onnx_doctor.analysis.sizes.growth import Growth, NotLinearError
from onnx_doctor.analysis.sizes.patterns import Pattern, fit
from onnx_doctor.analysis.sizes.predicates import Point, predicate

MOST_TRIES = 1_000_000
"""How often one model's clauses may be evaluated."""
_LONGEST_PERIOD = 1 << 14
_SETTING_UP = 20
_SAMPLED = 2048
_HUGE = 10**9 // 2
"""No axis is that long, but exporters write more than that for an open end."""


class OutOfEffortError(Exception):
    """The solver has tried as many sizes as it may."""


class Effort:
    def __init__(self) -> None:
        self.left = MOST_TRIES

    def spend(self, tries: int) -> None:
        if tries > self.left:
            raise OutOfEffortError
        self.left -= tries


class Line:
    """Where all of `clauses` hold, and not all of `but`, if that is given."""

    def __init__(
        self,
        clauses: Sequence[Clause],
        growing: Collection[str],
        point: Point,
        least: int,
        effort: Effort,
        but: Sequence[Clause] = (),
    ) -> None:
        self._holds, self._excluded = predicate(tuple(clauses)), predicate(tuple(but) or ((),))
        self._growing, self._point, self._least, self._effort = growing, dict(point), least, effort
        effort.spend(_SETTING_UP * (len(clauses) + 1))
        growth = Growth(growing, point)
        self.is_proved = True
        """False if sizes beyond those that were tried may behave otherwise."""
        try:
            growth.add([*clauses, *but])
        except (NotLinearError, OverflowError):
            self.is_proved = False
            growth.crossings.add((least, _SAMPLED))
        if growth.period > _LONGEST_PERIOD:
            raise OutOfEffortError
        self._period = growth.period
        crossings = [
            (max(first, least), last) for first, last in growth.crossings if last >= least and first < _HUGE
        ]
        self._crossings = sorted({(least, least), *crossings})

    def works(self, size: int) -> bool:
        for name in self._growing:
            self._point[name] = size
        return self._holds(self._point) and not self._excluded(self._point)

    @cached_property
    def _tried(self) -> dict[int, bool]:
        """Each crossing, and two periods on either side of it."""
        tried: dict[int, bool] = {}
        done = self._least - 1
        for first, last in self._crossings:
            sizes = range(max(first - 2 * self._period, done + 1), last + 2 * self._period + 1)
            self._effort.spend(len(sizes))
            tried.update(zip(sizes, map(self.works, sizes), strict=True))
            done = max(done, sizes.stop - 1)
        return tried

    @property
    def is_empty(self) -> bool:
        return not any(self._tried.values())

    @cached_property
    def pattern(self) -> Pattern | None:
        """None if no size works, or if those that do follow no pattern."""
        return fit(self._tried, self._period, any(islice(reversed(self._tried.values()), self._period)))

    def first(self, sizes: range, *, working: bool) -> int | None:
        """The smallest of `sizes` that works, or that does not."""
        return next((size for size in self._telling(sizes) if self.works(size) == working), None)

    def _telling(self, sizes: range) -> Iterator[int]:
        """Those of `sizes` that the others repeat, in rising order."""
        done = 0
        for first, last in [(sizes.start, sizes.start), *self._crossings]:
            start, stop = (max(0, -((sizes.start - end) // sizes.step)) for end in (first, last + 1))
            chosen = sizes[max(start, done) : stop + self._period]
            self._effort.spend(len(chosen))
            yield from chosen
            done = max(done, stop + self._period)

    def nearest(self, size: int) -> int | None:
        """The first size from this one on that works, else the greatest."""
        found = self.first(range(max(size, self._least), _HUGE), working=True)
        return (
            found
            if found is not None
            else max((each for each, works in self._tried.items() if works), default=None)
        )

    def roundest(self, size: int, wanted: int) -> int:
        """Of the sizes just below one that works, the one that halves best. The wanted size stays."""
        below = takewhile(self.works, range(size, max(size // 2, size - _SAMPLED), -1))
        return size if size >= wanted else max(below, key=lambda each: each & -each, default=size)
