"""Numbers that stand for a node and its surroundings, whatever they are called and however they are listed.

Both models draw their numbers from one table, so equal numbers mean equal structure, without collisions.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from itertools import count

from onnx_doctor.changes.constants import Stored, constants, is_constant, is_setting
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.index import Declaration, Graph, Model, Node, Value
from onnx_doctor.model.tensors import Tensor

_SAMPLE_LENGTH = 64


class Fingerprints:
    """Of the nodes of both models, but for constants, which count as part of the nodes that read them."""

    def __init__(
        self, old: Model, new: Model, ports: Mapping[Declaration, Declaration], *, weights: bool = True
    ) -> None:
        self._models = old, new
        self._ports = {port: own.index for own, other in ports.items() for port in (own, other)}
        self._numbers: defaultdict[Hashable, int] = defaultdict(count().__next__)
        self._constants = constants(old) | constants(new)
        self._functions = {each.id for each in old.functions} & {each.id for each in new.functions}
        self._samples = _shared_samples(old, new) if weights else {}
        self.operator = {
            node: self._numbers[self._operator(node)]
            for node in (*old.nodes, *new.nodes)
            if not is_constant(node)
        }

    def _operator(self, node: Node) -> Hashable:
        if node.function:  # one that the other model lacks may be there under another name
            return node.function.id if node.function.id in self._functions else "call"
        return node.domain, node.op_type

    @cached_property
    def own(self) -> dict[Node, int]:
        """The operator, its attributes and its constant operands."""
        stored = {value: self._numbers[self._constant(value)] for value in self._constants}
        return {
            node: self._numbers[
                operator,
                tuple([value and stored.get(value) for value in node.inputs]),
                *[(name, contents(each)) for name, each in sorted(node.attributes.items())],
            ]
            for node, operator in self.operator.items()
        }

    def _constant(self, value: Value) -> Hashable:
        tensor = self._constants[value]
        if isinstance(tensor, Tensor) and is_setting(tensor):
            return tensor.dtype, tensor.dims, repr(tensor.values(tensor.size or 0))
        return tensor.dtype, tensor.dims, self._samples.get(value)

    @cached_property
    def near(self) -> dict[Node, int]:
        """The node, and the operators right before and after it."""
        readers: defaultdict[Node | None, list[int]] = defaultdict(list)
        for node, operator in self.operator.items():
            for value in filter(None, node.inputs):
                readers[value.producer].append(operator)
        return {
            node: self._numbers[
                own,
                tuple(
                    [value and value.producer and self.operator.get(value.producer) for value in node.inputs]
                ),
                tuple(sorted(readers.get(node, ()))),
            ]
            for node, own in self.own.items()
        }

    @cached_property
    def before(self) -> dict[Node, int]:
        """The node, and all that it depends on."""
        found: dict[Node, int] = {}

        def of_value(value: Value | None) -> Hashable:
            if value is None or value in self._constants:
                return None
            if value.producer:
                return found.get(value.producer), value.index
            return self._port(value.declarations[0])

        def visit(graph: Graph) -> Hashable:
            for node in graph.order:
                if node in self.own:
                    parts = self.own[node], *map(of_value, node.inputs), *map(visit, _by_slot(node))
                    found[node] = self._numbers["before", *parts]
            return tuple([of_value(port.value) for port in graph.outputs])

        for root in self._roots():
            visit(root)
        return found

    @cached_property
    def after(self) -> dict[Node, int]:
        """The node, and all that depends on it."""
        found: dict[Node, int] = {}
        uses: defaultdict[Node | None, list[tuple[int, int, int]]] = defaultdict(list)

        def visit(graph: Graph, owner: int | None) -> None:
            for port in graph.outputs:
                if port.value:
                    reader = self._numbers[owner, graph.slot, self._port(port)]
                    uses[port.value.producer].append((port.value.index, -1, reader))
            for node in reversed(graph.order):
                if node in self.own:
                    found[node] = self._numbers["after", self.own[node], *sorted(uses.pop(node, ()))]
                    for at, value in enumerate(node.inputs):
                        if value and value not in self._constants:
                            uses[value.producer].append((value.index, at, found[node]))
                    for subgraph in node.subgraphs:
                        visit(subgraph, found[node])

        for root in self._roots():
            visit(root, None)
        return found

    def _port(self, port: Declaration) -> Hashable:
        """A model's ports go by their pairs, and all others by their places."""
        graph = port.graph
        return ("port", self._ports.get(port, port) if graph.is_main else port.index, len(graph.position))

    def _roots(self) -> Iterator[Graph]:
        for model in self._models:
            yield model.graph
            yield from model.functions


def _by_slot(node: Node) -> list[Graph]:
    return sorted(node.subgraphs, key=lambda graph: graph.slot)


def contents(attribute: Attribute) -> Hashable:
    """What it holds, but for the nodes of graphs and the elements of tensors. A NaN equals itself."""
    if attribute.graphs or attribute.tensors:
        return attribute.type, len(attribute.graphs), *[(each.dtype, each.dims) for each in attribute.tensors]
    return attribute.type, attribute.reference, repr(attribute.value)


def _shared_samples(old: Model, new: Model) -> dict[Value, str]:
    """The first elements of weights that both models have, where nothing else tells their readers apart.

    Such are the projections of queries, keys and values.
    """
    before, after = (
        {value: _sample(constants(model)[value]) for value in _weights_of_twins(model)}
        for model in (old, new)
    )
    shared = set(before.values()) & set(after.values())
    return {value: sample for value, sample in (before | after).items() if sample in shared}


def _weights_of_twins(model: Model) -> set[Value]:
    stored = constants(model)
    forms = {
        node: (node.op_type, *[stored[value].dims if value in stored else value for value in node.inputs])
        for node in model.nodes
        if any(value in stored and not is_setting(stored[value]) for value in node.inputs)
    }
    counts = Counter(forms.values())
    twins = (node for node, form in forms.items() if counts[form] > 1)
    return {value for node in twins for value in node.inputs if value in stored}


def _sample(tensor: Stored) -> str:
    from onnx_doctor.model.arrays import chunks

    first = next(chunks(tensor if isinstance(tensor, Tensor) else tensor.values), None)
    return "" if first is None else repr(first[:_SAMPLE_LENGTH].tolist())
