"""Indexes for graphs that stand outside a model, or outside its index."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from onnx import FunctionProto, GraphProto, ModelProto, OperatorSetIdProto

from onnx_doctor.model.index import Graph, Model, Node, Value


class _Holder(NamedTuple):
    """What the index reads of a `ModelProto`. A real one would copy the graph, weights and all."""

    graph: GraphProto
    opset_import: Sequence[OperatorSetIdProto] = ()
    functions: Sequence[FunctionProto] = ()


def index_graph(graph: GraphProto, around: ModelProto | None = None) -> Model:
    """Index the graph itself, so that edits reach it. `around` lends it opsets and functions."""
    holder = _Holder(graph, around.opset_import, around.functions) if around else _Holder(graph)
    return Model(cast(ModelProto, holder))


def is_bare(model: Model) -> bool:
    """Whether it is only a graph, with no versions, functions or metadata."""
    return not isinstance(model.proto, ModelProto)


def main_scopes(model: Model) -> list[Graph]:
    """The main graph and its subgraphs. Functions have names of their own."""
    return [graph for graph in model.graphs if graph.root is model.graph]


def training_graphs(model: Model) -> Iterator[Model]:
    for info in () if is_bare(model) else model.proto.training_info:
        for field in ("initialization", "algorithm"):
            if info.HasField(field):
                yield index_graph(getattr(info, field), model.proto)


def all_nodes(model: Model) -> Iterator[Node]:
    """Those of the index, of `training_info`, and of the graphs that are functions' defaults."""
    yield from model.nodes
    defaults = [each for function in model.functions for each in function.proto.attribute_proto]
    graphs = [graph for each in defaults for graph in (each.g, *each.graphs) if graph.node]
    for outlying in (*training_graphs(model), *(index_graph(graph, model.proto) for graph in graphs)):
        yield from (node for graph in main_scopes(outlying) for node in graph.nodes)


def upstream(values: Iterable[Value | None]) -> tuple[set[Value], set[Node]]:
    """Those values with all that they are computed from, and the nodes that do it."""
    reached = {value for value in values if value}
    waiting, nodes = list(reached), set()
    while waiting:
        node = waiting.pop().producer
        if node and node not in nodes:
            nodes.add(node)
            fresh = [value for value in node.reads if value not in reached]
            reached.update(fresh)
            waiting += fresh
    return reached, nodes
