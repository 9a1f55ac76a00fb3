"""A node on its way to another opset."""

from collections.abc import Sequence
from typing import Any

from onnx import AttributeProto, NodeProto, TensorProto, helper

from onnx_doctor.analysis.algebra.dims import Expr, Shape
from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.schemas import Signature, signature, signature_of
from onnx_doctor.analysis.value_facts import NOTHING, Info
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.names import require_storable
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.index import Graph, Node
from onnx_doctor.text.wording import quote


class UnconvertibleError(Exception):
    """The other opset cannot say the same. The text completes "it cannot go below opset 13: ..."."""


class RewrittenNode:
    """The node's own proto stays as it is."""

    def __init__(self, node: Node, target: int, facts: InvariantFacts, editor: Editor) -> None:
        self.node = node
        self.target = target
        self.op_type = node.op_type
        formal = signature_of(node)
        self.version = formal.version if formal else node.opset or 0
        self.attributes = {name: attribute.proto for name, attribute in node.attributes.items()}
        self.inputs, self.outputs = node.input_names, node.output_names
        self._facts = {value.name: facts.info(value) for value in (*node.inputs, *node.outputs) if value}
        self._model_facts = facts
        self._editor = editor
        self._before: list[NodeProto] = []
        self._after: list[NodeProto] = []

    @property
    def formal(self) -> Signature:
        formal = signature("", self.op_type, self.version)
        assert formal
        return formal

    def info(self, name: str) -> Info:
        return self._facts.get(name, NOTHING)

    def result_shapes(self, subgraph: Graph) -> list[Shape | None]:
        return [self._model_facts.info(port.value).shape for port in subgraph.outputs]

    def has(self, position: int) -> bool:
        return any(self.inputs[position : position + 1])

    def operand(self, position: int) -> Info:
        return self.info(self.inputs[position]) if self.has(position) else NOTHING

    def shape(self, position: int = 0) -> Shape:
        if (shape := self.operand(position).shape) is None:
            raise UnconvertibleError(f"the rank of {quote(self.inputs[position])} is not known")
        return shape

    def from_the_front(self, axis: int) -> int:
        """That axis of the first operand, as a number of 0 or more."""
        if not -(rank := len(self.shape())) <= axis < rank:
            raise UnconvertibleError("its axis is out of range")
        return axis % rank

    def take_constant(self, position: int) -> list[Any] | None:
        """Remove an operand, and return its elements. None if it is omitted."""
        if not self.has(position):
            return None
        info = self.operand(position)
        data = () if info.size == 0 else info.data
        if data is None or any(isinstance(each, Expr) for each in data):
            raise UnconvertibleError(
                f"its operand {quote(self.inputs[position])} would have to be a constant"
            )
        self.inputs[position] = ""
        return list(data)

    def get(self, name: str) -> Any:
        """An attribute's value, or else its default."""
        if name not in self.attributes:
            return self.formal.defaults.get(name)
        if self.attributes[name].ref_attr_name:
            raise UnconvertibleError(f"its attribute {quote(name)} comes from the calls of its function")
        return Attribute(self.attributes[name]).value

    def take(self, name: str) -> Any:
        value = self.get(name)
        self.attributes.pop(name, None)
        return value

    def set(self, name: str, value: object) -> None:
        kind = AttributeProto.INTS if isinstance(value, list) else None
        self.attributes[name] = helper.make_attribute(name, value, attr_type=kind)

    def constant(self, dtype: int, elements: Sequence[float] | float) -> str:
        """The name of a new vector or scalar."""
        shape, data = ((len(elements),), elements) if isinstance(elements, Sequence) else ((), [elements])
        name = self.compute("Constant", [], value=helper.make_tensor("", dtype, shape, data))
        self._facts[name] = Info("tensor", dtype, shape, tuple(data))
        return name

    def compute(self, op_type: str, operands: Sequence[str], **attributes: Any) -> str:
        """The result of a new node in front of this one."""
        name = self._fresh_name()
        self._before.append(helper.make_node(op_type, operands, [name], **attributes))
        return name

    def become_last(self) -> None:
        """Take the place of the last of those nodes, which has to be valid in the target opset."""
        last = self._before.pop()
        self.op_type, self.inputs, self.outputs = last.op_type, list(last.input), self.outputs[:1]
        self.attributes, self.version = {each.name: each for each in last.attribute}, self.target

    def precede(self, op_type: str, **attributes: Any) -> None:
        """Pass the first operand through a new node that keeps its type and rank."""
        info, self.inputs[0] = self.operand(0), self.compute(op_type, self.inputs[:1], **attributes)
        self._facts[self.inputs[0]] = info

    def follow(self, op_type: str, *operands: Sequence[int], **attributes: Any) -> None:
        """Pass the first result through a new node, whose other operands are these lists."""
        result, self.outputs[0] = self.outputs[0], self._fresh_name()
        names = [self.outputs[0], *(self.constant(TensorProto.INT64, each) for each in operands)]
        self._after.insert(0, helper.make_node(op_type, names, [result], **attributes))

    def _fresh_name(self) -> str:
        for name in (*self.inputs, *self.outputs):
            require_storable(name)
        way = "lowered" if self.target < (self.node.opset or 0) else "lifted"
        return self._editor.fresh_name(f"{self.node.output_names[0]}_{way}")

    def apply(self) -> bool:
        """Put the new nodes in the node's place. False if it can stay as it is."""
        node, own = self.node, {name: each.proto for name, each in self.node.attributes.items()}
        was = node.op_type, node.input_names, node.output_names, own
        if was == (self.op_type, self.inputs, self.outputs, self.attributes):
            return False
        for name in (*self.inputs, *self.outputs):
            require_storable(name)
        proto = NodeProto()
        proto.CopyFrom(node.proto)
        proto.op_type, proto.input[:], proto.output[:] = self.op_type, self.inputs, self.outputs
        del proto.attribute[:]
        proto.attribute.extend(self.attributes.values())
        for each in (*self._before, proto, *self._after):
            self._editor.add_node(node.graph, each, before=node)
        self._editor.remove_node(node)
        return True
