"""A model as lines of text for a diff: a line per node, value and tensor, and no weights.

onnx's printer will not do. It leaves out much that a fix changes, such as metadata and type tags.
Here every field that has no short form below is printed in full, so no change goes unseen.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from google.protobuf.message import Message
from onnx import (
    AttributeProto,
    NodeProto,
    OperatorSetIdProto,
    StringStringEntryProto,
    TensorProto,
    TensorShapeProto,
    ValueInfoProto,
)

from onnx_doctor.model.attributes import VALUE_FIELDS
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.model.index import Model
from onnx_doctor.model.payloads import MARKER
from onnx_doctor.model.tensors import DATA_FIELDS, Tensor
from onnx_doctor.model.types import Style, Type, read_type, type_text
from onnx_doctor.text.wording import byte_size, decode, printable

_MOST_ITEMS = 16
_MOST_CHARACTERS = 200
_MOST_SHAPE_ITEMS = 8
_PLAIN_NAME = re.compile(r"[\w./:+-]+")
_SECTIONS = {"name": -4, "input": -3, "initializer": -2, "sparse_initializer": -1, "graph": 1, "functions": 2}

Head = tuple[str, tuple[str, ...]]
"""A message's line, and the fields that the line stands for."""


def listing(model: Model) -> list[str]:
    return list(_fields(model.proto, (), "", model))


def _fields(message: Message, shown: tuple[str, ...], indent: str, model: Model) -> Iterator[str]:
    fields = [(field, value) for field, value in message.ListFields() if field.name not in shown]
    for field, value in sorted(fields, key=lambda pair: _SECTIONS.get(pair[0].name, 0)):
        if field.message_type is None:
            if value != "":
                yield f"{indent}{field.name}: {_value(value)}"
            continue
        for inner in [value] if isinstance(value, Message) else value:
            if isinstance(inner, StringStringEntryProto) and inner.key == MARKER:
                continue
            head, covered = _HEADS[type(inner)](inner, model) if type(inner) in _HEADS else ("", ())
            yield f"{indent}{field.name}: {head}".rstrip()
            yield from _fields(inner, covered, indent + "  ", model)


def _value(value: Any) -> str:
    if isinstance(value, str | bytes):
        text = printable(decode(value).replace("\\", "\\\\").replace('"', '\\"'))
        if len(text) <= _MOST_CHARACTERS:
            return f'"{text}"'
        return f'"{text[:_MOST_CHARACTERS]}..." <{len(value):,} characters, {_checksum([text])}>'
    if isinstance(value, int | float):
        return f"{value:.9g}" if isinstance(value, float) else str(value)
    if len(value) > _MOST_ITEMS:
        return f"<{len(value):,} items, {_checksum(value)}>"
    return f"[{', '.join(map(_value, value))}]"


def _checksum(items: Iterable[object]) -> str:
    return f"crc {zlib.crc32(ascii(list(items)).encode()):08x}"


def _name(name: str | bytes) -> str:
    return name if isinstance(name, str) and _PLAIN_NAME.fullmatch(name) else _value(name)


def _node(node: NodeProto, model: Model) -> Head:
    operator = f"{_name(node.domain)}.{_name(node.op_type)}" if node.domain else _name(node.op_type)
    call = f"{', '.join(map(_name, node.output))} = {operator}({', '.join(map(_name, node.input))})"
    return f"[{_name(node.name)}] {call}" if node.name else call, (
        "name",
        "domain",
        "op_type",
        "input",
        "output",
    )


def _attribute(attribute: AttributeProto, model: Model) -> Head:
    head = f"{AttributeProto.AttributeType.Name(attribute.type).lower()} {_name(attribute.name)}"
    field = VALUE_FIELDS.get(attribute.type)
    stored = {descriptor.name: value for descriptor, value in attribute.ListFields()}
    if field in ("f", "i", "s", "floats", "ints", "strings") and field in stored:
        return f"{head} = {_value(stored[field])}", ("name", "type", field)
    return head, ("name", "type")


def _value_info(entry: ValueInfoProto, model: Model) -> Head:
    return f"{type_text(read_type(entry.type), _IN_FULL)} {_name(entry.name)}", ("name", "type")


def _shape(tensor: Type) -> str:
    return "" if tensor.shape is None else f"[{','.join(map(_dim, tensor.dimensions))}]"


def _other_type(other: Type) -> str:
    return (
        f"opaque({_name(other.proto.domain)}, {_name(other.proto.name)})"
        if other.proto is not None
        else "untyped"
    )


_IN_FULL = Style(dtype=dtype_name, shape=_shape, other=_other_type)


def _dim(dim: TensorShapeProto.Dimension) -> str:
    if dim.HasField("dim_param"):
        name = _name(dim.dim_param)
        return f'"{name}"' if name.lstrip("-").isdigit() else name
    return str(dim.dim_value) if dim.HasField("dim_value") else "?"


def _tensor(proto: TensorProto, model: Model) -> Head:
    tensor = Tensor.unlisted(proto, model)
    head = f"{dtype_name(tensor.dtype)}{tensor.shape_text}"
    head += f" {_name(proto.name)}" if proto.name else ""
    is_shape = tensor.dtype in (TensorProto.INT64, TensorProto.BOOL) and not tensor.external
    if is_shape and (values := tensor.values(_MOST_SHAPE_ITEMS)) is not None:
        data = _value(values)
    else:
        size = "data" if tensor.nbytes is None else byte_size(tensor.nbytes)
        data = "<external>" if tensor.external else f"<{size}>" if tensor.filled else "<no data>"
    return f"{head} = {data}", ("name", "data_type", "dims", "data_location", *DATA_FIELDS)


def _opset(opset: OperatorSetIdProto, model: Model) -> Head:
    return f"{_value(opset.domain)} {opset.version}", ("domain", "version")


def _entry(entry: StringStringEntryProto, model: Model) -> Head:
    return f"{_name(entry.key)} = {_value(entry.value)}", ("key", "value")


_HEADS: dict[type, Callable[[Any, Model], Head]] = {
    NodeProto: _node,
    AttributeProto: _attribute,
    ValueInfoProto: _value_info,
    TensorProto: _tensor,
    OperatorSetIdProto: _opset,
    StringStringEntryProto: _entry,
}
