"""A model as it would be in plain float32, without its weights.

A quantized or converted model has the same plain form as its original. So comparing the plain forms
tells which layer became which, and what else has changed beside the precision.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.quantized_weights import Weight, weight_behind, weights_of
from onnx_doctor.changes.constants import Stored, constants, is_constant, is_setting
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.build import index_model
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Function, Graph, Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.escaping import well_formed
from onnx_doctor.text.wording import decode

FLOAT_FORMS: dict[str, tuple[str, Sequence[int]]] = {
    "ConvInteger": ("Conv", (0, 1)),
    "DynamicQuantizeLSTM": ("LSTM", range(8)),
    "DynamicQuantizeMatMul": ("MatMul", (0, 1, 4)),
    "GatherBlockQuantized": ("Gather", (0, 1)),
    "MatMulBnb4": ("MatMul", (0, 1)),
    "MatMulInteger": ("MatMul", (0, 1)),
    "MatMulIntegerToFloat": ("MatMul", (0, 1, 6)),
    "MatMulNBits": ("MatMul", (0, 1, 5)),
    "QAttention": ("Attention", (0, 1, 2, 5, 8)),
    "QGemm": ("Gemm", (0, 3, 6)),
    "QLinearAdd": ("Add", (0, 3)),
    "QLinearAveragePool": ("AveragePool", (0,)),
    "QLinearConcat": ("Concat", range(2, 1 << 31, 3)),
    "QLinearConv": ("Conv", (0, 3, 8)),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", (0,)),
    "QLinearLeakyRelu": ("LeakyRelu", (0,)),
    "QLinearMatMul": ("MatMul", (0, 3)),
    "QLinearMul": ("Mul", (0, 3)),
    "QLinearReduceMean": ("ReduceMean", (0,)),
    "QLinearSigmoid": ("Sigmoid", (0,)),
    "QLinearSoftmax": ("Softmax", (0,)),
    "QLinearWhere": ("Where", (0, 1, 4)),
}
"""The operator that each quantized one stands for, and where it has that one's operands."""
QUANTIZERS = frozenset({"DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear"})
_OF_QUANTIZATION = frozenset(
    {"K", "N", "accuracy_level", "bits", "block_size", "channels_last", "opset", "quant_type"}
    | {"gather_axis", "quantize_axis"}
)
_DIGITS = 2
"""Of a float in an attribute's tensor, which bfloat16 keeps too."""


@dataclass(eq=False)
class Step:
    """A node of the plain form."""

    node: Node
    op_type: str
    operands: list[Value | None]
    parts: list[Node] = field(default_factory=list)
    """The nodes that add its bias. Quantizers move that into a layer, or out of it."""
    activation: Node | None = None
    """The Relu or Clip right after it. Quantizers leave that to the range of the integers."""

    def reader_of(self, operand: Value) -> Node:
        return self.parts[0] if self.parts and operand is self.operands[-1] else self.node


