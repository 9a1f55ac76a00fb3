"""Values of subgraphs whose names an outer graph gives out too."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from onnx_doctor.analysis.structure.usage import downstream
from onnx_doctor.model.index import Graph, Model, Node, Value
from onnx_doctor.model.memo import once_per_model


class Namesakes(NamedTuple):
    inner: Value
    outer: Value
    owner: Node
    """The node of the outer value's graph that holds the inner one."""


@once_per_model
def later_namesakes(model: Model) -> list[Namesakes]:
    """Those that only the order of the list keeps apart: the outer value could as well come first.

    A value has an entry for each graph around it that reuses its name.
    """
    following = cache(lambda owner: downstream(owner.outputs))
    found = []
    for graph in model.graphs:
        redefined = {value.name for value, _ in graph.redefinitions}
        for name, inner in graph.values.items() if graph.parent else ():
            for owner in () if name in redefined else _owners(graph):
                outer = owner.graph.values.get(name)
                if outer and outer.producer is not owner and outer not in following(owner):
                    found.append(Namesakes(inner, outer, owner))
    return found


def idle_shadows(model: Model) -> list[Value]:
    """The results in subgraphs that are named like an earlier outer result, which is not read there.

    That is invalid, but ONNX Runtime loads it for as long as its own order puts the outer node last.
    """
    return [
        inner
        for graph in model.graphs
        for inner, outer in graph.redefinitions
        if inner.producer and outer.producer and outer.graph is not graph and outer not in graph.captures
        if graph.values[inner.name] is inner
        # The runtime makes a Constant an initializer, which the outer value replaces if the owner reads that.
        if not (inner.producer.is_op("Constant") and any(outer in each.captures for each in _owners(graph)))
    ]


def capturing_inputs(model: Model) -> list[Value]:
    """The inputs of bodies that hide an outer result, where the body reads another of the same operator.

    ONNX Runtime joins equal nodes. If the first result then stands for the second, the body reads its input.
    """
    return [
        inner
        for graph in model.graphs
        for inner, outer in graph.redefinitions
        if inner.is_input and outer.producer and graph.values[inner.name] is inner
        if any(read.producer and read.producer.op_type == outer.producer.op_type for read in graph.captures)
    ]


def overriding_values(model: Model) -> list[Value]:
    """The outer values that a subgraph's initializer hides, although the subgraph's node reads them.

    ONNX Runtime checks the initializer against such a value, and reads the value unless that is constant.
    """
    return [
        outer
        for graph in model.main_scopes
        for inner, outer in graph.redefinitions
        if inner.initializer and graph.owner and outer in graph.owner.captures
    ]


def _owners(graph: Graph) -> Iterator[Node]:
    while graph.owner:
        yield graph.owner
        graph = graph.owner.graph
