"""For which inputs a model equals the code that it came from, in words."""

import math
from collections.abc import Collection, Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from onnx_doctor.comparing.exports.survey import Survey
from onnx_doctor.comparing.verdict import Run
from onnx_doctor.text.wording import listing, printable

_MOST_BOUNDARIES = 3
"""On one axis. More of them are a pattern, such as odd and even."""
_CHEAP_SIZE = 32
"""Beyond it, an axis is tried no further than its sweep went."""
_OTHER_SEEDS = (1, 2)
_MOST_LISTED = 5


class Extent(NamedTuple):
    text: str
    """Such as `equal up to seq=32, differs from 33`."""
    pair: tuple[Run, Run] | None = None
    """An input on which the two are equal, and one much like it on which they differ."""


def extent_of(survey: Survey, likely: Collection[int]) -> Extent:
    """`likely` are sizes that the model may have been traced at. It adds runs to the survey."""
    return _by_padding(survey) or _by_size(survey, likely) or _by_scale(survey) or by_count(survey.runs)


def by_count(runs: list[Run]) -> Extent:
    equal, other = ([run for run in runs if run.passes == passes] for passes in (True, False))
    if not equal:
        return Extent("differs on every input that was tried" * (len(runs) > 1))
    return Extent(f"differs on {len(other)} of {len(runs)} inputs", (equal[0], other[0]))


def _by_padding(survey: Survey) -> Extent | None:
    failing = [run for run in survey.runs if not run.passes]
    if not all(run.sample.is_padded for run in failing):
        return None
    worst = min(failing, key=lambda run: run.rank)
    full = survey.sized(worst.sample.sizes, padded=False)
    return (
        Extent("equal without padding, differs only when padded", (full, worst))
        if full and full.passes
        else None
    )


def _by_scale(survey: Survey) -> Extent | None:
    equal, other = (
        {key: run for key, run in survey.scales.items() if run.passes == passes} for passes in (True, False)
    )
    if not (equal and other):
        return None
    pair = next(iter(equal.values())), next(iter(other.values()))
    return Extent(f"equal for {listing(equal)}, differs for {listing(other)}", pair)


def _by_size(survey: Survey, likely: Collection[int]) -> Extent | None:
    # At a size of 1, many a mistake has no effect, so one equal size does not end the search.
    wrong = {
        label: line for label, line in survey.lines.items() if sum(_verdicts(survey, label).values()) <= 1
    }
    survey.sweep(
        (label, size) for label, line in wrong.items() for size in likely if size <= max(_CHEAP_SIZE, *line)
    )
    found = [extent for label in survey.lines if (extent := _along(survey, label))]
    texts = dict.fromkeys(each.text for each in found)
    return Extent("; ".join(texts), found[0].pair) if found else None


def _verdicts(survey: Survey, label: str) -> dict[int, bool]:
    return {size: run.passes for size, run in sorted(survey.lines[label].items()) if run}


def _boundaries(survey: Survey, label: str) -> list[tuple[int, int]]:
    verdicts = _verdicts(survey, label)
    return [(low, high) for low, high in pairwise(verdicts) if verdicts[low] != verdicts[high]]


def _along(survey: Survey, label: str) -> Extent | None:
    """None if the size of this axis makes no difference."""
    for low, high in _boundaries(survey, label)[:_MOST_BOUNDARIES]:
        _bisect(survey, label, low, high)
    if not (boundaries := _boundaries(survey, label)):
        return None
    ends = {size: run for size in boundaries[-1] if (run := survey.at(label, size))}
    for size, run in ends.items():
        for seed in _OTHER_SEEDS:
            if (again := survey.sized({label: size}, seed=seed)) and again.passes != run.passes:
                return Extent(
                    "equal for some values, differs for others of the same sizes", _pair([run, again])
                )
    return Extent(_in_words(printable(label), _verdicts(survey, label)), _pair(ends.values()))


def _pair(runs: Iterable[Run]) -> tuple[Run, Run]:
    other, equal = sorted(runs, key=lambda run: run.passes)
    return equal, other


def _bisect(survey: Survey, label: str, low: int, high: int) -> None:
    """One step further on each side tells a boundary from a pattern."""
    below = _verdicts(survey, label)[low]
    while high - low > 1:
        middle = (low + high) // 2
        nearby = (size for size in (middle, middle + 1) if size < high)
        size, run = next(((size, run) for size in nearby if (run := survey.at(label, size))), (0, None))
        if run is None:
            return
        low, high = (size, high) if run.passes == below else (low, size)
    survey.at(label, low - 1)
    survey.at(label, high + 1)


def _in_words(label: str, verdicts: dict[int, bool]) -> str:
    equal, other = ([size for size in verdicts if verdicts[size] == passes] for passes in (True, False))
    stretches = [(passes, list(sizes)) for passes, sizes in groupby(verdicts, verdicts.__getitem__)]
    if len(equal) == 1:
        return f"equal only at {label}={equal[0]}"
    if len(other) == 1:
        return f"differs only at {label}={other[0]}"
    match stretches:
        case [(True, first), (False, second)]:
            return f"equal up to {label}={first[-1]}, differs from {second[0]}"
        case [(False, first), (True, second)]:
            return f"differs up to {label}={first[-1]}, equal from {second[0]}"
        case [_, (passes, middle), _]:
            return f"{'equal' if passes else 'differs'} only from {label}={middle[0]} to {middle[-1]}"
    if len(equal) == 2:
        return f"equal only at {label}={listing(equal)}"
    if (step := math.gcd(*equal)) > 1 and all(size % step for size in other):
        return f"equal only where {label} is a multiple of {step}"
    good, bad = (listing(sizes, most=_MOST_LISTED) for sizes in (equal, other))
    return f"equal at {label}={good}, differs at {bad}"
