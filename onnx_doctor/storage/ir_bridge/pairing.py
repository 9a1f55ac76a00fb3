"""Which object of an `ir.Model` stands for which of the index."""

from collections.abc import Iterator

import onnx_ir as ir

from onnx_doctor.model.index import Graph, Model, Node, Subject, Value, canonical_domain
from onnx_doctor.text.wording import decode

Scope = ir.Graph | ir.Function


def subgraphs(attribute: ir.Attr) -> list[ir.Graph]:
    if attribute.is_ref() or attribute.value is None:
        return []
    if attribute.type == ir.AttributeType.GRAPH:
        return [attribute.value]
    return list(attribute.value) if attribute.type == ir.AttributeType.GRAPHS else []


def counterparts(model: Model, source: ir.Model) -> dict[Subject, object]:
    """For two forms of one model. A value comes before the declarations that name it."""
    functions = {
        (canonical_domain(domain), decode(name), decode(overload)): function
        for (domain, name, overload), function in source.functions.items()
    }
    waiting: list[tuple[Graph, Scope]] = [(model.graph, source.graph)]
    waiting += [
        (function, functions[function.id]) for function in model.functions if function.id in functions
    ]
    pairs: dict[Subject, object] = {model: source}
    declarations: dict[Subject, object] = {}
    while waiting:
        graph, scope = waiting.pop()
        pairs[graph] = scope
        pairs.update(_sources(graph, scope))
        for node, original in zip(graph.nodes, scope, strict=False):
            pairs[node] = original
            pairs.update(
                (value, twin) for value, twin in zip(node.outputs, original.outputs, strict=False) if value
            )
            waiting += _inner(node, original)
        declarations.update(zip(graph.inputs, scope.inputs, strict=False))
        declarations.update(zip(graph.outputs, scope.outputs, strict=False))
        declarations.update((entry, pairs[entry.value]) for entry in graph.value_info if entry.value in pairs)
    return pairs | declarations


def _sources(graph: Graph, scope: Scope) -> Iterator[tuple[Subject, object]]:
    for port, twin in zip(graph.inputs, scope.inputs, strict=False):
        if port.value:
            yield port.value, twin
    if isinstance(scope, ir.Graph):
        by_name = {decode(value.name or ""): value for value in scope.initializers.values()}
        for tensor in graph.initializers:
            if isinstance(tensor.owner, Value) and tensor.name in by_name:
                yield tensor.owner, by_name[tensor.name]


def _inner(node: Node, original: ir.Node) -> Iterator[tuple[Graph, Scope]]:
    for name, attribute in node.attributes.items() if node.subgraphs else ():
        if name in original.attributes:
            yield from zip(attribute.graphs, subgraphs(original.attributes[name]), strict=False)


def tensor_holders(source: ir.Model) -> Iterator[ir.Value | ir.Node | ir.Function]:
    """The initializers, and whatever has attributes, in every scope."""
    waiting: list[Scope] = [*source.functions.values(), source.graph]
    while waiting:
        scope = waiting.pop()
        holders: list[ir.Node | ir.Function] = [node for node in scope if node.attributes]
        if isinstance(scope, ir.Function):
            holders.append(scope)
        else:
            yield from scope.initializers.values()
        for holder in holders:
            yield holder
            waiting += [graph for attribute in holder.attributes.values() for graph in subgraphs(attribute)]
