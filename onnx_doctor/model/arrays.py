"""A tensor's elements as NumPy arrays, a few megabytes at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.model.dtypes import COMPLEX, DTYPES, FLOATS

if TYPE_CHECKING:
    from onnx_doctor.model.tensors import Tensor

Array = NDArray[Any]


def chunks(tensor: Tensor, *, widen: bool = False) -> Iterator[Array]:
    """The elements in row-major order, as flat read-only arrays. Nothing if `tensor.field` is None.

    With `widen`, the types that NumPy lacks (bfloat16, float8, 4-bit) come as float32 or int8.
    """
    remaining = tensor.size or 0
    for chunk in _decode(tensor) if tensor.field and remaining else ():
        chunk = chunk[:remaining]  # a packed type pads its last byte
        remaining -= len(chunk)
        if widen and chunk.dtype.isbuiltin == 2:
            chunk = chunk.astype(np.float32 if tensor.dtype in FLOATS else np.int8)
        yield chunk


def array(tensor: Tensor, *, widen: bool = False) -> Array | None:
    """The whole tensor in memory, flat; None if it cannot be read. Mind `tensor.size` first."""
    if tensor.field is None:
        return None
    parts = list(chunks(tensor, widen=widen))
    return np.concatenate(parts) if parts else np.empty(0, helper.tensor_dtype_to_np_dtype(tensor.dtype))


def regrouped(tensor: Tensor, length: int) -> Iterator[Array]:
    """Like `chunks` with `widen`, but each save the last has `length` elements, whatever the type."""
    parts: list[Array] = []
    missing = length
    for chunk in chunks(tensor, widen=True):
        while len(chunk) >= missing:
            yield np.concatenate([*parts, chunk[:missing]]) if parts else chunk[:missing]
            chunk, parts, missing = chunk[missing:], [], length
        if len(chunk):
            parts.append(chunk)
            missing -= len(chunk)
    if parts:
        yield np.concatenate(parts)


def _decode(tensor: Tensor) -> Iterator[Array]:
    field, bits = tensor.field or "", DTYPES[tensor.dtype].bits
    if field == "string_data":
        yield np.array(tensor.proto.string_data[:], dtype=object)
    elif field != "raw_data" and (field not in tensor.payloads or "int" in field):
        yield from (_from_typed(part, tensor.dtype, field) for part in tensor.typed_parts(field))
    elif bits < 8:
        for chunk in tensor.encoded_chunks():
            packed = TensorProto(data_type=tensor.dtype, dims=[len(chunk) * 8 // bits], raw_data=chunk)
            yield numpy_helper.to_array(packed)
    else:
        dtype = helper.tensor_dtype_to_np_dtype(tensor.dtype)
        yield from (np.frombuffer(chunk, dtype) for chunk in tensor.encoded_chunks())


def _from_typed(proto: TensorProto, dtype: int, field: str) -> Array:
    entries, bits = len(getattr(proto, field)), DTYPES[dtype].bits
    proto.data_type = dtype
    proto.dims.append(
        entries * 8 // bits if bits in (2, 4) else entries // 2 if dtype in COMPLEX else entries
    )
    return numpy_helper.to_array(proto)
