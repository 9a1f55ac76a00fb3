"""An `ir.Model` as a skeleton.

onnx-ir's own serializer copies every weight, renames the caller's tensors, and drops or raises on
what the rules must report: an initializer without a value, a value without a name.
"""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from onnx_doctor.model.dtypes import DTYPES
from onnx_doctor.model.external import hub_blobs, locate
from onnx_doctor.model.files import CHUNK_BYTES, Snapshot
from onnx_doctor.model.payloads import MARKER, Payload, Payloads, register
from onnx_doctor.model.tensors import DATA_FIELDS
from onnx_doctor.storage.ir_bridge.deserializing import SkeletonTensor
from onnx_doctor.storage.ir_bridge.pairing import Scope, subgraphs, tensor_holders

_LARGEST_COPIED = 2048
_LARGEST_MEASURED = 16 << 20  # protobuf copies a `bytes` field to tell its length


class Serializer:
    def __init__(self, source: ir.Model) -> None:
        self.source = source
        self.payloads: Payloads = {}
        self.folder = _data_folder(source)

    def model(self) -> ModelProto:
        source, proto = self.source, ModelProto()
        _copy(source, proto, "ir_version", "producer_name", "producer_version", "domain", "model_version")
        _describe(source, proto)
        _import_opsets(source.opset_imports, proto)
        self._graph(source.graph, proto.graph)
        for function in source.functions.values():
            self._function(function, proto.functions.add())
        return proto

    def _graph(self, graph: ir.Graph, proto: GraphProto) -> None:
        proto.SetInParent()
        _copy(graph, proto, "name")
        _describe(graph, proto)
        for values, entries in ((graph.inputs, proto.input), (graph.outputs, proto.output)):
            for value in values:
                _declare(value, entries.add())
        for value in graph.initializers.values():
            tensor = proto.initializer.add()
            if value.const_value is not None:
                self._tensor(value.const_value, tensor)
            elif value.dtype is not None and value.shape is not None and value.shape.is_static():
                tensor.data_type, tensor.dims[:] = value.dtype.value, value.shape.numpy()
            tensor.name = _name(value)
        ports = {*graph.inputs, *graph.outputs}
        inner = [*filter(_says_more_than_its_tensor, graph.initializers.values()), *self._nodes(graph, proto)]
        _declare_inner([value for value in inner if value not in ports], proto)

    def _function(self, function: ir.Function, proto: FunctionProto) -> None:
        _copy(function, proto, "domain", "name", "overload")
        _describe(function, proto)
        _import_opsets(function.opset_imports, proto)
        proto.input.extend(map(_name, function.inputs))
        proto.output.extend(map(_name, function.outputs))
        for attribute in function.attributes.values():
            if attribute.value is None:
                proto.attribute.append(attribute.name)
            else:
                self._attribute(attribute, proto.attribute_proto.add())
        _declare_inner([*function.inputs, *self._nodes(function, proto)], proto)

    def _nodes(self, scope: Scope, proto: GraphProto | FunctionProto) -> list[ir.Value]:
        """Add the nodes, and return their outputs."""
        for node in scope:
            self._node(node, proto.node.add())
        return [value for node in scope for value in node.outputs]

    def _node(self, node: ir.Node, proto: NodeProto) -> None:
        _copy(node, proto, "op_type", "domain", "name", "overload")
        _describe(node, proto)
        proto.input.extend(map(_name, node.inputs))
        proto.output.extend(map(_name, node.outputs))
        for attribute in node.attributes.values():
            self._attribute(attribute, proto.attribute.add())

    def _attribute(self, attribute: ir.Attr, proto: AttributeProto) -> None:
        _copy(attribute, proto, "name", "doc_string", "ref_attr_name")
        kind, value = attribute.type, attribute.value
        proto.type = getattr(AttributeProto, kind.name)
        if attribute.is_ref() or value is None:
            return
        if kind == ir.AttributeType.TENSOR:
            self._tensor(value, proto.t)
        elif kind == ir.AttributeType.TENSORS:
            for tensor in value:
                self._tensor(tensor, proto.tensors.add())
        elif kind in (ir.AttributeType.GRAPH, ir.AttributeType.GRAPHS):
            for graph in subgraphs(attribute):
                self._graph(graph, proto.g if kind == ir.AttributeType.GRAPH else proto.graphs.add())
        elif kind == ir.AttributeType.STRING and isinstance(value, bytes):
            proto.s = value
        else:
            ir.serde.serialize_attribute_into(proto, attribute)

    def _tensor(self, tensor: ir.TensorProtocol, proto: TensorProto) -> None:
        if isinstance(tensor, SkeletonTensor):
            proto.CopyFrom(tensor.skeleton)
            proto.ClearField("metadata_props")
            self.payloads |= tensor.payloads
        elif isinstance(tensor, ir.serde.TensorProtoTensor) and not _is_large_and_sound(tensor):
            proto.CopyFrom(tensor.raw)
            return
        elif (payload := self._payload(tensor)) is None:
            ir.serde.serialize_tensor_into(proto, tensor)
            return
        else:
            proto.data_type, proto.dims[:] = tensor.dtype.value, tensor.shape.numpy()
            if payload.length:
                proto.external_data.add(key=MARKER, value=register(self.payloads, payload))
        _copy(tensor, proto, "name")
        _describe(tensor, proto)

    def _payload(self, tensor: Any) -> Payload | None:
        """None for strings, and for external data that the model's folder leads to."""
        if tensor.dtype == ir.DataType.STRING:
            return None
        if not isinstance(tensor, ir.ExternalTensor):
            return Payload("raw_data", tensor.nbytes, tensor.nbytes, partial(_chunks, tensor))
        folder = Path(tensor.base_dir or self.folder or "")
        link = folder / tensor.location
        if folder == self.folder and not hub_blobs(link):
            return None
        file = locate(os.fspath(tensor.location), folder, link)
        if not isinstance(file, Snapshot):
            return None
        chunks = partial(file.chunks, tensor.offset or 0, tensor.nbytes)
        return Payload("raw_data", tensor.nbytes, tensor.nbytes, chunks)


