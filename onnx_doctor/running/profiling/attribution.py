"""Which nodes of a file each node of the runtime's optimized graph does the work of.

The runtime builds the names of what it fuses, inlines and inserts from the names that it was given. So it
gets a copy in which each node and value is named by a tag, which can be found again inside a longer name.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from onnx import ModelProto

from onnx_doctor.analysis.structure.data_flow import before, followers
from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.editing.names import mentions
from onnx_doctor.model.build import index_model
from onnx_doctor.model.index import Function, Model, Node, Value
from onnx_doctor.text.wording import decode

LAYOUT_CHANGES = frozenset({"Transpose", "ReorderInput", "ReorderOutput"})
COPIES = frozenset({"MemcpyFromHost", "MemcpyToHost"})
_CONVERSIONS = LAYOUT_CHANGES | COPIES | {"Cast", "Reshape", "QuantizeLinear", "DequantizeLinear"}
"""What the runtime inserts to hand a value on in another form."""
_TAG = re.compile(r"@\d+@")
_MOST_FUSED = 4
"""A Conv takes in a normalization, a sum and an activation."""


class Origin(NamedTuple):
    nodes: tuple[Node, ...] = ()
    """The one that gives the kernel its kind comes first."""
    is_added: bool = False
    """Whether it only serves those nodes, as a cast does that the runtime has put between them."""


class Tags:
    def __init__(self, model: Model) -> None:
        self.proto = ModelProto()
        """The model with tags for names. Its ports and initializers keep theirs."""
        self.proto.CopyFrom(model.proto)
        self.order = {node: at for graph in model.graphs for at, node in enumerate(graph.order)}
        self._ports = {port.name: port.value for port in (*model.graph.inputs, *model.graph.outputs)}
        self._subjects: dict[str, Node | Value] = {}
        copy = index_model(self.proto, payloads=model.payloads)
        renames = {}
        for graph, twin in zip(model.graphs, copy.graphs, strict=True):
            for node, renamed in zip(graph.nodes, twin.nodes, strict=True):
                renamed.proto.name = self._tag(node)
            for name, value in graph.values.items():
                if not value.initializer and self._ports.get(name) is not value:
                    renames[twin.values[name]] = self._tag(value)
        for mention in [mention for graph in copy.graphs for mention in mentions(graph)]:
            if mention.value in renames:
                mention.rename(renames[mention.value])

    def _tag(self, subject: Node | Value) -> str:
        self._subjects[tag := f"@{len(self._subjects)}@"] = subject
        return tag

    def subject(self, name: str) -> Node | Value | None:
        """What a name in the optimized graph was made from."""
        found = _TAG.findall(name)
        return self._ports.get(name) or (self._subjects.get(found[-1]) if found else None)

    def node(self, name: str) -> Node | None:
        subject = self.subject(name)
        return subject.producer if isinstance(subject, Value) else subject


def origins(optimized: Model, tags: Tags) -> dict[Node, Origin]:
    """For each node of the optimized model, which is called a kernel here."""
    values = {
        value: subject
        for graph in optimized.graphs
        for value in graph.values.values()
        if isinstance(subject := tags.subject(value.name), Value)
    }
    kernels = [kernel for graph in optimized.graphs for kernel in graph.order]
    for kernel in reversed(kernels):
        _identify_operands(kernel, tags, values)
    for kernel in kernels:
        _identify_result(kernel, tags, values)
    kept = set(values.values())
    found: dict[Node, Origin] = {}
    for kernel in reversed(kernels):
        found[kernel] = _origin(kernel, tags, values, kept) or _served(kernel, found)
    return found


def _is_added(kernel: Node, tags: Tags) -> bool:
    """Whether it is a conversion that does not have the name of one in the file."""
    named = tags.subject(kernel.name)
    return kernel.op_type in _CONVERSIONS and not (
        isinstance(named, Node) and named.op_type == kernel.op_type
    )


def _known(own: Iterable[Value | None], values: Mapping[Value, Value]) -> list[Value]:
    return [values[value] for value in own if value and value in values]


def _anchors(kernel: Node, tags: Tags, values: Mapping[Value, Value]) -> list[Node]:
    """The node that it is named after, and those that make its results."""
    named = tags.node(kernel.name)
    makers = [value.producer for value in _known(kernel.outputs, values) if value.producer]
    # The last node of an inlined body makes the result of the call or the If.
    return [named, *(node for node in makers if node.graph is named.graph)] if named else makers


def _is_like(node: Node, kernel: Node) -> bool:
    """As a MatMul is like a FusedMatMul or a Gemm, and a Mul is not."""
    ours, theirs = (each.op_type.replace("MatMul", "Gemm") for each in (node, kernel))
    return ours in theirs


def _identify_operands(kernel: Node, tags: Tags, values: dict[Value, Value]) -> None:
    """Values in a layout of the runtime's own have no tag, but their readers show what they are."""
    stood_for: Iterable[Value | None]
    if _is_added(kernel, tags):
        stood_for = _known(kernel.outputs, values)[:1]
    else:
        heads = (head for node in _anchors(kernel, tags, values) if (head := _head(node, kernel)))
        head = next(heads, None)
        # An operator with a quantized twin takes its operands in other places.
        stood_for = head.inputs[: None if head.op_type == kernel.op_type else 1] if head else ()
    for own, value in zip(kernel.inputs, stood_for, strict=False):
        if own and own.producer and value:
            values.setdefault(own, value)


