"""The sizes that work for one axis, as a pattern that a person can say."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

from onnx_doctor.text.wording import listing

_MOST_EXTRAS = 40


class Pattern(NamedTuple):
    """From `least` to `greatest`, the sizes that leave one of `rests` when divided by `period`."""

    least: int
    greatest: int | None = None
    period: int = 1
    rests: frozenset[int] = frozenset({0})
    extras: tuple[int, ...] = ()
    """Smaller sizes that work too, mostly because an axis of 1 broadcasts."""

    def __contains__(self, size: object) -> bool:
        assert isinstance(size, int)
        is_within = self.least <= size and (self.greatest is None or size <= self.greatest)
        return (is_within and size % self.period in self.rests) or size in self.extras

    def is_any(self, smallest: int) -> bool:
        return self == Pattern(smallest)

    @property
    def lattice(self) -> tuple[int, int | None, int]:
        """The first, the last and the step of evenly spaced sizes that all work: multiples, if those do."""
        step, rest = next(
            (step, rest)
            for step in range(1, self.period + 1)
            if not self.period % step
            for rest in sorted({rest % step for rest in self.rests})
            if self.rests.issuperset(range(rest, self.period, step))
        )
        first = self.least + (rest - self.least) % step
        return first, self.greatest and self.greatest - (self.greatest - rest) % step, step

    def rounded(self, size: int) -> int:
        """The next size of the lattice, or its last."""
        first, last, step = self.lattice
        size = max(first, size + (first - size) % step)
        return min(size, last or size)

    def python(self, size: str) -> str:
        """An exact test of the expression `size`."""
        if self.least == self.greatest:
            tests = [f"{size} == {self.least}"]
        else:
            tests = [
                f"{size} >= {self.least}"
                if self.greatest is None
                else f"{self.least} <= {size} <= {self.greatest}"
            ]
        if self.period > 1:
            runs = _runs(sorted(self.rests))
            rest = f"{size} % {self.period}"
            options = [_within(rest, *run) for run in runs]
            tests.append(options[0] if len(options) == 1 else f"({' or '.join(options)})")
        main = " and ".join(tests)
        extras = [_within(size, *run) for run in _runs(list(self.extras))]
        return " or ".join([f"({main})" if extras and len(tests) > 1 else main, *extras])

    def short(self) -> str:
        """For a table: `1..512`, `multiples of 32`."""
        first, last, step = self.lattice
        if step == 1 or first == last:
            return f"{first} or more" if last is None else str(first) if first == last else f"{first}..{last}"
        if first % step:
            return f"{first}, {first + step} and so on" + (f" up to {last}" if last else "")
        return (
            f"multiples of {step}"
            + (f" from {first}" if first > step else "")
            + (f" up to {last}" if last else "")
        )

    def others(self) -> str:
        """The sizes that work beside those of `short`, or nothing."""
        if len(self.rests) * self.lattice[2] == self.period:
            return listing(_run_text(*run) for run in _runs(list(self.extras)))
        stop = min(self.least + 3 * self.period, self.greatest or math.inf)
        runs = _runs([*self.extras, *(size for size in range(self.least, int(stop)) if size in self)])
        return ", ".join(_run_text(*run) for run in runs[:-1][:6] or runs) + " and so on"

    def failing(self, smallest: int) -> int | None:
        """A telling size that does not work: past the greatest, else between two that do, else too small."""
        if self.greatest is not None:
            return self.greatest + self.lattice[2]
        start = max(self.least, 64)
        sizes = (
            range(start, start + self.period) if self.period > 1 else range(self.least - 1, smallest - 1, -1)
        )
        return next((size for size in sizes if size not in self), None)


def fit(tried: dict[int, bool], period: int, is_endless: bool) -> Pattern | None:
    """The simplest pattern for these verdicts, in rising order. Untried sizes repeat with `period`.

    None if there is none, or if no size works.
    """
    working = [size for size, works in tried.items() if works]
    if not working:
        return None
    downward = [(size, works) for size, works in reversed(tried.items()) if is_endless or size <= working[-1]]
    best = None
    for step in (step for step in range(1, period + 1) if not period % step):
        verdicts: dict[int, bool] = {}
        least = working[-1]
        for size, works in downward:
            if verdicts.setdefault(size % step, works) != works:
                break
            least = size if works else least
        rests = frozenset(rest for rest, works in verdicts.items() if works)
        extras = tuple(size for size in working if size < least)
        is_repeated = step == 1 or is_endless or working[-1] - least >= step
        if (
            rests
            and is_repeated
            and (not is_endless or len(verdicts) == step)
            and (best is None or len(extras) < len(best.extras))
        ):
            best = Pattern(least, None if is_endless else working[-1], step, rests, extras)
    if best is None or len(best.extras) > _MOST_EXTRAS:
        return None
    gaps = [before for before, after in pairwise(tried) if after - before > 1 and before < best.least]
    return None if any(before - period < size <= before for before in gaps for size in best.extras) else best


def _runs(sizes: list[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for size in sizes:
        runs[-1:] = [(runs[-1][0], size)] if runs and runs[-1][1] == size - 1 else [*runs[-1:], (size, size)]
    return runs


def _within(size: str, first: int, last: int) -> str:
    return f"{size} == {first}" if first == last else f"{first} <= {size} <= {last}"


def _run_text(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"
