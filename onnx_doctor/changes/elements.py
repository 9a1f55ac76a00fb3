"""How the elements of two tensors of one shape differ, read a few megabytes at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from onnx import TensorProto

from onnx_doctor.changes.constants import Stored, is_setting
from onnx_doctor.model.dtypes import COMPLEX
from onnx_doctor.model.files import same_bytes
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import bracketed, quote

if TYPE_CHECKING:
    from onnx_doctor.model.arrays import Array

_MOST_AT_ONCE = 1 << 18
_MOST_SHOWN = 16


class Difference(NamedTuple):
    count_changed: int
    largest: float | None
    """None for strings and sparse patterns. Infinite where one side is not finite."""

    def describe(self, size: int | None) -> str:
        text = f"{self.count_changed:,} of {size or 0:,} values differ{'s' * (self.count_changed == 1)}"
        if self.largest == float("inf"):
            return f"{text}, some by an infinity or a NaN"
        return text if self.largest is None else f"{text}, by at most {self.largest:.3g}"


def is_readable(tensor: Stored) -> bool:
    parts = [tensor] if isinstance(tensor, Tensor) else [tensor.values, tensor.indices]
    return all(part.field for part in parts if part)


def difference(old: Stored, new: Stored) -> Difference | None:
    """None if they hold the same numbers, in whatever type, or if one cannot be read. A NaN equals a NaN."""
    if not (is_readable(old) and is_readable(new)):
        return None
    if isinstance(old, SparseTensor) or isinstance(new, SparseTensor):
        return _sparse_difference(old, new)
    if TensorProto.STRING in (old.dtype, new.dtype):
        pairs = zip(old.proto.string_data, new.proto.string_data, strict=False)
        changed = (old.size or 0) - sum(was == now for was, now in pairs)
        return Difference(changed, None) if changed else None
    if old.dtype == new.dtype and _are_stored_alike(old, new):
        return None
    return _numeric_difference(old, new)


def _are_stored_alike(old: Tensor, new: Tensor) -> bool:
    """The usual case, which needs no NumPy."""
    if old.field == new.field == "raw_data":
        return same_bytes(old.encoded_chunks(), new.encoded_chunks())
    return is_setting(old) and old.values(old.size or 0) == new.values(new.size or 0)


def _sparse_difference(old: Stored, new: Stored) -> Difference | None:
    """With another pattern, every stored value counts as changed."""
    if isinstance(old, SparseTensor) and isinstance(new, SparseTensor) and old.values.dims == new.values.dims:
        was, now = old.indices, new.indices
        if was is now or (was and now and was.dims == now.dims and not difference(was, now)):
            return difference(old.values, new.values)
    return Difference(
        max(each.values.size or 0 for each in (old, new) if isinstance(each, SparseTensor)), None
    )


def _numeric_difference(old: Tensor, new: Tensor) -> Difference | None:
    import numpy as np

    wide = np.complex128 if {old.dtype, new.dtype} & set(COMPLEX) else np.float64
    changed, largest = 0, 0.0
    with np.errstate(all="ignore"):
        for was, now in _side_by_side(old, new):
            differs = (was != now) & ((was == was) | (now == now))
            if count := int(np.count_nonzero(differs)):
                changed += count
                gap = float(np.abs(was[differs].astype(wide) - now[differs].astype(wide)).max())
                largest = float("inf") if np.isnan(gap) else max(largest, gap)
    return Difference(changed, largest) if changed else None


def _side_by_side(old: Tensor, new: Tensor) -> Iterator[tuple[Array, Array]]:
    """Pieces of equal length, although each tensor is read in pieces that suit its own type."""
    from onnx_doctor.model.arrays import chunks

    others = chunks(new, widen=True)
    ahead = None
    for chunk in chunks(old, widen=True):
        while len(chunk):
            if ahead is None or not len(ahead):
                ahead = next(others)
            shared = min(len(chunk), len(ahead), _MOST_AT_ONCE)
            yield chunk[:shared], ahead[:shared]
            chunk, ahead = chunk[shared:], ahead[shared:]


def elements_text(tensor: Stored) -> str | None:
    """`[1,-1]` or `0.5`; None if there are too many to show."""
    values = tensor.values(_MOST_SHOWN) if isinstance(tensor, Tensor) else None
    if values is None:
        return None
    return bracketed(map(element_text, values), _MOST_SHOWN) if tensor.dims else element_text(values[0])


def element_text(element: object) -> str:
    if isinstance(element, str | bytes):
        return quote(element)
    return f"{element:.7g}" if isinstance(element, float) else str(element)