def _head(node: Node, kernel: Node) -> Node | None:
    """The nearest node of the kernel's kind, going up by first operands."""
    for _ in range(_MOST_FUSED):
        if _is_like(node, kernel):
            return node
        earlier = next((value.producer for value in node.inputs if value and value.producer), None)
        if earlier is None:
            break
        node = earlier
    return None


def _identify_result(kernel: Node, tags: Tags, values: dict[Value, Value]) -> None:
    """Where no reader has shown what it is."""
    if _is_added(kernel, tags):
        stood_for: Iterable[Value | None] = _known(kernel.inputs[:1], values)
    else:
        stood_for = _last_fused(named, kernel).outputs if (named := tags.node(kernel.name)) else ()
    for own, value in zip(kernel.outputs, stood_for, strict=False):
        if own and value:
            values.setdefault(own, value)


def _last_fused(node: Node, kernel: Node) -> Node:
    """A Conv keeps its name when it takes in a sum, as a fourth operand, or an activation."""
    has_sum = kernel.op_type.endswith("Conv") and len(kernel.inputs) == 4
    activation = decode(kernel.attribute("activation", ""))
    for kinds in [{"Add", "Sum"}] * has_sum + [{activation}] * bool(activation):
        node = next((each for each in followers(node, {"Identity"}) if each.op_type in kinds), node)
    return node


def _origin(kernel: Node, tags: Tags, values: Mapping[Value, Value], kept: set[Value]) -> Origin | None:
    """None for a kernel that only prepares an operand for another."""
    if kernel.op_type == "ReorderInput" or not (anchors := _anchors(kernel, tags, values)):
        return None
    starts = _known(kernel.reads, values)
    nodes = _between(starts, anchors, kept, tags.order)
    nodes.sort(key=lambda node: (not _is_like(node, kernel), node is not anchors[0]))
    if _is_added(kernel, tags):
        passes_on = set(_known(kernel.outputs, values)) <= set(starts)
        if passes_on or not _is_like(nodes[0], kernel):
            result = before(next(filter(None, anchors[-1].outputs), None), {"Identity"})
            return Origin((result.producer,), is_added=True) if result and result.producer else None
    return Origin(tuple(nodes))


def _between(
    starts: list[Value], anchors: list[Node], kept: set[Value], order: Mapping[Node, int]
) -> list[Node]:
    """The anchors, and the nodes on the way to them whose results are gone.

    One that does not follow from the starts was folded into a constant, or merged with its like.
    """
    graph = anchors[0].graph
    _, gone = upstream((value for node in anchors for value in node.inputs), kept)
    reached, nodes = set(starts), []
    if isinstance(graph.root, Function):  # whose inputs were replaced with the caller's values
        reached.update(port.value for port in graph.root.inputs if port.value)
    for node in sorted(gone.union(anchors), key=order.__getitem__):
        if node in anchors or (node.graph is graph and not reached.isdisjoint(node.inputs)):
            nodes.append(node)
            reached.update(filter(None, node.outputs))
    return nodes


def _served(kernel: Node, found: Mapping[Node, Origin]) -> Origin:
    """That of its first reader, such as the next step of an operator that the runtime has expanded."""
    readers = (found.get(reader) for value in kernel.outputs if value for reader in value.consumers)
    return Origin(next((each.nodes[:1] for each in readers if each and each.nodes), ()), is_added=True)
