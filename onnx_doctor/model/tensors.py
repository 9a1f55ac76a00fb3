"""A tensor in a model, wherever its data is: in the proto, left in the file, or external."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

from onnx import SparseTensorProto, TensorProto

from onnx_doctor.model.dtypes import COMPLEX, DTYPES, packed_bytes
from onnx_doctor.model.external import ExternalData
from onnx_doctor.model.files import CHUNK_BYTES, Snapshot
from onnx_doctor.model.payloads import Payload, payloads_of
from onnx_doctor.model.wire import header
from onnx_doctor.text.wording import bracketed, decode, quote

if TYPE_CHECKING:
    from onnx_doctor.model.index import Function, Model, Node, Value

DATA_FIELDS = (
    "raw_data",
    "float_data",
    "int32_data",
    "string_data",
    "int64_data",
    "double_data",
    "uint64_data",
)
_FIELD_NAMES: dict[object, str] = {field: field.name for field in TensorProto.DESCRIPTOR.fields}
LARGEST_SIZE = 2**63 - 1
_MOST_DIMS_SHOWN = 32
_NO_PAYLOADS: Mapping[str, Payload] = MappingProxyType({})
_CONTINUATION_BYTES = bytes(range(0x80, 0x100))


def element_count(dims: tuple[int, ...]) -> int | None:
    """The product of `dims`; None if one is negative or it does not fit in 64 bits."""
    if min(dims, default=0) < 0:
        return None
    if 0 in dims:  # runtimes multiply from the left, and refuse an overflow on the way
        return None if element_count(dims[: dims.index(0)]) is None else 0
    if len(dims) - dims.count(1) > 63:
        return None
    count = math.prod(dims)
    return count if count <= LARGEST_SIZE else None


@lru_cache(maxsize=1024)
def _layout(
    dims: tuple[int, ...], *filled: tuple[str, int]
) -> tuple[tuple[int, ...], int | None, Mapping[str, int]]:
    """Like tensors share these, which saves a tenth of a big model's index."""
    return dims, element_count(dims), dict(filled)


def _segment_size(segment: TensorProto.Segment, size: int | None) -> int | None:
    is_whole = segment.HasField("begin") and segment.HasField("end")
    is_inside = size is not None and 0 <= segment.begin <= segment.end <= size
    return segment.end - segment.begin if is_whole and is_inside else None


def dims_text(dims: tuple[int, ...]) -> str:
    """`[2,3]`, cut short where a faulty tensor has hundreds."""
    return bracketed(dims, _MOST_DIMS_SHOWN)


