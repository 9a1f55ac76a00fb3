"""A sparse tensor's parts, and the range and order of its indices."""

import math
import struct
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from onnx import TensorProto

from onnx_doctor.lint.checks import check, sparse_tensors
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES, dtype_name
from onnx_doctor.model.tensors import LARGEST_SIZE, SparseTensor, Tensor, dims_text
from onnx_doctor.text.wording import counted

_INDICES_AT_ONCE = 1 << 16


def _structure_fault(sparse: SparseTensor) -> str | None:
    values, indices = sparse.values, sparse.indices
    if not sparse.proto.HasField("values"):
        return None  # `undefined-tensor-dtype` says that of its values
    if len(values.dims) != 1:
        return f"has values with the dims {values.shape_text}, where rank 1 is needed"
    if min(sparse.dims, default=0) <= 0:
        return f"has the dims {dims_text(sparse.dims)}, where one or more positive sizes are needed"
    if indices and indices.dtype in DTYPES and indices.dtype != TensorProto.INT64:
        return f"has {dtype_name(indices.dtype)} indices, where int64 is needed"
    if indices and indices.external:
        return "has its indices in external data, which onnx.checker refuses"
    return None


def _size_fault(sparse: SparseTensor) -> str | None:
    indices, stored = sparse.indices, sparse.values.size
    if stored is None or len(sparse.values.dims) != 1 or not sparse.dims:
        return None
    if indices is None:
        return f"has {counted(stored, 'value')}, but no indices" if stored else None
    if indices.size is not None and indices.dims not in ((stored,), (stored, len(sparse.dims))):
        return (
            f"has indices with the dims {indices.shape_text}, but {counted(stored, 'value')} "
            f"at rank {len(sparse.dims)} need [{stored}] or [{stored},{len(sparse.dims)}]"
        )
    return None


@check("invalid-sparse-tensor", on=sparse_tensors)
def invalid_sparse_tensor(sparse: SparseTensor) -> Iterator[Finding]:
    if fault := _structure_fault(sparse):
        yield Finding(sparse.owner, f"The {sparse.label} {fault}.")


@check("invalid-sparse-indices-size", on=sparse_tensors)
def invalid_sparse_indices_size(sparse: SparseTensor) -> Iterator[Finding]:
    if fault := _size_fault(sparse):
        yield Finding(sparse.owner, f"The {sparse.label} {fault}.")


@check("sparse-indices-out-of-range", on=sparse_tensors)
def sparse_indices_out_of_range(sparse: SparseTensor) -> Iterator[Finding]:
    if (indices := _readable_indices(sparse)) is None:
        return
    bounds = sparse.dims if len(indices.dims) == 2 else (sparse.size or LARGEST_SIZE + 1,)
    done = 0
    for part in _parts(indices):
        for axis, bound in enumerate(bounds):
            column = part[(axis - done) % len(bounds) :: len(bounds)] or [0]
            if min(column) < 0 or max(column) >= bound:
                index = next(index for index in column if not 0 <= index < bound)
                where = f"on axis {axis} of" if len(indices.dims) == 2 else f"for the {bound:,} elements of"
                message = f"has the index {index:,}, which is out of range {where} {dims_text(sparse.dims)}"
                yield Finding(sparse.owner, f"The {sparse.label} {message}.")
                return
        done += len(part)


@check("unsorted-sparse-indices", on=sparse_tensors)
def unsorted_sparse_indices(sparse: SparseTensor) -> Iterator[Finding]:
    return _first_disorder(sparse, rank=1)


@check("sparse-indices-not-lexicographic", on=sparse_tensors)
def sparse_indices_not_lexicographic(sparse: SparseTensor) -> Iterator[Finding]:
    return _first_disorder(sparse, rank=2)


def _first_disorder(sparse: SparseTensor, rank: int) -> Iterator[Finding]:
    indices = _readable_indices(sparse)
    if indices is None or len(indices.dims) != rank:
        return
    flat = chain.from_iterable(_parts(indices))
    rows = zip(*[flat] * math.prod(indices.dims[1:]), strict=True)
    for position, pair in enumerate(pairwise(rows), 1):
        if pair[0] >= pair[1]:
            earlier, later = (dims_text(row) if rank == 2 else row[0] for row in pair)
            fault = f"{later} twice" if earlier == later else f"{later} after {earlier}"
            yield Finding(
                sparse.owner, f"The {sparse.label} has the index {fault}, at position {position:,}."
            )
            return


def _readable_indices(sparse: SparseTensor) -> Tensor | None:
    indices = sparse.indices
    if not indices or indices.dtype != TensorProto.INT64 or not indices.field or not sparse.values.size:
        return None
    is_sound = sparse.proto.HasField("values") and not _structure_fault(sparse) and not _size_fault(sparse)
    return indices if is_sound else None


def _parts(indices: Tensor) -> Iterator[Sequence[int]]:
    if indices.field != "raw_data":
        for part in indices.typed_parts("int64_data"):
            entries = part.int64_data
            yield from (
                entries[at : at + _INDICES_AT_ONCE] for at in range(0, len(entries), _INDICES_AT_ONCE)
            )
        return
    for chunk in indices.encoded_chunks():
        yield struct.unpack(f"<{len(chunk) // 8}q", chunk)
