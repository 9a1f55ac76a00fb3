"""Bare protos, as the public functions take and give them."""

from typing import Any, TypeAlias

import numpy as np
from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
)

from onnx_doctor.model.arrays import Array, array
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.build import empty_model
from onnx_doctor.model.index import Model, Value
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.model.wire import header

Parent: TypeAlias = GraphProto | FunctionProto
Item: TypeAlias = TensorProto | SparseTensorProto | NodeProto

_LIST_TYPES: dict[int, type] = {
    AttributeProto.FLOATS: np.float32,
    AttributeProto.INTS: np.int64,
    AttributeProto.STRINGS: object,
}


def stored(proto: TensorProto | SparseTensorProto, model: Model | None = None) -> Tensor | SparseTensor:
    model = model or empty_model()
    kind: Any = Tensor if isinstance(proto, TensorProto) else SparseTensor
    tensor: Tensor | SparseTensor = kind(proto, model, Value("", model.graph, None, 0), "initializer")
    return tensor


def extract_attributes(node: NodeProto) -> dict[str, Any]:
    """The attributes by name. Lists and tensors are NumPy arrays; graphs and references are None."""
    attributes = map(Attribute, node.attribute)
    return {each.name: None if each.reference else _extracted(each) for each in attributes}


def _extracted(attribute: Attribute) -> Any:
    proto = attribute.proto
    if attribute.type in _LIST_TYPES:
        return np.array(attribute.value, _LIST_TYPES[attribute.type])
    readers = {
        AttributeProto.TENSOR: lambda: _shaped(proto.t),
        AttributeProto.TENSORS: lambda: [_shaped(tensor) for tensor in proto.tensors],
        AttributeProto.SPARSE_TENSOR: lambda: proto.sparse_tensor,
        AttributeProto.SPARSE_TENSORS: lambda: list(proto.sparse_tensors),
        AttributeProto.GRAPHS: lambda: None,
    }
    return readers.get(proto.type, lambda: attribute.value)()


def _shaped(proto: TensorProto) -> Array | None:
    flat = array(Tensor.unlisted(proto, empty_model()))
    return None if flat is None else flat.reshape(proto.dims[:])


def with_data(item: Item, model: Model) -> Any:
    """`item`, or a copy of it that holds the data which the reader left on disk."""
    if not any(_is_on_disk(Tensor.unlisted(proto, model)) for proto in _tensors(item)):
        return item
    copy: Any = type(item)()
    copy.CopyFrom(item)
    for proto in _tensors(copy):
        if _is_on_disk(tensor := Tensor.unlisted(proto, model)):
            data = b"".join(tensor.encoded_chunks())
            number = TensorProto.DESCRIPTOR.fields_by_name[tensor.field or ""].number
            proto.ClearField("external_data")
            proto.ClearField("data_location")
            proto.MergeFromString(header(number, len(data)) + data)
    return copy


def _is_on_disk(tensor: Tensor) -> bool:
    return bool(
        tensor.proto.external_data and tensor.field and (tensor.external or tensor.field in tensor.payloads)
    )


def _tensors(item: Item) -> list[TensorProto]:
    if isinstance(item, TensorProto):
        return [item]
    if isinstance(item, SparseTensorProto):
        return [item.values, item.indices]
    parts: list[Item] = []
    for each in item.attribute:
        parts += [each.t, each.sparse_tensor, *each.tensors, *each.sparse_tensors]
    return [tensor for part in parts for tensor in _tensors(part)]
