"""The part of a model that lies around one node or value."""

from typing import NamedTuple

from onnx_doctor.model.index import Graph, Model, Node, Value
from onnx_doctor.model.spelling import Speller
from onnx_doctor.model.text import quote


class UnknownNameError(LookupError):
    """The model has nothing of that name."""


class Region(NamedTuple):
    graph: Graph
    nodes: frozenset[Node]
    centre: Node | Value


def neighbourhood(model: Model, name: str, depth: int) -> Region:
    """The nodes within `depth` edges, in either direction, in the scope of what has that name."""
    centre = _find(model, name)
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


def _find(model: Model, name: str) -> Node | Value:
    for graph in model.graphs if name else ():
        named = (node for node in graph.nodes if name in (node.name, node.location))
        placed = (value for value in graph.values.values() if value.location == name)
        ports = (port.value for port in graph.outputs if port.location == name)
        if found := next(named, None) or graph.values.get(name) or next(placed, None) or next(ports, None):
            return found
    names = [node.name for node in model.nodes] + [each for graph in model.graphs for each in graph.values]
    hint = f" Did you mean {quote(nearest)}?" if (nearest := Speller(names).nearest(name)) else ""
    raise UnknownNameError(f"The model has no node, value or location {quote(name)}.{hint}")
