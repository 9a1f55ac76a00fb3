"""Values of subgraphs whose names an outer graph gives out later."""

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


def _owners(graph: Graph) -> Iterator[Node]:
    while graph.owner:
        yield graph.owner
        graph = graph.owner.graph
