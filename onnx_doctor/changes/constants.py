"""A model's constants. To a comparison, an initializer and a Constant node are the same thing."""

from onnx import AttributeProto, TensorProto

from onnx_doctor.analysis.value_facts import MOST_INTEGERS
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.model.tensors import SparseTensor, Tensor

Stored = Tensor | SparseTensor

_LITERALS: dict[int, tuple[int, str]] = {
    AttributeProto.FLOAT: (TensorProto.FLOAT, "float_data"),
    AttributeProto.FLOATS: (TensorProto.FLOAT, "float_data"),
    AttributeProto.INT: (TensorProto.INT64, "int64_data"),
    AttributeProto.INTS: (TensorProto.INT64, "int64_data"),
    AttributeProto.STRING: (TensorProto.STRING, "string_data"),
    AttributeProto.STRINGS: (TensorProto.STRING, "string_data"),
}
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
        is_plain = node.is_op("Constant") and len(node.outputs) == len(node.attributes) == 1
        if is_plain and not node.inputs and (value := node.outputs[0]) and (tensor := _value_of(node)):
            found[value] = tensor
    return found


def _value_of(node: Node) -> Stored | None:
    [attribute] = node.attributes.values()
    value = attribute.value
    if isinstance(value, Stored):
        return value
    if value is None or attribute.type not in _LITERALS:
        return None
    dtype, field = _LITERALS[attribute.type]
    elements = value if isinstance(value, list) else [value]
    if dtype == TensorProto.STRING:
        elements = [text.encode("utf-8", "surrogateescape") for text in elements]
    proto = TensorProto(data_type=dtype, dims=[len(elements)] if isinstance(value, list) else [])
    getattr(proto, field).extend(elements)
    return Tensor.unlisted(proto, node.graph.model)


def is_constant(node: Node) -> bool:
    return node.op_type == "Constant" and any(each in constants(node.graph.model) for each in node.outputs)


def is_setting(tensor: Stored) -> bool:
    """Whether it looks written and not learned: a scalar, or a few integers such as a shape or axes."""
    if not isinstance(tensor, Tensor) or tensor.size is None:
        return False
    if tensor.dtype == TensorProto.INT32:  # a longer one is mostly a quantized bias
        return tensor.size <= _LONGEST_INT32_SHAPE
    return tensor.size <= (MOST_INTEGERS if tensor.dtype in _INDEX_TYPES else 1)
