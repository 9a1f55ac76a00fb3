"""What a model uses: what a value is computed from, and what falls away with a node."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.schemas import all_misfits, signature_of
from onnx_doctor.model.build import index_graph, side_graphs
from onnx_doctor.model.forms import nodes_where
from onnx_doctor.model.index import Function, Graph, Model, Node, Value
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.text.wording import decode

_LOST_CONNECTIONS = (
    FaultKind.WRONG_INPUT_COUNT,
    FaultKind.WRONG_OUTPUT_COUNT,
    FaultKind.BLANK_REQUIRED_INPUT,
    FaultKind.EMPTY_VALUE_NAME,
)


class Pruning:
    """Counts the readers that are gone. It changes nothing in the model."""

    def __init__(self, kept: Container[str]) -> None:
        self.kept = kept
        """Names that count as read, whatever the index says."""
        self.dropped: set[Node] = set()
        self._readers: dict[Value, int] = {}
        self._read_results: dict[Node, int] = {}

    def is_read(self, value: Value) -> bool:
        if value not in self._readers:
            exits = sum(declaration.role == "output" for declaration in value.declarations)
            self._readers[value] = len(value.consumers) + exits + (value.name in self.kept)
        return self._readers[value] > 0

    def is_idle(self, node: Node) -> bool:
        """Whether it has results and none is read. A node without any can only be there for an effect."""
        if node not in self._read_results:
            self._read_results[node] = sum(self.is_read(value) for value in node.outputs if value)
        return not self._read_results[node] and any(node.outputs)

    def drop(self, node: Node) -> list[Node]:
        """Drop the node, those inside it, and those that only they read from. Returns the newly dropped."""
        gone, waiting = [], [node]
        while waiting:
            node = waiting.pop()
            if node in self.dropped:
                continue
            self.dropped.add(node)
            gone.append(node)
            released = list(node.inputs)
            for subgraph in node.subgraphs:
                waiting += subgraph.nodes
                released += [port.value for port in subgraph.outputs]
            waiting += [idle for value in released if value and (idle := self._release(value))]
        return gone

    def _release(self, value: Value) -> Node | None:
        """Take one reader from the value. Returns its producer, if that leaves it idle."""
        producer = value.producer
        if not self.is_read(value) or (producer and self.is_idle(producer)):
            return None
        self._readers[value] -= 1
        if producer is None or self._readers[value]:
            return None
        self._read_results[producer] -= 1
        return producer if self.is_idle(producer) else None


def upstream(values: Iterable[Value | None], stop: Container[Value] = ()) -> tuple[set[Value], set[Node]]:
    """Those values with all that they are computed from, and the nodes that do it. It ends at `stop`."""
    reached = {value for value in values if value}
    waiting, nodes = list(reached), set()
    while waiting:
        node = (latest := waiting.pop()).producer
        if node and node not in nodes and latest not in stop:
            nodes.add(node)
            fresh = [value for value in node.reads if value not in reached]
            reached.update(fresh)
            waiting += fresh
    return reached, nodes


def sources(values: Iterable[Value | None], *, through_shapes: bool = True) -> set[Value]:
    """Those values with all that they are computed from, into and out of subgraphs and functions.

    Without `through_shapes`, a tensor does not count where only its shape is read.
    """
    reached = {value for value in values if value}
    waiting = list(reached)
    while waiting:
        value = waiting.pop()
        if node := value.producer:
            if not through_shapes and is_among(node, {Trait.READS_SHAPE}):
                continue
            read = [*node.inputs, *(port.value for body in _bodies(node) for port in body.outputs)]
        else:
            read = [each for user in _users(value.graph) if value.is_input for each in user.inputs]
        fresh = {each for each in read if each and each not in reached}
        reached |= fresh
        waiting += fresh
    return reached


def _bodies(node: Node) -> Sequence[Graph]:
    return (node.function,) if node.function else node.subgraphs


def _users(graph: Graph) -> Sequence[Node]:
    """The nodes that run it."""
    return graph.callers if isinstance(graph, Function) else [graph.owner] if graph.owner else []


def downstream(values: Iterable[Value | None]) -> set[Value]:
    """Those values with all that is computed from them, into and out of subgraphs and functions."""
    reached = {value for value in values if value}
    waiting, nodes = list(reached), set[Node]()
    while waiting:
        value = waiting.pop()
        fed: list[Value | None] = []
        for node in set(value.consumers) - nodes:
            nodes.add(node)
            fed += [*node.outputs, *(port.value for body in _bodies(node) for port in body.inputs)]
        for graph in (entry.graph for entry in value.declarations if entry.role == "output"):
            fed += [result for node in _users(graph) for result in node.outputs]
        fresh = {each for each in fed if each and each not in reached}
        reached |= fresh
        waiting += fresh
    return reached


@once_per_model
def usage(model: Model) -> "Usage":
    return Usage(model)


class Usage:
    def __init__(self, model: Model) -> None:
        self._model = model

    @cached_property
    def _side_models(self) -> list[Model]:
        return [index_graph(graph, payloads=self._model.payloads) for graph in side_graphs(self._model)]

    @cached_property
    def side_nodes(self) -> list[Node]:
        """The nodes that the model's index leaves out."""
        return [node for model in self._side_models for node in model.nodes]

    @cached_property
    def pinned(self) -> frozenset[str]:
        """The names that are referred to from outside the data flow, as by `training_info`."""
        return frozenset(map(decode, self._outside_references()))

    def _outside_references(self) -> Iterator[str]:
        for node in self.side_nodes:
            yield from node.input_names
        for model in self._side_models:
            yield from (port.name for graph in model.graphs for port in (*graph.inputs, *graph.outputs))
        for info in self._model.proto.training_info:
            for binding in (*info.initialization_binding, *info.update_binding):
                yield from (binding.key, binding.value)
        for graph in self._model.graphs:
            for annotation in getattr(graph.proto, "quantization_annotation", ()):
                yield from (entry.value for entry in annotation.quant_parameter_tensor_names)

    @cached_property
    def blank_variadic_inputs(self) -> list[tuple[Node, int]]:
        """(node, position) for each blank among the operands of such as Concat. Schemas do not forbid it."""
        return [
            (node, position)
            for node in nodes_where(self._model, lambda node: None in node.inputs)
            if not node.domain and (formal := signature_of(node)) and formal.inputs
            for position, name in enumerate(node.proto.input)
            if not name and formal.input(position).variadic
        ]

    @cached_property
    def _broken(self) -> set[Graph]:
        nodes = [misfit.node for misfit in all_misfits(self._model) if misfit.kind in _LOST_CONNECTIONS]
        nodes += [node for node, _ in self.blank_variadic_inputs]
        graphs = [graph for graph in self._model.graphs if _has_broken_references(graph)]
        return {graph.root for graph in graphs} | {node.graph.root for node in nodes}

    def is_sound(self, graph: Graph) -> bool:
        """Whether all outputs and references around it hold. If not, what looks unused may be needed."""
        return graph.root not in self._broken

    @cached_property
    def _pruned(self) -> tuple[Pruning, dict[Node, list[Node]]]:
        pruning = Pruning(self.pinned)
        unread = [
            node
            for node in self._model.nodes
            if not (node.outputs and (first := node.outputs[0]) and first.consumers)
        ]
        idle = [node for node in unread if pruning.is_idle(node) and self.is_sound(node.graph)]
        # A node inside a dead one has gone with it by the time that its turn comes.
        return pruning, {node: gone for node in idle if (gone := pruning.drop(node))}

    @property
    def dead_ends(self) -> dict[Node, list[Node]]:
        """Each node that nothing reads, and the nodes that go with it, itself included."""
        return self._pruned[1]

    @property
    def pruning(self) -> Pruning:
        """The model as it would be without its dead ends."""
        return self._pruned[0]

    @cached_property
    def called(self) -> set[Function]:
        """The functions that can be reached from the main graph, or from a graph outside the index."""
        named = {(node.domain, node.op_type) for node in self.side_nodes}
        waiting = [
            function
            for function in self._model.functions
            if function.id[:2] in named or any(call.graph.root.is_main for call in function.callers)
        ]
        reached = set(waiting)
        while waiting:
            callees = {call.function for call in waiting.pop().calls if call.function} - reached
            reached |= callees
            waiting += callees
        return reached

    def severity_at_run_time(self, graph: Graph) -> Literal["warning"] | None:
        """For a fault that only stops a runtime: a warning where it is in a function that is never called."""
        return None if graph.root.is_main or graph.root in self.called else "warning"


def _has_broken_references(graph: Graph) -> bool:
    return (
        bool(graph.dangling or graph.cycles or not graph.outputs)
        or any(port.value is None for port in graph.outputs)
        # Runtimes differ on which of two values of one name a reader gets, unless an input shadows.
        or any(not value.is_input or value.graph is earlier.graph for value, earlier in graph.redefinitions)
    )
