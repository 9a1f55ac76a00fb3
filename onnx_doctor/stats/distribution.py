"""How the elements of an array are distributed, in bounded memory.

An array that fits is sorted. A larger one is read twice: a sample from the first pass brackets the
median, and the second pass keeps only what falls in that bracket, so the median is exact even then.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from onnx_doctor.model.arrays import Array

Chunks = Callable[[], Iterable[Array]]

LARGEST_SORTED = 64 << 20
"""In bytes."""
MOST_DISTINCT = 1 << 16
"""How many distinct values are counted in an array that is not sorted."""
_SAMPLE = 1 << 20
_BRACKET = 0.005  # ten standard deviations of a rank in the sample


def unmeasured(size: int | None) -> dict[str, Any]:
    """The figures of an array that holds no numbers, or cannot be read."""
    figures: dict[str, Any] = dict.fromkeys(("min", "max", "mean", "median", "size", "n_distinct"))
    figures |= {"size": size, "n_zeros": None, "n_nan": None, "n_inf": None}
    return figures | {"hist": (np.zeros(0, np.int64), np.zeros(0))}


def distribution(chunks: Chunks, size: int, bins: int, implicit_zeros: int = 0) -> dict[str, Any]:
    """`size` counts the elements in `chunks`. NaN and infinities are counted, and left out of the rest."""
    scan = _Scan(size)
    for chunk in chunks():
        scan.take(_real(chunk))
    figures = unmeasured(size + implicit_zeros)
    figures |= {"n_zeros": scan.zeros + implicit_zeros, "n_nan": scan.nan, "n_inf": scan.infinite}
    count = scan.finite + implicit_zeros
    if not count:
        return figures | {"n_distinct": 0}

    kept = scan.kept[: scan.filled]
    kept.sort()
    extremes = np.array(scan.extremes + [0] * bool(implicit_zeros), kept.dtype)
    edges = _edges(extremes, bins)
    # The two middle elements, as ranks among the stored ones. Implicit zeros come after the negatives.
    ranks = [
        rank if rank < scan.negative else rank - implicit_zeros
        for rank in ((count - 1) // 2, count // 2)
        if not scan.negative <= rank < scan.negative + implicit_zeros
    ]
    if scan.whole:
        counts, middle = np.histogram(kept, edges)[0], [kept[rank] for rank in ranks]
        distinct: int | None = int(np.count_nonzero(kept[1:] != kept[:-1])) + bool(len(kept))
    else:
        counts, middle = _second_pass(chunks, edges, kept, ranks, scan.finite)
        distinct = None if scan.distinct is None else len(scan.distinct)
    return figures | {
        "min": extremes.min().item(),
        "max": extremes.max().item(),
        "mean": scan.scaled_sum * (scan.scale / count),
        "median": sum((float(element) / 2 for element in middle), 0.0),
        "n_distinct": None if distinct is None else distinct + bool(implicit_zeros and not scan.zeros),
        "hist": (counts + np.histogram([0], edges)[0] * implicit_zeros, edges),
    }


class _Scan:
    """The first pass. It keeps the finite elements, or a sample of them if they are too many."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.scale = float(1 << size.bit_length())
        """The sum is divided by this, so that it cannot overflow."""
        self.scaled_sum = 0.0
        self.finite = self.zeros = self.negative = self.nan = self.infinite = self.filled = 0
        self.extremes: list[Any] = []
        self.whole = True
        self.kept: Array = np.empty(0)
        self.distinct: Array | None = None

    def take(self, chunk: Array) -> None:
        if not len(self.kept):
            self.whole = self.size * chunk.itemsize <= LARGEST_SORTED
            self.kept = np.empty(self.size if self.whole else _SAMPLE, chunk.dtype)
            self.distinct = None if self.whole else chunk[:0]
        finite = _finite(chunk)
        nan = int(np.count_nonzero(np.isnan(chunk))) if len(finite) < len(chunk) else 0
        self.nan += nan
        self.infinite += len(chunk) - len(finite) - nan
        if len(finite):
            self._take_finite(finite)

    def _take_finite(self, chunk: Array) -> None:
        self.finite += len(chunk)
        self.zeros += int(np.count_nonzero(chunk == 0))
        self.negative += int(np.count_nonzero(chunk < 0))
        self.scaled_sum += float(np.divide(chunk, self.scale, dtype=np.float64).sum())
        self.extremes += [chunk.min(), chunk.max()]
        if self.distinct is not None:
            distinct = np.union1d(self.distinct, chunk)
            self.distinct = distinct if len(distinct) <= MOST_DISTINCT else None
        if not self.whole:
            share = -(-self.finite * _SAMPLE // self.size) - self.filled
            chunk = np.random.default_rng(self.finite).choice(chunk, share)
        self.kept[self.filled : self.filled + len(chunk)] = chunk
        self.filled += len(chunk)


def _second_pass(
    chunks: Chunks, edges: Array, sample: Array, ranks: list[int], count: int
) -> tuple[Array, list[Any]]:
    counts = np.zeros(len(edges) - 1, np.int64)
    low, high = _bracket(sample, ranks[0] / count) if ranks else (np.inf, -np.inf)
    below, tallies = 0, []
    for chunk in map(_finite, map(_real, chunks())):
        counts += np.histogram(chunk, edges)[0]
        below += int(np.count_nonzero(chunk < low))
        tallies.append(np.unique(chunk[(chunk >= low) & (chunk <= high)], return_counts=True))
    values, repeats = map(np.concatenate, zip(*tallies, strict=True))
    order = values.argsort()
    passed = below + repeats[order].cumsum()
    return counts, [values[order[np.searchsorted(passed[:-1], rank, "right")]] for rank in ranks]


def _bracket(sample: Array, quantile: float) -> tuple[Any, Any]:
    margin = _BRACKET * _SAMPLE
    first, last = int(quantile * len(sample) - margin), int(quantile * len(sample) + margin)
    return sample[first] if first > 0 else -np.inf, sample[last] if last < len(sample) else np.inf


def _edges(extremes: Array, bins: int) -> Array:
    """NumPy's own, unless the range is too narrow or too wide for them."""
    if bins < 1:
        raise ValueError(f"bins must be 1 or more, not {bins}.")
    try:
        with np.errstate(over="raise", invalid="raise"):
            return np.histogram_bin_edges(extremes, bins)
    except (ValueError, FloatingPointError):
        low, high, steps = float(extremes.min()), float(extremes.max()), np.linspace(0, 1, bins + 1)
        with np.errstate(over="ignore"):
            return np.maximum.accumulate(np.clip(low * (1 - steps) + high * steps, low, high))


def _real(chunk: Array) -> Array:
    if chunk.dtype.kind == "c":
        magnitudes: Array = np.abs(chunk)
        return magnitudes
    return chunk.astype({"?": "B", "e": "f"}.get(chunk.dtype.char, chunk.dtype), copy=False)


def _finite(chunk: Array) -> Array:
    mask = np.isfinite(chunk)
    return chunk if mask.all() else chunk[mask]
