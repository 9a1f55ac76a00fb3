"""A model's constants. To a comparison, an initializer and a Constant node are the same thing."""

from onnx import TensorProto

from onnx_doctor.analysis.value_facts import MOST_INTEGERS
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.model.tensors import SparseTensor, Tensor

Stored = Tensor | SparseTensor

_INDEX_TYPES = (TensorProto.INT64, TensorProto.BOOL)
_LONGEST_INT32_SHAPE = 8


@once_per_model
def constants(model: Model) -> dict[Value, Stored]:
    found: dict[Value, Stored] = {
        tensor.owner: tensor
        for graph in model.graphs
        for tensor in graph.initializers
        if isinstance(tensor.owner, Value)
    }
    for node in model.nodes_by_op.get("Constant", ()):
        is_plain = len(node.outputs) == len(node.attributes) == 1 and not node.inputs
        if is_plain and node.constant and (value := node.outputs[0]):
            found[value] = node.constant
    return found


def is_constant(node: Node) -> bool:
    return node.op_type == "Constant" and any(each in constants(node.graph.model) for each in node.outputs)


def is_setting(tensor: Stored) -> bool:
    """Whether it looks written and not learned: a scalar, or a few integers such as a shape or axes."""
    if not isinstance(tensor, Tensor) or tensor.size is None:
        return False
    if tensor.dtype == TensorProto.INT32:  # a longer one is mostly a quantized bias
        return tensor.size <= _LONGEST_INT32_SHAPE
    return tensor.size <= (MOST_INTEGERS if tensor.dtype in _INDEX_TYPES else 1)
