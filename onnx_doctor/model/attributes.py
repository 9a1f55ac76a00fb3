"""A node's attribute, or a function's default for one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from onnx import AttributeProto, TensorProto

from onnx_doctor.model.dtypes import DTYPES
from onnx_doctor.text.wording import decode

if TYPE_CHECKING:
    from onnx_doctor.model.index import Graph
    from onnx_doctor.model.tensors import SparseTensor, Tensor

VALUE_FIELDS: dict[int, str] = {
    AttributeProto.FLOAT: "f",
    AttributeProto.INT: "i",
    AttributeProto.STRING: "s",
    AttributeProto.TENSOR: "t",
    AttributeProto.GRAPH: "g",
    AttributeProto.SPARSE_TENSOR: "sparse_tensor",
    AttributeProto.TYPE_PROTO: "tp",
    AttributeProto.FLOATS: "floats",
    AttributeProto.INTS: "ints",
    AttributeProto.STRINGS: "strings",
    AttributeProto.TENSORS: "tensors",
    AttributeProto.GRAPHS: "graphs",
    AttributeProto.SPARSE_TENSORS: "sparse_tensors",
    AttributeProto.TYPE_PROTOS: "type_protos",
}
FIELD_TYPES = {field: attribute_type for attribute_type, field in VALUE_FIELDS.items()}
_FIELD_NAMES = {AttributeProto.DESCRIPTOR.fields_by_name[field]: field for field in FIELD_TYPES}
_LITERAL_TYPES = {"f": TensorProto.FLOAT, "i": TensorProto.INT64, "s": TensorProto.STRING}
_LITERAL_FIELDS = ("f", "i", "s", "floats", "ints", "strings")


class Attribute:
    __slots__ = ("filled", "graphs", "name", "proto", "reference", "tensors", "type")

    def __init__(self, proto: AttributeProto) -> None:
        self.proto = proto
        self.name = decode(proto.name)
        self.type: int = proto.type
        self.reference = decode(proto.ref_attr_name)
        """The attribute of the enclosing function that this one stands for, or an empty string."""
        self.filled = tuple([_FIELD_NAMES[field] for field, _ in proto.ListFields() if field in _FIELD_NAMES])
        """The value fields that are set. A sound attribute has the one that `type` names, or none."""
        self.graphs: tuple[Graph, ...] = ()
        self.tensors: tuple[Tensor | SparseTensor, ...] = ()

    @property
    def is_sound(self) -> bool:
        """Whether the type tag and the stored value agree."""
        return self.type in VALUE_FIELDS and self.filled in ((), (VALUE_FIELDS[self.type],))

    @property
    def value(self) -> Any:
        """A number, `str`, `Tensor`, `Graph` or `TypeProto`, or a list of them; None if there is none."""
        field = VALUE_FIELDS.get(self.type)
        if field is None or self.reference:
            return None
        if field in ("t", "g", "sparse_tensor"):
            held = self.graphs if field == "g" else self.tensors
            return held[0] if held else None
        if field in ("tensors", "graphs", "sparse_tensors"):
            return list(self.graphs if field == "graphs" else self.tensors)
        stored = getattr(self.proto, field)
        if field == "s":
            return decode(stored)
        if field == "strings":
            return [decode(text) for text in stored]
        return stored[:] if field in ("floats", "ints", "type_protos") else stored

    def as_tensor(self) -> TensorProto | None:
        """A copy of what a Constant gives as `value_float`, `value_ints` and the like."""
        field = VALUE_FIELDS.get(self.type, "")
        if field not in _LITERAL_FIELDS or self.reference:
            return None
        stored, dtype, is_list = getattr(self.proto, field), _LITERAL_TYPES[field[0]], len(field) > 1
        proto = TensorProto(data_type=dtype, dims=[len(stored)] if is_list else [])
        getattr(proto, DTYPES[dtype].field).extend(stored if is_list else [stored])
        return proto
