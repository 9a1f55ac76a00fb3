"""An indexed model as an `ir.Model` whose tensors stay where they are until they are read."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import onnx_ir as ir
from onnx import ModelProto, TensorProto

from onnx_doctor.model.index import Model
from onnx_doctor.model.payloads import MARKER, Payloads
from onnx_doctor.model.wire import header
from onnx_doctor.storage.ir_bridge.errors import UnrepresentableError
from onnx_doctor.storage.ir_bridge.pairing import tensor_holders


class SkeletonTensor(ir.LazyTensor):
    """A tensor of a skeleton. It goes back into a proto as it came, marks and all."""

    def __init__(self, stored: ir.serde.TensorProtoTensor, payloads: Payloads) -> None:
        super().__init__(
            self._read,
            stored.dtype,
            stored.shape,
            name=stored.name,
            doc_string=stored.doc_string,
            metadata_props=stored.metadata_props,
        )
        self.skeleton = stored.raw
        self.payloads = {
            entry.value: payloads[entry.value] for entry in stored.raw.external_data if entry.key == MARKER
        }

    def _read(self) -> ir.TensorProtocol:
        whole = TensorProto()
        whole.CopyFrom(self.skeleton)
        whole.ClearField("external_data")
        for payload in self.payloads.values():
            number = TensorProto.DESCRIPTOR.fields_by_name[payload.field].number
            whole.MergeFromString(b"".join([header(number, payload.length), *payload.chunks()]))
        return ir.serde.TensorProtoTensor(whole)


def deserialize(model: Model) -> ir.Model:
    try:
        with _silenced():
            result = ir.serde.deserialize_model(_without_map_types(model))
        for holder in tensor_holders(result):
            _defer_tensors(holder, model)
    except Exception as error:  # onnx-ir raises whatever it runs into
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        sentence = str(cause).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise UnrepresentableError(sentence[:200] or type(cause).__name__) from error
    return result


@contextmanager
def _silenced() -> Iterator[None]:
    """onnx-ir logs the faults that it meets, which the rules report already."""
    logger = logging.getLogger("onnx_ir")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _without_map_types(model: Model) -> ModelProto:
    """onnx-ir has no map type. Leaving such values untyped lets plugins see every ZipMap classifier."""
    graph = model.proto.graph
    maps = [
        (field, index)
        for field in ("input", "output", "value_info")
        for index, entry in enumerate(getattr(graph, field))
        if entry.type.HasField("map_type") or entry.type.sequence_type.elem_type.HasField("map_type")
    ]
    if not maps:
        return model.proto
    copy = ModelProto()
    copy.CopyFrom(model.proto)
    for field, index in maps:
        getattr(copy.graph, field)[index].ClearField("type")
    return copy


def _defer_tensors(holder: ir.Value | ir.Node | ir.Function, model: Model) -> None:
    def deferred(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        if isinstance(tensor, ir.ExternalTensor) and model.folder:
            tensor.base_dir = model.folder
        if isinstance(tensor, ir.serde.TensorProtoTensor):
            return SkeletonTensor(tensor, model.payloads)
        return tensor

    if isinstance(holder, ir.Value):
        if holder.const_value is not None:
            holder.const_value = deferred(holder.const_value)
        return
    for name, attribute in list(holder.attributes.items()):
        if attribute.is_ref() or attribute.value is None:
            continue
        if attribute.type == ir.AttributeType.TENSOR:
            holder.attributes[name] = ir.AttrTensor(name, deferred(attribute.value), attribute.doc_string)
        elif attribute.type == ir.AttributeType.TENSORS:
            tensors = [deferred(tensor) for tensor in attribute.value]
            holder.attributes[name] = ir.AttrTensors(name, tensors, attribute.doc_string)
