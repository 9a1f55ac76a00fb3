"""Which node of one model is which node of the other.

A lead is two groups of nodes that may hold counterparts: the producers of one operand of a pair, the
readers of one result, or all the nodes of two graphs. It goes through the likenesses, from the surest to
the weakest, and two nodes pair up when they alone in it are alike. Each pair gives new leads, and a weaker
likeness is only tried when no lead waits for a surer one. A lead meets each likeness once, so the time is
linear in the number of edges.

The first likeness is the whole structure, so two models that differ only in names and order pair up fully.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from onnx_doctor.changes.fingerprints import Fingerprints
from onnx_doctor.changes.pairing import alike, paired
from onnx_doctor.model.index import Declaration, Function, Graph, Model, Node, Value

Likeness = Callable[[Node], Hashable]
Neighbours = Callable[[Node], Iterable[Node]]

_MOST_HOPS = 4
_WIDEST_LEAD = 32


class Lead(NamedTuple):
    old: list[Node]
    new: list[Node]
    onward: Neighbours | None = None
    """The way to look further, past nodes that only one model has."""
    hops: int = 1


class Step(NamedTuple):
    likeness: Likeness
    is_global: bool = False
    """Whether it is sure enough to be tried on whole graphs."""


class Matching:
    """Its tables lead both ways: from the old model to the new, and back."""

    def __init__(
        self, old: Model, new: Model, ports: Mapping[Declaration, Declaration], *, weights: bool = True
    ) -> None:
        """Without `weights`, none is read to tell twins apart."""
        self.old, self.new = old, new
        self.nodes: dict[Node, Node] = {}
        self.graphs: dict[Graph, Graph] = {}
        self.ports: dict[Declaration, Declaration] = {}
        """The inputs and outputs of all graphs."""
        self._prints = Fingerprints(old, new, ports, weights=weights)
        self._steps = _steps(self._prints)
        self._waiting: list[deque[Lead]] = [deque() for _ in range(len(self._steps) + 1)]
        """By the step that they come to next. The last have been through all."""
        self._fresh: list[tuple[Node, Node]] = []
        self._dead_ends: list[Lead] = []
        """Leads of one node on either side, which are not alike."""
        self._pair_graphs(old.graph, new.graph, ports.items())
        self._pair_functions(lambda function: function.id)
        self._follow_leads()
        self._pair_functions(self._body)
        self._pair_the_rest()
        self._pair_substitutes()

    def value(self, value: Value) -> Value | None:
        """The counterpart of an input or of a node's result."""
        if value.producer:
            node = self.nodes.get(value.producer)
            return node.outputs[value.index] if node and value.index < len(node.outputs) else None
        port = self.ports.get(value.declarations[0]) if value.is_input else None
        return port.value if port else None

    def unpaired(self, nodes: Iterable[Node | None]) -> list[Node]:
        return [node for node in nodes if node in self._prints.operator and node not in self.nodes]

    def _pair_functions(self, likeness: Callable[[Function], Hashable]) -> None:
        old, new = (
            [each for each in model.functions if each not in self.graphs] for model in (self.old, self.new)
        )
        for pair in paired(old, new, likeness).items():
            self._pair_graphs(*pair)

    def _body(self, function: Function) -> Hashable:
        return tuple(sorted(self._prints.before[node] for node in self.unpaired(function.nodes)))

    def _pair_graphs(
        self, old: Graph, new: Graph, ports: Iterable[tuple[Declaration, Declaration]] | None = None
    ) -> None:
        self.graphs[old], self.graphs[new] = new, old
        for step, queue in zip(self._steps, self._waiting, strict=False):
            if step.is_global:
                queue.append(Lead(old.nodes, new.nodes))
        if ports is None:
            ports = chain(
                zip(old.inputs, new.inputs, strict=False), zip(old.outputs, new.outputs, strict=False)
            )
        for before, after in ports:
            self.ports[before], self.ports[after] = after, before
            (self._look_ahead if before.role == "input" else self._look_back)(before.value, after.value)

    def _pair(self, old: Node, new: Node) -> None:
        self.nodes[old], self.nodes[new] = new, old
        self._fresh.append((old, new))

    def _look_around(self, old: Node, new: Node) -> None:
        for operands in zip(old.inputs, new.inputs, strict=False):
            self._look_back(*operands)
        for results in zip(old.outputs, new.outputs, strict=False):
            self._look_ahead(*results)
        if old.subgraphs:
            for pair in paired(old.subgraphs, new.subgraphs, lambda graph: graph.slot).items():
                self._pair_graphs(*pair)
        if old.function and new.function and not self.graphs.keys() & {old.function, new.function}:
            self._pair_graphs(old.function, new.function)

    def _look_back(self, old: Value | None, new: Value | None) -> None:
        if old and new:
            self._add_lead([old.producer], [new.producer], _producers)

    def _look_ahead(self, old: Value | None, new: Value | None) -> None:
        if old and new:
            self._add_lead(old.consumers, new.consumers, _readers)

    def _add_lead(
        self, old: Iterable[Node | None], new: Iterable[Node | None], onward: Neighbours, hops: int = 1
    ) -> None:
        if (before := self.unpaired(old)) and (after := self.unpaired(new)):
            self._waiting[0].append(Lead([*dict.fromkeys(before)], [*dict.fromkeys(after)], onward, hops))

    def _follow_leads(self) -> None:
        while True:
            while self._fresh:
                self._look_around(*self._fresh.pop())
            at = next((at for at, queue in enumerate(self._waiting) if queue), None)
            if at is None:
                return
            lead = self._waiting[at].popleft()
            lead = lead._replace(old=self.unpaired(lead.old), new=self.unpaired(lead.new))
            if not (lead.old and lead.new):
                continue
            if at == len(self._steps):
                self._widen(lead)
                continue
            if at == 0 and lead.onward and self._operators(lead.old).isdisjoint(self._operators(lead.new)):
                self._waiting[-1].append(lead)  # every likeness includes the operator
                continue
            for before, after in self._groups(lead, self._steps[at].likeness):
                if len(before) == len(after) == 1:
                    self._pair(before[0], after[0])
            if lead.onward:
                self._waiting[at + 1].append(lead)

    def _operators(self, nodes: Iterable[Node]) -> set[int]:
        return {self._prints.operator[node] for node in nodes}

    def _groups(self, lead: Lead, likeness: Likeness) -> Iterator[tuple[list[Node], list[Node]]]:
        """The nodes that are alike, and in graphs that are a pair."""

        def key(node: Node) -> Hashable:
            graph = node.graph
            return graph if graph.model is self.old else self.graphs.get(graph, graph), likeness(node)

        return alike(lead.old, lead.new, key)

    def _widen(self, lead: Lead) -> None:
        if lead.hops == len(lead.old) == len(lead.new) == 1:
            self._dead_ends.append(lead)
        if (onward := lead.onward) and lead.hops < _MOST_HOPS and len(lead.old + lead.new) <= _WIDEST_LEAD:
            old, new = (
                [*nodes, *islice(chain.from_iterable(map(onward, nodes)), _WIDEST_LEAD)]
                for nodes in (lead.old, lead.new)
            )
            self._add_lead(old, new, onward, lead.hops + 1)

    def _pair_the_rest(self) -> None:
        """Twins pair up in their order. Last come the nodes that have another operator."""
        for likeness in (self._prints.before.__getitem__, self._operands, _name, self._place):
            self._follow_leads()
            rest = Lead(self.unpaired(self.old.nodes), self.unpaired(self.new.nodes))
            for group in self._groups(rest, likeness):
                still_unpaired = ((node for node in nodes if node not in self.nodes) for nodes in group)
                for pair in zip(*still_unpaired, strict=False):
                    self._pair(*pair)
                    self._follow_leads()

    def _pair_substitutes(self) -> None:
        """Two nodes in one place, beyond which both models go on with the same operators."""
        while self._dead_ends:
            [old], [new], onward, _ = self._dead_ends.pop()
            if onward and len(self.unpaired([old, new])) == 2 and self.graphs.get(old.graph) is new.graph:
                before, after = (self._operators(self.unpaired(onward(node))) for node in (old, new))
                if before and before == after and len(old.inputs) == len(new.inputs):
                    self._pair(old, new)
                    self._follow_leads()

    def _as_old(self, value: Value | None) -> Value | None:
        """None unless it has a counterpart."""
        other = value and self.value(value)
        return value if other and other.graph.model is self.new else other

    def _operands(self, node: Node) -> Hashable:
        operands = tuple(map(self._as_old, node.inputs))
        return (self._prints.operator[node], operands) if any(operands) else node

    def _place(self, node: Node) -> Hashable:
        """Its first operand, and what takes its results."""
        ports = [
            port for value in node.outputs if value for port in value.declarations if port.role == "output"
        ]
        takers: list[Node | Declaration | None] = [*_readers(node), *ports]
        if node.graph.model is self.new:
            takers = [*map(self.nodes.get, _readers(node)), *map(self.ports.get, ports)]
        source = next(filter(None, map(self._as_old, node.inputs)), None)
        return (source, frozenset(takers)) if source else node


def _steps(prints: Fingerprints) -> list[Step]:
    """Names only count beside structure, since exporters hand the same ones to other nodes."""
    return [
        Step(lambda node: (prints.before[node], prints.after[node]), is_global=True),
        Step(lambda node: (prints.before[node], _name(node)), is_global=True),
        Step(lambda node: (prints.after[node], _name(node)), is_global=True),
        Step(lambda node: prints.before[node], is_global=True),
        Step(lambda node: prints.after[node], is_global=True),
        Step(lambda node: prints.near[node]),
        Step(lambda node: (prints.near[node], _name(node)), is_global=True),
        Step(lambda node: (prints.operator[node], _name(node))),
        Step(lambda node: prints.own[node]),
        Step(lambda node: prints.operator[node]),
        Step(lambda node: (prints.operator[node], _name(node)), is_global=True),
        Step(lambda node: prints.near[node], is_global=True),
    ]


def _name(node: Node) -> Hashable:
    return node.name or tuple(node.output_names)


def _producers(node: Node) -> Iterator[Node]:
    return (value.producer for value in node.inputs if value and value.producer)


def _readers(node: Node) -> Iterator[Node]:
    return (reader for value in node.outputs if value for reader in value.consumers)
