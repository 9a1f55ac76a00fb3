"""The part of a model that lies around one node or value."""

from typing import NamedTuple

from onnx_doctor.model.index import Graph, Model, Node, Value
from onnx_doctor.model.lookup import NotFoundError, find
from onnx_doctor.text.wording import quote


class Region(NamedTuple):
    graph: Graph
    nodes: frozenset[Node]
    centre: Node | Value


def neighbourhood(centre: Node | Value, depth: int) -> Region:
    """The nodes within `depth` edges, in either direction, in the scope of `centre`."""
    graph = centre.graph
    readers: dict[Value, list[Node]] = {}
    for node in graph.nodes:
        for value in node.reads:
            readers.setdefault(value, []).append(node)

    def neighbours(node: Node) -> list[Node]:
        before = [value.producer for value in node.reads if value.producer and value.graph is graph]
        return before + [reader for value in node.outputs if value for reader in readers.get(value, ())]

    if isinstance(centre, Node):
        reached = {centre}
    else:  # the nodes at its ends are one step away, though it is never drawn without its producer
        reached = {centre.producer} if centre.producer else set()
        reached.update(readers.get(centre, ()) if depth else ())
        depth -= 1
    frontier = reached
    while frontier and depth > 0:
        frontier = {neighbour for node in frontier for neighbour in neighbours(node)} - reached
        reached |= frontier
        depth -= 1
    return Region(graph, frozenset(reached), centre)


def find_centre(model: Model, name: str) -> Node | Value:
    for target in find(model, name):
        if isinstance(target, Node | Value):
            return target
    raise NotFoundError(f"{quote(name)} is no node or value, so nothing lies around it.")
