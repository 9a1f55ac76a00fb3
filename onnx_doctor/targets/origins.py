"""What each node's results depend on, and so how early a runtime can know them."""

from enum import IntEnum

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.index import Node, Value

_RANDOM = ("Random", "Bernoulli", "Multinomial")


class Origin(IntEnum):
    """The most that a value depends on."""

    CONSTANTS = 0
    SHAPES = 1
    DATA = 2


def origins(analysis: Analysis) -> dict[Node, Origin]:
    found: dict[Node, Origin] = {}

    def of_value(value: Value) -> Origin:
        if value.producer:
            return found.get(value.producer, Origin.DATA)
        if value.initializer and not value.is_overridable:
            return Origin.CONSTANTS
        return Origin.DATA if analysis.info(value).data is None else Origin.SHAPES

    for graph in analysis.model.graphs:
        for node in graph.order:
            origin = max(map(of_value, node.reads), default=Origin.CONSTANTS)
            if node.is_op("Shape") or node.is_op("Size"):
                origin = min(origin, Origin.SHAPES)
            # A runtime keeps a DequantizeLinear of weights for the providers that fuse it.
            is_never_folded = node.op_type.startswith(_RANDOM) or node.op_type == "DequantizeLinear"
            found[node] = Origin.DATA if is_never_folded else origin
    return found