class Tensor:
    """An initializer, a tensor in an attribute, or the values or indices of a sparse tensor."""

    __slots__ = (
        *("dims", "dtype", "external", "filled", "has_notes", "model", "owner"),
        *("payloads", "proto", "role", "size", "stored_size"),
    )

    def __init__(self, proto: TensorProto, model: Model, owner: Value | Node | Function, role: str) -> None:
        self.proto = proto
        self.model = model
        self.owner = owner
        """Where findings about the tensor are reported."""
        self.role = role
        """`initializer`, or such as `attribute 'value'` and `indices of the initializer`."""
        self.dtype: int = proto.data_type
        self.payloads = _NO_PAYLOADS
        """The data that the reader left in the file, by field."""
        self.external: ExternalData | None = None
        dims: tuple[int, ...] = ()
        filled: dict[str, int] = {}
        self.has_notes = is_segment = False
        for descriptor, value in proto.ListFields():  # one call, since a model can have 100,000 tensors
            name = _FIELD_NAMES[descriptor]
            if name == "dims":
                dims = tuple(value[:])
            elif name in DATA_FIELDS and len(value):
                filled[name] = len(value)
            elif name == "external_data":
                self.payloads = payloads_of(proto, model.payloads)
                filled |= {field: payload.entries for field, payload in self.payloads.items()}
            elif name == "data_location":
                self.external = ExternalData.of(proto)
            elif name == "segment":
                is_segment = True
            elif name in ("doc_string", "metadata_props"):
                self.has_notes = True
        self.dims, self.size, self.filled = _layout(dims, *filled.items())
        """`filled` has the length of each data field that is not empty."""
        self.stored_size = _segment_size(proto.segment, self.size) if is_segment else self.size
        """The elements that it should hold: `size`, or those of its segment. None if that is invalid."""

    @classmethod
    def unlisted(cls, proto: TensorProto, model: Model) -> Tensor:
        """For reading a tensor that is not in the index. It has no owner to report on."""
        return cls(proto, model, cast("Function", model.graph), "tensor")

    @property
    def name(self) -> str:
        return decode(self.proto.name)

    @property
    def shape_text(self) -> str:
        return dims_text(self.dims)

    @property
    def label(self) -> str:
        """What a message calls it."""
        if self.role.endswith("initializer"):
            return f"{self.role} {quote(self.owner.name)}"
        return self.role

    @property
    def nbytes(self) -> int | None:
        """The bytes that the type and dims call for; None for strings and where either is invalid."""
        return None if self.size is None else packed_bytes(self.dtype, self.size)

    def entries_needed(self, field: str) -> int | None:
        """The length that `field` should have."""
        count = self.stored_size
        if count is None or self.dtype not in DTYPES:
            return None
        if field == "raw_data" or DTYPES[self.dtype].bits in (2, 4):
            return packed_bytes(self.dtype, count)
        return count * 2 if self.dtype in COMPLEX else count

    @property
    def field(self) -> str | None:
        """The field to read the elements from (`raw_data` if external); None if they cannot be read."""
        if self.size is None or self.dtype not in DTYPES or self.stored_size != self.size:
            return None
        if self.external:
            file, needed = self.model.data_file(self.external.location), self.nbytes
            if not isinstance(file, Snapshot) or needed is None or self.external.malformed:
                return None
            fits = self.external.offset + needed <= file.size and self.external.length in (None, needed)
            return "raw_data" if fits else None
        field = "raw_data" if "raw_data" in self.filled else DTYPES[self.dtype].field
        return field if self.filled.get(field, 0) == self.entries_needed(field) else None

    def encoded_chunks(self) -> Iterator[bytes]:
        """The bytes of `raw_data`, of the external range, or of a packed field left in the file."""
        if self.external:
            file = self.model.data_file(self.external.location)
            if self.field and isinstance(file, Snapshot):
                yield from file.chunks(self.external.offset, self.nbytes or 0)
        elif self.field and self.field in self.payloads:
            yield from self.payloads[self.field].chunks()
        else:
            raw = self.proto.raw_data
            yield from (raw[start : start + CHUNK_BYTES] for start in range(0, len(raw), CHUNK_BYTES))

    def typed_parts(self, field: str) -> Iterator[TensorProto]:
        """Protos whose `field`, one of the typed ones, holds this tensor's entries piece by piece."""
        if field not in self.payloads:
            yield TensorProto(**{field: getattr(self.proto, field)})
            return
        tail, number = b"", TensorProto.DESCRIPTOR.fields_by_name[field].number
        for chunk in self.payloads[field].chunks():
            chunk = tail + chunk
            whole = chunk.rstrip(_CONTINUATION_BYTES) if "int" in field else chunk
            tail = chunk[len(whole) :]
            yield TensorProto.FromString(header(number, len(whole)) + whole)

    def values(self, most: int) -> tuple[Any, ...] | None:
        """The elements in row-major order; None if there are over `most` or they cannot be read.

        The common types are decoded without NumPy, whose import takes longer than most checks.
        """
        if self.size is None or self.size > most or (field := self.field) is None:
            return None
        code = DTYPES[self.dtype].struct_code
        if field == "raw_data" and code:
            is_elsewhere = self.external or self.payloads
            raw = b"".join(self.encoded_chunks()) if is_elsewhere else self.proto.raw_data
            return struct.unpack(f"<{self.size}{code}", raw)
        if field not in self.payloads and (field == "string_data" or code in tuple("fdqiQ")):
            return tuple(getattr(self.proto, field)[:])
        if field not in self.payloads and field == "int32_data" and code:  # the low bytes of each entry
            entries = struct.pack(f"<{self.size}i", *self.proto.int32_data)
            layout = f"<{code}{4 - struct.calcsize(code)}x"
            return tuple([element for (element,) in struct.iter_unpack(layout, entries)])
        from onnx_doctor.model.arrays import chunks

        return tuple(element for chunk in chunks(self, widen=True) for element in chunk.tolist())


class SparseTensor:
    """A sparse initializer, or a sparse tensor in an attribute."""

    def __init__(
        self, proto: SparseTensorProto, model: Model, owner: Value | Node | Function, role: str
    ) -> None:
        self.proto = proto
        self.owner = owner
        self.role = role
        self.values = Tensor(proto.values, model, owner, f"values of the {role}")
        has_indices = proto.HasField("indices")
        self.indices = Tensor(proto.indices, model, owner, f"indices of the {role}") if has_indices else None
        self.dtype = self.values.dtype
        self.dims = tuple(proto.dims)
        self.size = element_count(self.dims)

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def label(self) -> str:
        return self.values.label.removeprefix("values of the ")
