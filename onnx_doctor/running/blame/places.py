"""Two models, cut into places that do the same job in both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from onnx_doctor.analysis.operators.table import CASTS, is_among
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.structure.data_flow import origins
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.source import source_of
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.running.measures import EQUAL

_QUANTIZERS = frozenset({"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"})
_SMALLEST_WEIGHT = 16
"""In elements. Smaller constants are axes, shapes and scalars."""


class Ports(NamedTuple):
    """For each of the model's values, the reference's."""

    inputs: Mapping[Value, Value]
    outputs: Mapping[Value, Value]
    unshared: Sequence[Value] = ()
    """The inputs that only the reference has."""


@dataclass(eq=False)
class Place:
    """A pair of values, with the nodes that compute each from earlier pairs."""

    value: Value
    reference_value: Value
    nodes: list[Node]
    reference_nodes: list[Node]
    reads: tuple[Value, ...]
    """The reference's side of the pairs that `nodes` start from."""
    snr: float
    """Of its result, given the reference's operands."""
    peak: float
    """The size of the largest element in the reference's value."""
    overflow: "Place | None" = None
    """Where the float16 first grows too large, if its result or an operand is one that does."""

    @property
    def differs(self) -> bool:
        return self.snr < EQUAL

    @cached_property
    def working_nodes(self) -> list[Node]:
        """The reference's nodes that work on the data."""
        return working(self.reference_nodes)

    @cached_property
    def kind(self) -> tuple[object, ...]:
        """The same for a place in each of a model's like layers. An overflow counts with its origin."""
        if self.overflow and self.overflow is not self:
            return self.overflow.kind
        nodes = self.working_nodes
        source = source_of(nodes[-1])
        shapes = tuple(tensor.dims for tensor in weights(self.reference_nodes))
        own = tuple(node.op_type for node in working(self.nodes))
        return tuple(node.op_type for node in nodes), own, shapes, source and source[:2], bool(self.overflow)

    @cached_property
    def added_bytes(self) -> int:
        """By how much the model grows if the reference's nodes take this place."""
        theirs, ours = (sum(map(_bytes, weights(each))) for each in (self.reference_nodes, self.nodes))
        return max(theirs - ours, 0)


def is_conversion(node: Node | None) -> bool:
    """Whether it gives its operand's numbers in another type."""
    return bool(node and (is_among(node, CASTS) or node.op_type in _QUANTIZERS))


def working(nodes: Sequence[Node]) -> list[Node]:
    """Those whose results' elements go into the last one's, less the arithmetic on sizes and constants."""
    inside, tags = set(nodes), value_tags(nodes[-1].graph.model)
    behind = {each.producer for result in nodes[-1].outputs for each in origins(result, inside.__contains__)}
    on_data = [node for node in nodes if node in behind and not any(each in tags for each in node.outputs)]
    return on_data or [nodes[-1]]


def weights(nodes: Sequence[Node]) -> list[Tensor | SparseTensor]:
    stored = (value.initializer or value.constant for node in nodes for value in node.reads)
    return [each for each in dict.fromkeys(stored) if each and (each.size or 0) >= _SMALLEST_WEIGHT]


def _bytes(tensor: Tensor | SparseTensor) -> int:
    return (tensor if isinstance(tensor, Tensor) else tensor.values).nbytes or 0
