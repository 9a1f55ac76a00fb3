"""Names that two graphs both use: finding them, and renaming them apart."""

from collections.abc import Collection, Iterator
from itertools import chain

from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.names import FreshNames, names_in, value_names
from onnx_doctor.model.index import Graph, Model
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import listing, quote


def _edges(graph: Graph) -> Iterator[str]:
    yield from (port.name for port in (*graph.inputs, *graph.outputs))
    for node in graph.nodes:
        yield from (*node.input_names, *node.output_names)


def _value_infos(graph: Graph) -> Iterator[str]:
    return (entry.name for entry in graph.value_info)


def _initializers(graph: Graph) -> Iterator[str]:
    return (tensor.name for tensor in graph.initializers if isinstance(tensor, Tensor))


def _sparse_initializers(graph: Graph) -> Iterator[str]:
    sparse = [tensor for tensor in graph.initializers if isinstance(tensor, SparseTensor)]
    return chain((each.name for each in sparse), (each.indices.name for each in sparse if each.indices))


_CATEGORIES = {
    "edge": _edges,
    "value_info": _value_infos,
    "initializer": _initializers,
    "sparse_initializer": _sparse_initializers,
}


def overlapping_names(first: Model, second: Model, joined: Collection[str]) -> list[tuple[str, list[str]]]:
    """By category, in the first graph's order. A name of two different categories counts as an edge."""
    shared: dict[str, list[str]] = {}
    for category, names_of in _CATEGORIES.items():
        ours, theirs = (
            dict.fromkeys(name for graph in model.main_scopes for name in names_of(graph) if name)
            for model in (first, second)
        )
        shared[category] = [name for name in ours if name in theirs and name not in joined]
    shared["edge"] += sorted((value_names(first) & value_names(second)).difference(joined, *shared.values()))
    return [(category, names) for category, names in shared.items() if names]


def clashing_names(first: Model, second: Model, joins: dict[str, str]) -> list[str]:
    """The names that would mean two things in one scope. Two subgraphs never see each other's names."""
    outputs = {port.name for port in second.graph.outputs}
    vanishing = {name for name, source in joins.items() if name not in outputs or name == source}
    outer = [set(names_in(first.graph)), set(names_in(second.graph)) - vanishing]
    inner = [
        {name for graph in model.main_scopes[1:] for name in names_in(graph)} for model in (first, second)
    ]
    return sorted(outer[0] & (outer[1] | inner[1]) | inner[0] & outer[1])


def refuse_clashes(clashes: list[str]) -> None:
    if clashes:
        raise CompositionError(
            f"The graphs have overlapping names: both use {listing(map(quote, clashes))}. "
            "Pass prefix1 or prefix2, or call add_prefix first."
        )


def names_apart(
    first: Model, second: Model, joins: dict[str, str], clashes: list[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Renames for each side that end the clashes. A port keeps its name, so two ports are refused."""
    first_ports = _fed(first) | {port.name for port in first.graph.outputs}
    second_inputs = _fed(second).difference(joins)
    second_ports = second_inputs | {port.name for port in second.graph.outputs}
    if ports := [name for name in clashes if name in first_ports and name in second_ports]:
        shareable = second_inputs.intersection(ports, _fed(first))
        share = ", or feed one input to both with --share-input" if shareable else ""
        raise CompositionError(
            f"Both models have a port named {listing(map(quote, ports))}. "
            f"Tell them apart with --prefix1 or --prefix2{share}."
        )
    if not clashes:
        return {}, {}
    fresh = FreshNames(value_names(first), value_names(second))
    return (
        {name: fresh(name) for name in clashes if name in second_ports},
        {name: fresh(name) for name in clashes if name not in second_ports},
    )


def _fed(model: Model) -> set[str]:
    """The inputs that a caller may feed."""
    weights = {tensor.name for tensor in model.graph.initializers} if model.lists_weights_as_inputs else ()
    return {port.name for port in model.graph.inputs}.difference(weights)


def rename_clashing_nodes(first: Graph, second: Graph) -> int:
    """ONNX Runtime refuses a graph in which two nodes have one name. Returns how many were renamed."""
    taken = {node.proto.name for node in first.nodes} - {""}
    clashing = [node for node in second.nodes if node.proto.name in taken]
    if not clashing:
        return 0
    fresh = FreshNames(node.name for node in (*first.nodes, *second.nodes))
    for node in clashing:
        node.proto.name = fresh(node.name)
    return len(clashing)