def _data_folder(source: ir.Model) -> Path | None:
    """Where the external data is. For onnx-ir, no `base_dir` means the working directory."""
    folder = None
    for holder in tensor_holders(source):
        if isinstance(holder, ir.Value):
            held = [holder.const_value]
        else:
            held = [attribute.value for attribute in holder.attributes.values()]
        for tensor in held:
            if isinstance(tensor, ir.ExternalTensor):
                folder = Path(tensor.base_dir)
                if tensor.base_dir:
                    return folder
    return folder


def _is_large_and_sound(tensor: ir.serde.TensorProtoTensor) -> bool:
    """Whether to leave its data behind. An unsound tensor is copied, so that the rules see its fault."""
    proto = tensor.raw
    if proto.data_type not in DTYPES or min(proto.dims, default=0) < 0 or tensor.nbytes <= _LARGEST_COPIED:
        return False
    typed = {field: count for field in DATA_FIELDS[1:] if (count := len(getattr(proto, field)))}
    if not proto.HasField("raw_data"):
        return typed == {DTYPES[proto.data_type].field: tensor.size} and 8 <= tensor.dtype.bitwidth <= 32
    return not typed and (tensor.nbytes > _LARGEST_MEASURED or len(proto.raw_data) == tensor.nbytes)


def _chunks(tensor: ir.TensorProtocol) -> Iterator[bytes]:
    array = tensor.raw
    is_laid_out = isinstance(array, np.ndarray) and array.flags.c_contiguous and array.dtype.byteorder != ">"
    if is_laid_out and array.nbytes == tensor.nbytes and tensor.dtype.bitwidth >= 8:
        data = array.reshape(-1).view(np.uint8).data
    else:
        data = memoryview(tensor.tobytes())
    return (bytes(data[start : start + CHUNK_BYTES]) for start in range(0, len(data), CHUNK_BYTES))


def _text(text: str | bytes) -> str:
    """Protobuf reads a string that is not UTF-8, as `bytes`, but sets none."""
    return text.decode("utf-8", "backslashreplace") if isinstance(text, bytes) else text


def _name(value: ir.Value | None) -> str:
    return "" if value is None else _text(value.name or "")


def _copy(source: object, proto: object, *fields: str) -> None:
    for field in fields:
        if value := getattr(source, field):
            setattr(proto, field, _text(value) if isinstance(value, bytes) else value)


def _describe(source: Any, proto: Any) -> None:
    _copy(source, proto, "doc_string")
    for key, value in source.metadata_props.items():
        proto.metadata_props.add(key=_text(key), value=_text(value))


def _import_opsets(versions: Mapping[str, int], proto: ModelProto | FunctionProto) -> None:
    for domain, version in versions.items():
        proto.opset_import.add(domain=_text(domain), version=version)


def _declare(value: ir.Value, proto: ValueInfoProto) -> None:
    _copy(value, proto, "name")
    _describe(value, proto)
    if value.type is not None:
        ir.serde.serialize_type_into(proto.type, value.type)
        if value.shape is not None:
            ir.serde.serialize_shape_into(proto.type, value.shape)


def _declare_inner(values: list[ir.Value], proto: GraphProto | FunctionProto) -> None:
    for value in values:
        if value.name and (value.type is not None or value.doc_string or value.metadata_props):
            _declare(value, proto.value_info.add())


def _says_more_than_its_tensor(value: ir.Value) -> bool:
    tensor = value.const_value
    if tensor is None or value.doc_string or value.metadata_props:
        return True
    return (value.dtype, value.shape) != (tensor.dtype, tensor.shape)
