"""What each node's results depend on, and so how early a runtime can know them."""

from enum import IntEnum

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.structure.constness import value_tags, varying_nodes
from onnx_doctor.model.index import Node, Value


class Origin(IntEnum):
    """The most that a value depends on."""

    CONSTANTS = 0
    SHAPES = 1
    DATA = 2


def origins(analysis: Analysis) -> dict[Node, Origin]:
    tags, varying = value_tags(analysis.model), varying_nodes(analysis.model)
    found: dict[Node, Origin] = {}

    def of_value(value: Value) -> Origin:
        if value.producer:
            return found.get(value.producer, Origin.DATA)
        if tags.get(value) == "constant":
            return Origin.CONSTANTS
        return Origin.DATA if analysis.info(value).data is None else Origin.SHAPES

    for graph in analysis.model.graphs:
        for node in graph.order:
            origin = max(map(of_value, node.reads), default=Origin.CONSTANTS)
            if is_among(node, {Trait.READS_SHAPE}):
                origin = min(origin, Origin.SHAPES)
            # A runtime keeps a DequantizeLinear of weights for the providers that fuse it.
            is_never_folded = node in varying or node.op_type == "DequantizeLinear"
            found[node] = Origin.DATA if is_never_folded else origin
    return found
