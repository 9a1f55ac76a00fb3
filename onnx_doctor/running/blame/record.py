"""The floats of one run, kept on disk, and found again by their values."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from onnx_doctor.model.arrays import Array
from onnx_doctor.model.index import Value
from onnx_doctor.running.errors import RunError
from onnx_doctor.running.measures import is_float, is_mask

_SKETCH = 192
"""Elements that stand for a tensor in a search. They give its signal to noise to about 1 dB."""
_FEWEST_TELLING = 4
"""Fewer elements than this are alike by chance."""


class _Entry(NamedTuple):
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


@lru_cache(maxsize=256)
def _picks(size: int) -> Array:
    return np.arange(size) if size <= _SKETCH else np.random.default_rng(size).integers(0, size, _SKETCH)


def _sketch(array: Array) -> Array:
    picked = array.ravel()[_picks(array.size)].astype(np.float64)
    return np.where(np.isfinite(picked) & ~is_mask(picked), picked, 0)


def is_telling(array: Any) -> bool:
    """Whether another tensor with these elements must be the same quantity. Zeros could be anything."""
    return is_float(array) and array.size >= _FEWEST_TELLING and bool((array != array.flat[0]).any())


class Record:
    """Use it in a `with` block. Its memory is a sketch for each tensor."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by __exit__
        self._end = 0
        self._entries: dict[Value, _Entry] = {}
        self._others: dict[Value, Any] = {}
        self._telling: dict[tuple[int, ...], list[Value]] = {}
        self._sketches: dict[tuple[int, ...], Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __contains__(self, value: object) -> bool:
        return value in self._entries or value in self._others

    def add(self, value: Value, array: Any) -> None:
        """All of them come before the first search."""
        if not is_float(array):
            self._others[value] = array
            return
        self._entries[value] = _Entry(self._end, array.dtype, array.shape)
        try:
            self._end += self._file.write(np.ascontiguousarray(array).data) if array.size else 0
        except OSError as error:
            raise RunError(
                f"The temporary folder cannot hold the values of a run: {error.strerror}."
            ) from error
        if is_telling(array):
            self._telling.setdefault(array.shape, []).append(value)
            self._sketches.setdefault(array.shape, []).append(_sketch(array))

    def __getitem__(self, value: Value) -> Any:
        if value in self._others:
            return self._others[value]
        offset, dtype, shape = self._entries[value]
        array = np.empty(shape, dtype)
        self._file.seek(offset)
        self._file.readinto(array.reshape(-1).view(np.uint8).data)
        return array

    def shape(self, value: Value) -> tuple[int, ...] | None:
        """None for what is no float."""
        return self._entries[value].shape if value in self._entries else None

    def shaped(self, shape: tuple[int, ...]) -> Sequence[Value]:
        """The telling ones, in the order of the run."""
        return self._telling.get(shape, ())

    def nearest(self, array: Array) -> Iterator[tuple[Value, float]]:
        """The telling values of its shape, the most alike first, each with its noise over its signal."""
        if array.shape not in self._telling:
            return
        sketches = self._sketches[array.shape] = np.asarray(self._sketches[array.shape])
        sketch = _sketch(array)
        with np.errstate(all="ignore"):
            powers = np.einsum("ij,ij->i", sketches, sketches)
            noises = np.abs(powers - 2 * np.einsum("ij,j->i", sketches, sketch) + (sketch * sketch).sum())
            ratios = np.nan_to_num(noises / powers, nan=0)
        values = self._telling[array.shape]
        yield from ((values[at], float(ratios[at])) for at in np.argsort(ratios, kind="stable"))