class Plain:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.real = analysis.model
        self.plumbing: set[Node] = set()
        """The nodes that only convert between precisions, or work out scales."""
        self.weights: dict[Value, Weight] = {}
        """The quantized constants."""
        self._stored = constants(self.real)
        self._same_as: dict[Value, Value | None] = {}
        self._steps: dict[Node, Step] = {}
        for graph in self.real.graphs:
            for node in graph.order:
                self._add(node)
        given = [self._origin(port.value) for graph in self.real.graphs for port in graph.outputs]
        self._uses = Counter([*given, *(value for step in self._steps.values() for value in step.operands)])
        for step in reversed([*self._steps.values()]):
            self._drop_if_only_for_scales(step)
        for step in [*self._steps.values()]:
            self._join_to_its_layer(step)
        self._read = {self._origin(value) for step in self._steps.values() for value in step.operands}
        self._read.update(given)
        self._listed: list[tuple[list[Value], list[Step]]] = []
        self.model = index_model(self._proto())
        self.steps: dict[Node, Step] = {}
        """By the node of `model`."""
        self.constants: dict[Value, Value] = {}
        """The real one for each constant of `model`."""
        for graph, (values, steps) in zip(self.model.graphs, self._listed, strict=True):
            results = (node.outputs[0] for node in graph.nodes)
            self.constants.update((own, real) for real, own in zip(values, results, strict=False) if own)
            self.steps.update(zip(graph.nodes[len(values) :], steps, strict=True))

    def _origin(self, value: Value | None) -> Value | None:
        """Each entry leads to a value that had none when it was made, so there is no circle."""
        while value in self._same_as:
            value = self._same_as[value]
        return value

    def _pass_over(self, node: Node, origin: Value | None) -> None:
        if (result := node.outputs[0]) and result is not origin:
            self._same_as[result] = origin

    def _add(self, node: Node) -> None:
        if is_constant(node):
            return
        if is_quantized(node) or node.op_type == "Gather":
            self.weights.update((weight.value, weight) for weight in weights_of(node) if weight.scales)
        if passed := self._converted(node):
            self.plumbing.add(node)
            self._pass_over(node, self._origin(passed))
            if (weight := weight_behind(node.outputs[0])) and weight.scales:
                self.weights[weight.value] = weight
            return
        op_type, places = FLOAT_FORMS[node.op_type] if is_quantized(node) else (node.op_type, None)
        operands = [self._origin(value) for at, value in enumerate(node.inputs) if not places or at in places]
        while operands and not operands[-1]:
            operands.pop()
        is_product = all(node.attribute(name, 1.0) == 1 for name in ("alpha", "beta"))
        if op_type == "Gemm" and is_product and not node.attribute("transA"):
            op_type = "MatMul"
        self._steps[node] = Step(node, op_type, operands)

    def _converted(self, node: Node) -> Value | None:
        """The operand that it only hands on in another precision."""
        first = node.inputs[0] if node.inputs and node.outputs and not node.subgraphs else None
        if node.op_type in QUANTIZERS and not node.function:
            return first
        if first and node.is_op("Cast"):
            was, now = self.analysis.info(first).dtype, node.attribute("to")
            is_rounding = _is_float(now) and (was in FLOATS or _is_integer_product(first))
            return first if is_rounding or was == now else None  # converters drop those that do nothing
        for value in filter(None, node.inputs) if first and node.is_op("Mul") else ():
            if (cast := value.producer) in self.plumbing and _is_integer_product(cast.inputs[0]):
                return value
        return None

    def _drop_if_only_for_scales(self, step: Step) -> None:
        results = [*filter(None, step.node.outputs)]
        is_read = any(value.consumers for value in results)
        if is_read and not step.node.subgraphs and not any(self._uses[value] for value in results):
            self.plumbing.add(self._steps.pop(step.node).node)
            self._uses.subtract(step.operands)

    def _sole_source(self, value: Value | None) -> Step | None:
        """The step that gives it, if one node alone reads it."""
        origin = self._origin(value)
        step = self._steps.get(origin.producer) if origin and origin.producer else None
        return step if step and self._uses[value] == 1 and len(step.node.outputs) == 1 else None

    def _join_to_its_layer(self, step: Step) -> None:
        if step.node.domain not in ("", "com.microsoft") or len(step.node.outputs) != 1:
            return
        if step.op_type in ("Relu", "Clip") and step.operands:
            if (layer := self._sole_source(step.operands[0])) and not layer.activation:
                layer.activation = self._steps.pop(step.node).node
                self._pass_over(step.node, layer.node.outputs[0])
        elif step.op_type == "Add" and len(step.operands) == 2:
            first, second = step.operands
            self._join_bias(step, first, second)
            self._join_bias(step, second, first)

    def _join_bias(self, add: Step, product: Value | None, bias: Value | None) -> None:
        layer, parts = self._sole_source(product), [add.node]
        if (
            not layer
            or layer.op_type not in ("Conv", "MatMul")
            or len(layer.operands) != 2
            or layer.activation
        ):
            return
        if (reshape := self._sole_source(bias)) and reshape.op_type == "Reshape" and reshape.operands:
            bias, parts = reshape.operands[0], [add.node, reshape.node]
        if bias not in self._stored:
            return
        layer.operands.append(bias)
        layer.parts = [self._steps.pop(part).node for part in parts]
        self._pass_over(add.node, layer.node.outputs[0])

    def _proto(self) -> ModelProto:
        real = self.real.proto
        proto = ModelProto(ir_version=real.ir_version, opset_import=real.opset_import)
        self._fill(proto.graph, self.real.graph)
        for function in self.real.functions:
            domain, name, overload = map(well_formed, function.id)
            imports = function.proto.opset_import
            self._fill(
                proto.functions.add(domain=domain, name=name, overload=overload, opset_import=imports),
                function,
            )
        return proto

    def _name(self, value: Value | None) -> str:
        return well_formed(origin.name) if (origin := self._origin(value)) else ""

    def _fill(self, proto: GraphProto | FunctionProto, graph: Graph) -> None:
        """Constants come first, as nodes, since a function has no initializers."""
        values = [each for each in graph.values.values() if each in self._stored and each in self._read]
        steps = [self._steps[node] for node in graph.order if node in self._steps]
        self._listed.append((values, steps))
        fed = [well_formed(port.name) for port in graph.inputs if port.value not in self._stored]
        lists: tuple[Any, Any] = proto.input, proto.output
        for ports, names in zip(
            lists, (fed, [self._name(port.value) for port in graph.outputs]), strict=True
        ):
            for name in names:
                ports.append(name) if isinstance(graph, Function) else ports.add(name=name)
        for value in values:
            node = proto.node.add(op_type="Constant", output=[self._name(value)])
            node.attribute.add(name="value", type="TENSOR", t=self._outline(value))
        for step in steps:
            self._fill_node(proto.node.add(), step)

    def _outline(self, value: Value) -> TensorProto:
        """A weight counts as the same when it is transposed, or has more axes of size 1."""
        stored, weight = self._stored[value], self.weights.get(value)
        if weight or stored.dtype in FLOATS:
            dims = sorted(size for size in (weight or stored).dims if size != 1)
            return TensorProto(data_type=TensorProto.FLOAT, dims=dims)
        return _small_copy(stored)

    def _fill_node(self, proto: NodeProto, step: Step) -> None:
        node = step.node
        is_recast = step.op_type != node.op_type
        proto.op_type, proto.name = well_formed(step.op_type), well_formed(node.name)
        proto.domain = "" if is_recast and step.op_type != "Attention" else well_formed(node.domain)
        proto.input.extend(map(self._name, step.operands))
        proto.output.extend(map(well_formed, node.output_names))
        proto.overload = well_formed(decode(node.proto.overload))
        for name, attribute in node.attributes.items():
            if not is_recast or _has_attribute(step.op_type, name):
                self._fill_attribute(proto.attribute.add(name=well_formed(name)), attribute)

    def _fill_attribute(self, proto: Any, attribute: Attribute) -> None:
        if attribute.graphs:
            proto.type = proto.GRAPHS
            for graph in attribute.graphs:
                self._fill(proto.graphs.add(), graph)
        elif attribute.tensors:
            proto.type = proto.TENSORS
            proto.tensors.extend(map(_small_copy, attribute.tensors))
        else:
            proto.CopyFrom(attribute.proto)
            if attribute.name in ("to", "dtype") and _is_float(attribute.value):
                proto.i = TensorProto.FLOAT


def is_quantized(node: Node) -> bool:
    return node.op_type in FLOAT_FORMS and node.domain in ("", "com.microsoft") and not node.function


def _has_attribute(op_type: str, name: str) -> bool:
    """Whether the float form keeps this attribute of the node that stands for it."""
    return op_type != "MatMul" and name not in _OF_QUANTIZATION


def _is_float(dtype: object) -> bool:
    return isinstance(dtype, int) and dtype in FLOATS


def _is_integer_product(value: Value | None) -> bool:
    return bool(value and value.producer and value.producer.op_type in ("ConvInteger", "MatMulInteger"))


def _small_copy(stored: Stored) -> TensorProto:
    """With the elements of a shape, a list of axes or a single float."""
    values = stored.values(stored.size or 0) if isinstance(stored, Tensor) and is_setting(stored) else None
    if stored.dtype in FLOATS:
        rounded = [float(f"{each:.{_DIGITS}g}") for each in values or ()]
        return TensorProto(data_type=TensorProto.DOUBLE, dims=stored.dims, double_data=rounded)
    elements = values if stored.dtype == TensorProto.INT64 else ()
    return TensorProto(data_type=stored.dtype, dims=stored.dims, int64_data=elements)
