"""The constants that a model stores: initializers, and the values of Constant nodes."""

from collections.abc import Iterator
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.dtypes import packed_bytes
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.model.tensors import SparseTensor, Tensor

_LITERAL_TYPES = {
    "value_float": TensorProto.FLOAT,
    "value_int": TensorProto.INT64,
    "value_string": TensorProto.STRING,
}


class Parameter(NamedTuple):
    dtype: int
    elements: int
    """As stored: the values of a sparse tensor, and none if the dims are invalid."""
    nbytes: int


def parameters(model: Model) -> Iterator[Parameter]:
    """Each stored constant once, however many nodes read it, or names share its external bytes."""
    ranges: set[tuple[str, int, int | None]] = set()
    for graph in model.graphs:
        for stored in graph.initializers:
            if isinstance(stored, Tensor) and stored.external:
                place = (stored.external.location, stored.external.offset, stored.nbytes)
                if place in ranges:
                    continue
                ranges.add(place)
            yield _of_tensor(stored)
    for node in model.nodes:
        yield from _in_attributes(node)


def parameter_bytes(node: Node) -> int:
    """The bytes of the constants that the node holds, or has as operands."""
    held = sum(parameter.nbytes for parameter in _in_attributes(node))
    return held + sum(_stored_bytes(value) for value in dict.fromkeys(node.inputs) if value)


def _stored_bytes(value: Value) -> int:
    if stored := value.initializer or value.constant:
        return _of_tensor(stored).nbytes
    node = value.producer
    return sum(each.nbytes for each in _in_attributes(node)) if node and node.is_op("Constant") else 0


def _in_attributes(node: Node) -> Iterator[Parameter]:
    """A call counts too: its tensors become the values of Constant nodes in the function."""
    if node.function or node.is_op("Constant"):
        for attribute in node.attributes.values():
            yield from map(_of_tensor, attribute.tensors)
            if not node.function and (literal := _of_literal(attribute)):
                yield literal


def _of_tensor(stored: Tensor | SparseTensor) -> Parameter:
    if isinstance(stored, SparseTensor):
        values = _of_tensor(stored.values)
        return values._replace(nbytes=values.nbytes + ((stored.indices and stored.indices.nbytes) or 0))
    nbytes = sum(map(len, stored.proto.string_data)) if stored.nbytes is None else stored.nbytes
    return Parameter(stored.dtype, stored.size or 0, nbytes)


def _of_literal(attribute: Attribute) -> Parameter | None:
    dtype = _LITERAL_TYPES.get(attribute.name.removesuffix("s"))
    if dtype is None or (value := attribute.value) is None:
        return None
    elements = len(value) if isinstance(value, list) else 1
    text = len(attribute.proto.s) + sum(map(len, attribute.proto.strings))
    return Parameter(dtype, elements, packed_bytes(dtype, elements) or text)
