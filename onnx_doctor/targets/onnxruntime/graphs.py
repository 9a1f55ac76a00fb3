"""What every release has against a graph, whatever kernels it has."""

from collections.abc import Iterator
from functools import cache

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.policy import AS_CHECKER
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.inference.severity import FAILS_AT_LOAD
from onnx_doctor.analysis.structure.namesakes import later_namesakes
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.model.external import surplus_key
from onnx_doctor.model.index import Function, Graph, Model, Node, Value
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import quote

_STOP_LOADING = FAILS_AT_LOAD | {FaultKind.INVALID_ATTRIBUTE_VALUE, FaultKind.PACKED_WEIGHT_MISMATCH}
_FORGIVEN = (FaultKind.DECLARED_SHAPE_MISMATCH, FaultKind.BRANCH_RANKS_DIFFER)
"""Of what onnx's inference finds, which the runtime runs while it loads."""


def name_clashes(model: Model) -> Iterator[Refusal]:
    """The subgraphs' values whose names an outer value has taken, in the runtime's order of nodes."""
    places = cache(_places)
    for inner, outer, owner in later_namesakes(model):
        if inner.producer and outer.producer and outer.graph.root.is_main:
            order = places(outer.graph)
            if order.get(outer.producer, -1) < order.get(owner, -1):
                text = (
                    f"writes {quote(inner.name)} in a subgraph. ONNX Runtime sorts the outer "
                    f"{outer.producer.label} with that result first, and then refuses the name."
                )
                advice = "Rename the value in the subgraph, as --fix does."
                yield Refusal(text, advice, rule="runtime-name-clash", subject=inner.producer)


def structure_refusals(model: Model) -> Iterator[Refusal]:
    """What onnx.checker lets pass in a file, and the runtime does not."""
    rule = "runtime-structure-refused"
    if not model.graph.outputs:
        text = "The graph has no outputs, but ONNX Runtime needs one to run it."
        yield Refusal(text, "List the results in graph.output.", "run", rule, model.graph)
    for tensor in model.tensors:
        if tensor.external and (key := surplus_key(tensor.proto)) and _is_loaded(tensor.owner):
            text = f"external data with {key}, which ONNX Runtime refuses."
            text = f"has {text}" if isinstance(tensor.owner, Node) else f"The {tensor.label} has {text}"
            yield Refusal(text, "Remove the entry.", rule=rule, subject=tensor.owner)


def _is_loaded(owner: Value | Node | Function) -> bool:
    """The runtime drops a constant that nothing reads, and may drop a branch or a function."""
    value = owner.outputs[0] if isinstance(owner, Node) and owner.outputs else owner
    return isinstance(value, Value) and value.graph.is_main and bool(value.consumers or value.is_output)


def _places(graph: Graph) -> dict[Node, int]:
    """The runtime's order. Constants have no place in it, since they become initializers.

    Nodes that need no other come first. The rest go depth first from the last unread one.
    """
    nodes = [node for node in graph.nodes if not node.is_op("Constant")]
    needs = {node: _producers(node) for node in nodes}
    needed = {producer for producers in needs.values() for producer in producers}
    places = {node: place for place, node in enumerate(node for node in nodes if not needs[node])}
    waiting, entered = [node for node in nodes if node not in needed], set(places)
    while waiting:
        if (node := waiting[-1]) in entered:
            places.setdefault(waiting.pop(), len(places))
        else:
            entered.add(node)
            waiting += [producer for producer in needs[node] if producer not in entered]
    return places


def _producers(node: Node) -> list[Node]:
    found = {value.producer for value in node.reads if value.graph is node.graph}
    return sorted(
        (each for each in found if each and not each.is_op("Constant")), key=lambda each: each.index
    )


def is_malformed(analysis: Analysis) -> bool:
    """Whether loading stops at the wiring, the tensors, the types, or onnx's inference."""
    model = analysis.model
    if any(map(_is_miswired, analysis.frames)) or any(name_clashes(model)) or any(structure_refusals(model)):
        return True
    if usage(model).blank_variadic_inputs or any(not (each.field or each.external) for each in model.tensors):
        return True
    faults = [fault for faults in analysis.faults.values() for fault in faults if fault.certain]
    if any(fault.kind in _STOP_LOADING for fault in faults):
        return True
    rejected = reading(model, AS_CHECKER).faults() if faults else ()
    refused = {fault.subject for fault, _ in rejected if fault.kind not in _FORGIVEN}
    return any(fault.subject in refused for fault in faults)


def _is_miswired(graph: Graph) -> bool:
    names = [node.name for node in graph.nodes if node.name and not node.is_op("Constant")]
    return (
        bool(graph.dangling or graph.cycles or not (graph.values or graph.outputs))
        or any(port.value is None for port in graph.outputs)
        or any(
            _is_computed(value) or (value.producer and _is_computed(earlier))
            for value, earlier in graph.redefinitions
        )
        or len(set(names)) < len(names)
    )


def _is_computed(value: Value) -> bool:
    return bool(value.producer and not value.producer.is_op("Constant"))
