"""Which of a model's constants were learned, and which steer it, so that it stops working without them."""

from collections.abc import Iterator

from onnx import AttributeProto, TensorProto

from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.analysis.structure.data_flow import final_uses
from onnx_doctor.analysis.structure.usage import sources
from onnx_doctor.analysis.value_facts import MOST_FLOATS
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.dtypes import COMPLEX, DTYPES, FLOATS, INTEGERS
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.model.tensors import Tensor

Use = tuple[str, int]
"""An operator, and the position of an operand."""

_SHARING = frozenset({"Identity"})
"""By these, exporters share a weight."""
_STEERING: dict[str, tuple[int, ...]] = {
    "Resize": (1, 2, 3),
    "Upsample": (1,),
    "OneHot": (1, 2),
    "Range": (0, 1, 2),
    "Reshape": (1,),
    "Expand": (1,),
    "Tile": (1,),
    "ConstantOfShape": (0,),
    "Slice": (1, 2),
    "Pad": (1,),
}
"""The operands that may be, or be computed from, floats that set a size."""
_LAYERS = frozenset(
    {"Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu", "BatchNormalization", "InstanceNormalization"}
)
_QUANTIZED: frozenset[Use] = frozenset({("DequantizeLinear", 0), ("QLinearConv", 8), ("QGemm", 6)})
_FITTED = frozenset(
    {"coefficients", "intercepts", "support_vectors", "rho", "prob_a", "prob_b", "weights", "scale", "offset"}
    | {"nodes_values", "nodes_hitrates", "base_values", "class_weights", "target_weights"}
    | {"imputed_value_floats", "values_floats"}
)
"""The lists of floats in which the ML operators and TfIdfVectorizer hold what they learned."""


class LearnedConstants:
    def __init__(self, model: Model) -> None:
        self._model = model
        operands = (
            value
            for op_type, positions in _STEERING.items()
            for node in model.nodes_by_op.get(op_type, ())
            for position, value in enumerate(node.inputs)
            if position in positions
        )
        self._sizing = sources(operands, through_shapes=False)

    def has_tensor(self, tensor: Tensor) -> bool:
        if not tensor.size or tensor.nbytes is None:
            return False
        uses = set(uses_of(tensor.owner))
        if tensor.dtype in FLOATS | COMPLEX:
            if tensor.size == 1:
                return any(op_type in _LAYERS for op_type, _ in uses)
            return not self._steers(tensor.owner, tensor.size)
        if tensor.dtype not in INTEGERS or tensor.dtype == TensorProto.INT64:
            return False
        is_packed_matrix = DTYPES[tensor.dtype].bits <= 8 and len(tensor.dims) > 1
        return is_packed_matrix or not _QUANTIZED.isdisjoint(uses)

    def has_list(self, node: Node, attribute: Attribute) -> bool:
        if attribute.type != AttributeProto.FLOATS:
            return False
        if node.is_op("Constant"):
            return len(floats := attribute.proto.floats) > 1 and not self._steers(node, len(floats))
        return attribute.name in _FITTED and (node.domain == "ai.onnx.ml" or node.is_op("TfIdfVectorizer"))

    def _steers(self, holder: object, size: int) -> bool:
        """Whether a size follows from it. What meets the data, as a bias does, sets none."""
        value = _value_of(holder)
        if size > MOST_FLOATS or value is None or value not in self._sizing:
            return False
        fed = fed_by_inputs(self._model)
        return any(
            position in _STEERING.get(node.op_type, ())
            or node.function
            or not any(fed.get(result) == "values" for result in node.outputs if result)
            for node, position in final_uses(value, _SHARING)
        )


def uses_of(holder: object) -> Iterator[Use]:
    """Of an initializer's value, or of a Constant node."""
    if value := _value_of(holder):
        yield from ((node.op_type, position) for node, position in final_uses(value, _SHARING))


def _value_of(holder: object) -> Value | None:
    if isinstance(holder, Node):
        return holder.outputs[0] if holder.is_op("Constant") and holder.outputs else None
    return holder if isinstance(holder, Value) else None
