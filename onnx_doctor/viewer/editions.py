"""How the page's ids for one state of a file carry over to the next."""

from hashlib import blake2s

from onnx_doctor.changes.constants import constants
from onnx_doctor.changes.interface import pair_ports
from onnx_doctor.changes.matching import Matching
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.lookup import defined_values


def edition(inspector: Inspector) -> str:
    """It is the same for two models in which the same ids mean the same things."""
    outline = (
        [(graph.slot, len(graph.nodes)) for graph in inspector.model.graphs],
        [node.op_type for node in inspector.model.nodes],
        [value.name for value in inspector.values],
    )
    return blake2s(ascii(outline).encode(), digest_size=6).hexdigest()


def counterparts(old: Inspector, new: Inspector) -> dict[str, list[int | None]]:
    """See `Counterparts` in `static/facts.d.ts`. The old model's weights went with its file."""
    matching = Matching(old.model, new.model, pair_ports(old.model, new.model), weights=False)
    stored = constants(old.model)
    namesakes = {(graph, value.name): value for graph in new.model.graphs for value in defined_values(graph)}

    def of_value(value: Value) -> Value | None:
        if value not in stored:
            return matching.value(value)
        graph = matching.graphs.get(value.graph)
        return namesakes.get((graph, value.name)) if graph else None

    def of_node(node: Node) -> Node | None:
        constant = next((of_value(value) for value in node.outputs if value in stored), None)
        return constant.producer if constant else matching.nodes.get(node)

    return {
        "graph": [
            new.graph_ids[each] if each else None for each in map(matching.graphs.get, old.model.graphs)
        ],
        "node": [new.node_ids[each] if each else None for each in map(of_node, old.model.nodes)],
        "value": [new.value_ids[each] if each else None for each in map(of_value, old.values)],
    }
