"""The constants that a model stores: initializers, and the values of Constant nodes."""

from collections.abc import Iterator
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.model.tensors import SparseTensor, Tensor

_PACKED = {
    "MatMulNBits": ((1,), (2, 3, 4)),
    "MatMulBnb4": ((1,), (2,)),
    "GatherBlockQuantized": ((0,), (2, 3)),
    "QMoE": ((2, 5, 8), (3, 6, 9, 11, 12, 13)),
}
"""The operands that are packed weights, and those that only serve to unpack them."""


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


def unpacked_surplus(model: Model) -> int:
    """How many more parameters packed weights stand for than they and their scales have elements."""
    stands_for: dict[Value, int] = {}
    for op_type, (weights, helpers) in _PACKED.items():
        for node in model.nodes_by_op.get(op_type, ()):
            operands = dict(enumerate(node.inputs)) if node.domain == "com.microsoft" else {}
            for at in (*weights, *helpers):
                if (value := operands.get(at)) and (stored := value.constant):
                    count = _unpacked(node, stored) if at in weights else 0
                    stands_for[value] = count - (stored.size or 0)
    return sum(stands_for.values())


def _unpacked(node: Node, stored: Tensor) -> int:
    def number(name: str) -> int | None:
        value = attribute.value if (attribute := node.attributes.get(name)) else None
        return value if isinstance(value, int) and value > 0 else None

    if (rows := number("K")) and (columns := number("N")):  # the last block may be padded
        return rows * columns
    bits = number("bits") or number("expert_weight_bits") or 4
    return (stored.size or 0) * (max(8 // bits, 1) if stored.dtype == TensorProto.UINT8 else 1)


def parameter_bytes(node: Node) -> int:
    """The bytes of the constants that the node holds, or has as operands."""
    held = sum(parameter.nbytes for parameter in _in_attributes(node))
    return held + sum(_stored_bytes(value) for value in dict.fromkeys(node.inputs) if value)


def _stored_bytes(value: Value) -> int:
    stored = value.initializer or value.constant or (value.producer and value.producer.constant)
    return _of_tensor(stored).nbytes if stored else 0


def _in_attributes(node: Node) -> Iterator[Parameter]:
    """A call counts too: its tensors become the values of Constant nodes in the function."""
    if node.constant:
        yield _of_tensor(node.constant)
    for attribute in node.attributes.values() if node.function else ():
        yield from map(_of_tensor, attribute.tensors)


def _of_tensor(stored: Tensor | SparseTensor) -> Parameter:
    if isinstance(stored, SparseTensor):
        values = _of_tensor(stored.values)
        return values._replace(nbytes=values.nbytes + ((stored.indices and stored.indices.nbytes) or 0))
    nbytes = sum(map(len, stored.proto.string_data)) if stored.nbytes is None else stored.nbytes
    return Parameter(stored.dtype, stored.size or 0, nbytes)
