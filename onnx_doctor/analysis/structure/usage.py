"""What a model uses, for the rules that call something unused or that rename it."""

from collections.abc import Iterator
from functools import cached_property

from onnx import AttributeProto, GraphProto, ModelProto

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.pruning import Pruning
from onnx_doctor.lint.checks import misfits
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.rule import Severity
from onnx_doctor.model.index import Function, Graph, Model, Node
from onnx_doctor.text.wording import decode

_LOST_CONNECTIONS = (
    FaultKind.WRONG_INPUT_COUNT,
    FaultKind.WRONG_OUTPUT_COUNT,
    FaultKind.BLANK_REQUIRED_INPUT,
    FaultKind.EMPTY_VALUE_NAME,
)


def usage(context: Context) -> "Usage":
    return context.shared(Usage)


def graphs_in(attribute: AttributeProto) -> list[GraphProto]:
    return [attribute.g, *attribute.graphs] if attribute.HasField("g") else list(attribute.graphs)


def index_alone(graph: GraphProto) -> Model:
    """An index of a graph that the model's own leaves out. What it reads from outside dangles."""
    return Model(ModelProto(graph=graph))


class Usage:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._model = context.model

    @cached_property
    def _side_models(self) -> list[Model]:
        """The graphs in `training_info` and in the defaults of functions."""
        proto = self._model.proto
        graphs = [graph for info in proto.training_info for graph in (info.initialization, info.algorithm)]
        for function in self._model.functions:
            graphs += [graph for default in function.defaults.values() for graph in graphs_in(default.proto)]
        return [index_alone(graph) for graph in graphs]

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
            for node in self._model.nodes
            if None in node.inputs and not node.domain and (formal := signature_of(node)) and formal.inputs
            for position, name in enumerate(node.proto.input)
            if not name and formal.input(position).variadic
        ]

    @cached_property
    def _broken(self) -> set[Graph]:
        nodes = [misfit.node for kind in _LOST_CONNECTIONS for misfit in misfits(kind)(self._context)]
        nodes += [node for node, _ in self.blank_variadic_inputs]
        graphs = [graph for graph in self._model.graphs if _has_broken_references(graph)]
        return {graph.root for graph in graphs} | {node.graph.root for node in nodes}

    def is_sound(self, graph: Graph) -> bool:
        """Whether all outputs and references around it hold. If not, what looks unused may be needed."""
        return graph.root not in self._broken

    @cached_property
    def _pruned(self) -> tuple[Pruning, dict[Node, int]]:
        pruning = Pruning(self.pinned)
        unread = (node for node in self._model.nodes if not (node.outputs and _has_consumers(node)))
        idle = [node for node in unread if pruning.is_idle(node) and self.is_sound(node.graph)]
        # A node inside a dead one has gone with it by the time that its turn comes.
        return pruning, {node: len(gone) for node in idle if (gone := pruning.drop(node))}

    @property
    def dead_ends(self) -> dict[Node, int]:
        """Each node that nothing reads, and how many nodes go with it, itself included."""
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

    def severity_at_run_time(self, graph: Graph) -> Severity | None:
        """For a fault that only stops a runtime: a warning where it is in a function that is never called."""
        return None if graph.root.is_main or graph.root in self.called else "warning"


def _has_consumers(node: Node) -> bool:
    first = node.outputs[0]
    return first is not None and bool(first.consumers)


def _has_broken_references(graph: Graph) -> bool:
    return (
        bool(graph.dangling or graph.cycles or not graph.outputs)
        or any(port.value is None for port in graph.outputs)
        # Runtimes differ on which of two values of one name a reader gets, unless an input shadows.
        or any(not value.is_input or value.graph is earlier.graph for value, earlier in graph.redefinitions)
    )
