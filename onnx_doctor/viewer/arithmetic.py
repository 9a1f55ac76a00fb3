"""The nodes that only work out shapes, which the page can fold into the nodes that use them."""

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK, Expr
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Model, Node, Value


def shape_arithmetic(model: Model) -> set[Node]:
    """Those whose results carry shapes, and those that compute with a few constant integers."""
    if not any(is_among(node, {Trait.READS_SHAPE}) for node in model.nodes):
        return set()
    tags = value_tags(model)
    found: set[Node] = set()

    def is_index(value: Value) -> bool:
        if stored := value.constant:
            return stored.dtype in INTEGERS and (stored.size or 0) <= HIGHEST_RANK
        return value.producer in found

    for graph in model.graphs:
        for node in graph.order:
            if node.subgraphs or node.function or not node.inputs or not node.outputs:
                continue
            tag = (result := node.outputs[0]) and tags.get(result)
            if tag == "shape" or (tag == "constant" and all(map(is_index, node.reads))):
                found.add(node)
    return found


def computed_elements(analysis: Analysis, *, weight_values: bool) -> dict[Value, str]:
    """What that arithmetic comes to. Without `weight_values`, only where it depends on the inputs' sizes."""
    spelled = {}
    for node in shape_arithmetic(analysis.model):
        for value in filter(None, node.outputs):
            info = analysis.info(value)
            if info.data is None or info.rank not in (0, 1):
                continue
            if weight_values or any(isinstance(element, Expr) for element in info.data):
                spelled[value] = shape_text(info.data) if info.rank else str(info.data[0])
    return spelled
