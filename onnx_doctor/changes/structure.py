"""The nodes that were added, removed, rewired or changed."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from typing import Any

from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.changes.attributes import attribute_changes
from onnx_doctor.changes.change import Change, label
from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.operands import Operands, operand_name
from onnx_doctor.model.index import Function, Graph, Node, Subject
from onnx_doctor.text.wording import counted, decode, listing, quote

_MOST_OPERANDS = 4


def structure_changes(
    matching: Matching, operands: Operands, explained: Container[Subject]
) -> Iterator[Change]:
    """Those of one scope stand together. The insides of what came or went are left out."""
    for model, verb in ((matching.old, "Removed"), (matching.new, "Added")):
        for function in model.functions:
            if function not in matching.graphs:
                text = (
                    f"{verb} the function {quote(function.name)}, of {counted(len(function.nodes), 'node')}."
                )
                yield Change("structure", function.location, text, scope="functions")
    for graph in filter(matching.graphs.__contains__, matching.new.graphs):
        scopes: dict[str, list[Change]] = {}
        for change in _in_graph(graph, matching, operands, explained):
            scopes.setdefault(change.scope, []).append(change)
        for changes in scopes.values():
            yield from changes


def _in_graph(
    graph: Graph, matching: Matching, operands: Operands, explained: Container[Subject]
) -> Iterator[Change]:
    def at_node(node: Node, text: str) -> Change:
        path = node.name.rpartition("/")[0]
        is_folded = node in explained and matching.nodes.get(node, node) in explained
        scope = f"{graph.location} {path}".rstrip()
        return Change("structure", node.location, text, scope=scope, is_folded=is_folded)

    old = matching.graphs[graph]
    if not graph.is_main and (clauses := list(_signature_changes(old, graph))):
        yield Change(
            "structure", graph.location, f"{quote(graph.name)}: {'; '.join(clauses)}.", scope=graph.location
        )
    for node in matching.unpaired(old.nodes):
        yield at_node(node, f"Removed {label(node)}{_reading(node, 'read')}.")
    added = set(matching.unpaired(graph.nodes))
    for node in graph.nodes:
        if node in added:
            yield at_node(node, f"Added {label(node)}{_reading(node, 'reads')}.")
        elif node in matching.nodes and (clauses := list(node_changes(node, matching, operands))):
            yield at_node(node, f"Changed {label(node)}: {'; '.join(clauses)}.")
    for port in filter(operands.rewired.__contains__, graph.outputs):
        before = matching.ports[port].value
        sources = [
            label(each.producer) if each and each.producer else "no node" for each in (port.value, before)
        ]
        text = f"Output {quote(port.name)} comes from {sources[0]}, and came from {sources[1]}."
        yield Change("structure", port.location, text, scope=graph.location, is_folded=port in explained)


def _reading(node: Node, verb: str) -> str:
    names = listing(map(quote, filter(None, node.input_names)), most=4)
    return names and f", which {verb} {names}"


def _signature_changes(old: Graph, new: Graph) -> Iterator[str]:
    for noun, was, now in (("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs)):
        if len(was) != len(now):
            yield f"it had {counted(len(was), noun)}, and has {len(now):,}"
    if isinstance(old, Function) and isinstance(new, Function):
        yield from attribute_changes(old.defaults, new.defaults, {}, {})
        for name in sorted(map(decode, set(old.proto.attribute) ^ set(new.proto.attribute))):
            if name not in old.defaults and name not in new.defaults:
                yield f"the attribute {quote(name)} is {'new' if name in new.proto.attribute else 'gone'}"


def node_changes(new: Node, matching: Matching, operands: Operands) -> Iterator[str]:
    old = matching.nodes[new]
    if not _is_same_operator(old, new, matching):
        yield f"it was {_operator(old)}, and is now {_operator(new)}"
    elif old.attributes or new.attributes or old.opset != new.opset:
        yield from attribute_changes(old.attributes, new.attributes, _defaults(old), _defaults(new))
    yield from _rewirings(old, new, operands)
    was, now = ([at for at, value in enumerate(node.outputs) if value] for node in (old, new))
    if was != now:
        before, after = (listing(map(quote, node.output_names)) for node in (old, new))
        yield f"its outputs were {before}, and are {after}"


def _is_same_operator(old: Node, new: Node, matching: Matching) -> bool:
    if old.function and new.function:
        return matching.graphs.get(old.function) is new.function
    return (old.domain, old.op_type, old.proto.overload) == (new.domain, new.op_type, new.proto.overload)


def _operator(node: Node) -> str:
    return ":".join(filter(None, (node.domain, node.op_type, decode(node.proto.overload))))


def _defaults(node: Node) -> Mapping[str, Any]:
    formal = None if node.function else signature_of(node)
    return formal.defaults if formal else {}


def _rewirings(old: Node, new: Node, operands: Operands) -> Iterator[str]:
    positions = operands.rewired.get(new, [])
    if len(positions) == 2 and len(old.inputs) == len(new.inputs):
        was = [operands.counterpart(old.inputs[at]) for at in positions]
        if all(was) and was[::-1] == [new.inputs[at] for at in positions]:
            yield f"inputs {positions[0]} and {positions[1]} are swapped"
            return
    for at in positions[:_MOST_OPERANDS]:
        before, after = (
            quote(name) if (name := operand_name(node, at)) else "omitted" for node in (old, new)
        )
        yield (
            f"input {at} was {before}, and is now {after}"
            if before != after
            else f"input {at}, {after}, has another source"
        )
    if len(positions) > _MOST_OPERANDS:
        yield f"{counted(len(positions) - _MOST_OPERANDS, 'more input')} rewired"
