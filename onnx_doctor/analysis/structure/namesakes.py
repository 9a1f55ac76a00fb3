"""Values of subgraphs whose names an outer graph gives out later."""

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
    """Those that only the order of the list keeps apart: the outer value could as well come first."""
    following = cache(lambda owner: downstream(owner.outputs))
    found = []
    for graph in model.graphs:
        redefined = {value.name for value, _ in graph.redefinitions}
        for name, inner in graph.values.items() if graph.parent else ():
            if name not in redefined and graph.parent and (outer := graph.parent.find(name)):
                owner = _owner_in(outer.graph, graph)
                if outer.producer is not owner and outer not in following(owner):
                    found.append(Namesakes(inner, outer, owner))
    return found


def _owner_in(outer: Graph, inner: Graph) -> Node:
    assert inner.owner
    return inner.owner if inner.parent is outer else _owner_in(outer, inner.owner.graph)
