"""Sizes to show or to recommend: they run, keep clear of what is known to go wrong, and are round."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from onnx_doctor.analysis.algebra.dims import Dim, substitute
from onnx_doctor.analysis.algebra.size_sets import nearest_size
from onnx_doctor.analysis.sizes.patterns import Pattern
from onnx_doctor.analysis.sizes.solver import Solver
from onnx_doctor.analysis.sizes.traced_ranges import traced_ranges

_LONGEST = 1 << 62
_USUAL_GREATEST = 1024
_TELLING_SIZES = (2, 19, 64, 223, 1024)
"""Small and large, odd and even."""


def round_example(solver: Solver, length: int) -> dict[str, int] | None:
    """A size for each axis, near 1 for a batch and near `length` for the others. None if none was found."""
    usual = {name: 1 if axis.is_batch else length for name, axis in solver.axes.items()}
    point = solver.example({name: _wanted(solver, name, size) for name, size in usual.items()})
    point = point or solver.example(usual)
    if point is None:
        return None
    for group in solver.groups:
        odd = [name for name in group if point[name] != usual[name] and name not in solver.declared]
        rounder = (solver.with_followers(point | sizes) for sizes in _rounded_up(solver, odd, point))
        point = next(filter(solver.takes, rounder), point)
    return point


def agree_in_examples(solver: Solver, a: Dim, b: Dim) -> bool:
    """Whether sizes that work were found, and none at which the two differ."""
    memo = solver.analysis.memo
    if agree_in_examples not in memo:
        wanted = ({name: size + at for at, name in enumerate(solver.axes)} for size in _TELLING_SIZES)
        memo[agree_in_examples] = list(filter(None, map(solver.example, wanted)))
    points = cast(list[dict[str, int]], memo[agree_in_examples])
    return bool(points) and all(substitute(a - b, point) == 0 for point in points)


def _wanted(solver: Solver, name: str, size: int) -> int:
    size = nearest_size((_trusted(solver, name),), size)
    return nearest_size(solver.declared[name], size) if name in solver.declared else size


def _rounded_up(solver: Solver, names: list[str], point: dict[str, int]) -> Iterator[dict[str, int]]:
    """To multiples of ever smaller powers of two."""
    for power in range(max((point[name] - 1 for name in names), default=0).bit_length(), 0, -1):
        sizes = {name: point[name] + -point[name] % (1 << power) for name in names}
        if all(size <= 2 * point[name] and size in _trusted(solver, name) for name, size in sizes.items()):
            yield sizes


def _trusted(solver: Solver, name: str) -> range:
    """Within the traced range, and short of any hazard."""
    bounds = [hazard.pattern for hazard in solver.hazards if hazard.names == (name,)]
    known = list(filter(None, [*bounds, traced_ranges(solver.analysis.model).get(name)]))
    least = max((each.least for each in known), default=0)
    greatest = min((each.greatest or _LONGEST for each in known), default=_LONGEST)
    return range(least, greatest + 1) or range(_LONGEST)


def recommended_sizes(solver: Solver, name: str, pattern: Pattern) -> range:
    """The evenly spaced sizes of a pattern that can be trusted, up to a usual end. There may be none."""
    trusted, (first, last, step) = _trusted(solver, name), pattern.lattice
    first = max(first, trusted.start + (first - trusted.start) % step)
    last = max(_USUAL_GREATEST, 16 * first) if last is None else last
    return range(first, min(last + 1, trusted.stop), step)
