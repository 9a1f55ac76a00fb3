"""How the elements of two tensors of one shape differ, read a few megabytes at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.changes.constants import Stored
from onnx_doctor.model.dtypes import COMPLEX
from onnx_doctor.model.equality import have_same_elements
from onnx_doctor.model.files import same_bytes
from onnx_doctor.model.index import Model
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import bracketed, quote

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
    return all(part.field for part in _parts(tensor))


def _parts(tensor: Stored) -> list[Tensor]:
    return [tensor] if isinstance(tensor, Tensor) else [*filter(None, (tensor.values, tensor.indices))]


def lost_parts(tensor: Stored) -> list[Tensor]:
    """Those that are in a data file, and cannot be read from it."""
    return [part for part in _parts(tensor) if part.external and not part.field]


def is_out_of_reach(old: Stored, new: Stored) -> bool:
    """Whether there is no telling if their elements are the same. A model is the same as itself."""
    was, now = _parts(old)[0].model, _parts(new)[0].model
    is_one_model = was.proto is now.proto or (was.snapshot is not None and was.snapshot == now.snapshot)
    return bool(lost_parts(old) or lost_parts(new)) and not is_one_model


def hold_the_same(old: Stored, new: Stored) -> bool:
    """Bit for bit, wherever each keeps its elements. No pair is read twice."""
    before, after = _parts(old), _parts(new)
    known = _compared(after[0].model)
    if (old, new) not in known:
        known[old, new] = len(before) == len(after) and all(map(_hold_the_same, before, after))
    return known[old, new]


@once_per_model
def _compared(_: Model) -> dict[tuple[Stored, Stored], bool]:
    return {}


def _hold_the_same(old: Tensor, new: Tensor) -> bool:
    if (old.dtype, old.dims) != (new.dtype, new.dims):
        return False
    if all(each.field and len(each.filled) + bool(each.external) <= 1 for each in (old, new)):
        return have_same_elements(old, new)
    # What is stored does not fit the type and dims, so it stands only for itself.
    return same_bytes(_as_stored(old), _as_stored(new))


def _as_stored(tensor: Tensor) -> Iterator[bytes]:
    for field in sorted(tensor.filled):
        if payload := tensor.payloads.get(field):
            yield from chain([field.encode()], payload.chunks())
        else:
            yield TensorProto(**{field: getattr(tensor.proto, field)}).SerializeToString()
    if tensor.external:
        yield from tensor.encoded_chunks() if tensor.field else [repr(tensor.external).encode()]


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
    return None if hold_the_same(old, new) else _numeric_difference(old, new)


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

    from onnx_doctor.model.arrays import regrouped

    wide = np.complex128 if {old.dtype, new.dtype} & set(COMPLEX) else np.float64
    changed, largest = 0, 0.0
    with np.errstate(all="ignore"):
        for was, now in zip(regrouped(old, _MOST_AT_ONCE), regrouped(new, _MOST_AT_ONCE), strict=False):
            differs = (was != now) & ((was == was) | (now == now))
            if count := int(np.count_nonzero(differs)):
                changed += count
                gap = float(np.abs(was[differs].astype(wide) - now[differs].astype(wide)).max())
                largest = float("inf") if np.isnan(gap) else max(largest, gap)
    return Difference(changed, largest) if changed else None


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
