"""Which few of a place's nodes make it differ."""

import zlib
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import cached_property
from operator import eq

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.quantized_weights import is_quantized, weight_snr, weights_of
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.data_flow import origins
from onnx_doctor.model.arrays import chunks
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.running.blame.pairing import ALIKE
from onnx_doctor.running.blame.places import Place, is_conversion, weights, working
from onnx_doctor.running.measures import EQUAL

MOST_NODES = 12
_MOST_CHANGES = 2
"""With more first changes than this, the two sides are built differently, and not just changed."""


class Suspects:
    def __init__(
        self, place: Place, reference: Analysis, model: Analysis, partners: Mapping[Value, Value]
    ) -> None:
        """`partners` has the reference's value for each paired one of the model."""
        self.place = place
        theirs = _keys(place.reference_nodes, reference, {other: other for other in partners.values()})
        ours = _keys(place.nodes, model, partners)
        self.changed_in_reference, self.changed = _first_changes(theirs, ours), _first_changes(ours, theirs)
        """The nodes that the other side lacks, though it has their operands."""
        rest = (
            Counter(node.op_type for node in keys if node not in changed)
            for keys, changed in ((theirs, self.changed_in_reference), (ours, self.changed))
        )
        self.is_local = 0 < len(self.changed) <= _MOST_CHANGES and len(theirs) == len(ours) and eq(*rest)
        """Whether both sides have the same nodes, but for those."""

    @property
    def counterparts(self) -> tuple[Node, Node] | None:
        """The first changed node of the reference, with the model's that stands in its place."""
        if self.is_local:
            return self.changed_in_reference[0], self.changed[0]
        old = [node for node in self.changed_in_reference if node in self.place.working_nodes]
        new = [node for node in self.changed if node in working(self.place.nodes)]
        return (old[0], new[0]) if len(old) == len(new) == 1 and old[0].op_type == new[0].op_type else None

    @property
    def _on_the_way(self) -> list[Node]:
        """The reference's nodes, less those of which only a shape is read."""
        inside = set(self.place.reference_nodes)
        behind = {value.producer for value in origins(self.place.reference_value, inside.__contains__)}
        return [node for node in self.place.reference_nodes if node in behind]

    @cached_property
    def weights(self) -> list[tuple[float, Tensor]]:
        """The reference's weights that the model holds with other values, the worst first, in dB."""
        theirs = [each for each in weights(self._on_the_way) if isinstance(each, Tensor)]
        sizes = list(
            {each.stored: each.size for node in self.place.nodes for each in weights_of(node)}.values()
        )
        found = []
        for tensor in theirs:
            levels = [each for node in self.place.nodes if (each := weight_snr(tensor, node)) is not None]
            # Where some of that size are left out, an unlike one is more likely another weight.
            is_left_out = sum(each.size == tensor.size for each in theirs) > sizes.count(tensor.size or 0)
            if levels and max(levels) < EQUAL and not is_left_out:
                found.append((max(levels), tensor))
        return sorted(found, key=lambda each: each[0])

    @cached_property
    def reference_nodes(self) -> list[Node]:
        """The likeliest come first. What the model leaves out ends just before the place's result."""
        place, changed = self.place, self.changed_in_reference
        if self.is_local:
            return changed
        tensors = [tensor for level, tensor in self.weights[:1] if level < place.snr + ALIKE]
        readers = [node for node in place.reference_nodes if any(each in weights([node]) for each in tensors)]
        first = [node for node in changed if node in place.working_nodes][:_MOST_CHANGES]
        is_rounding = place.snr >= ALIKE and any(
            is_conversion(each) or is_quantized(each) for each in place.nodes
        )
        aside = [] if is_rounding else [node for node in changed if node not in place.working_nodes]
        last = place.working_nodes[::-1][: MOST_NODES - min(len(aside), MOST_NODES // 3) - len(first)]
        return list(dict.fromkeys([*readers, *first, *last, *aside[::-1]]))[:MOST_NODES]

    @cached_property
    def nodes(self) -> list[Node]:
        return self.changed if self.is_local else working(self.place.nodes)[-MOST_NODES:]

    @property
    def node(self) -> Node:
        """The one of the model that stands for the place, as MatMulInteger does for MatMul."""
        operator = _principal(self.reference_nodes).op_type
        return _principal([node for node in self.nodes if operator in node.op_type] or self.nodes)

    @property
    def operator(self) -> str:
        """What the user knows the place by."""
        return (self.node if self.is_local else _principal(self.reference_nodes)).op_type


def _principal(nodes: list[Node]) -> Node:
    return next((node for node in nodes if not is_conversion(node)), nodes[0])


def _first_changes(own: Mapping[Node, Hashable], other: Mapping[Node, Hashable]) -> list[Node]:
    shared = set(other.values())
    odd = {node for node, key in own.items() if key not in shared}
    return [
        node
        for node in own
        if node in odd
        and not is_among(node, {Trait.READS_SHAPE})
        and all(
            value.producer not in odd or is_among(value.producer, {Trait.READS_SHAPE}) for value in node.reads
        )
    ]


def _keys(nodes: list[Node], analysis: Analysis, partners: Mapping[Value, Value]) -> dict[Node, Hashable]:
    """For each node that computes: the same for two that do the same to the same pairs and constants."""
    keys: dict[Node, Hashable] = {}

    def known(value: Value | None) -> Hashable:
        """Its elements, so that a size is the same however it was worked out or folded."""
        info = analysis.info(value)
        return (info.shape, info.data) if info.data is not None and UNKNOWN not in info.data else None

    def key_of(value: Value | None) -> Hashable:
        if value is None:
            return None
        if key := known(value):
            return key
        if tensor := value.constant:
            return tensor.dtype, tensor.dims, _checksum(tensor)
        maker = value.producer
        return (keys[maker], value.index) if maker and maker in keys else partners.get(value)

    for node in nodes:
        if not any(value and value.constant for value in node.outputs):
            result = known(node.outputs[0]) if len(node.outputs) == 1 else None
            keys[node] = result or hash((node.op_type, _attributes(node), *map(key_of, node.inputs)))
    return keys


def _attributes(node: Node) -> Hashable:
    defaults = formal.defaults if (formal := signature_of(node)) else {}
    return frozenset(
        (name, _checksum(each.value)) if isinstance(each.value, Tensor) else each.proto.SerializeToString()
        for name, each in node.attributes.items()
        if each.value != defaults.get(name)
    )


def _checksum(tensor: Tensor) -> int:
    checksum = 0
    for chunk in chunks(tensor):
        checksum = zlib.crc32(
            repr(chunk.tolist()).encode() if chunk.dtype == object else chunk.tobytes(), checksum
        )
    return checksum
