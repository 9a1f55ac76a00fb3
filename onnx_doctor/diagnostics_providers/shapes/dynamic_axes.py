"""Dynamic axes that are not."""

from collections.abc import Callable, Iterator

from onnx import AttributeProto, NodeProto, TensorProto

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.faults import Fault
from onnx_doctor.analysis.info import shape_text
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.pins import Condition
from onnx_doctor.lint.checks import Finding, check
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.subjects import faults
from onnx_doctor.model.editing import Editor
from onnx_doctor.model.index import Node

_FARTHEST_CAUSE = 16


@check("pinned-dynamic-axis", on=faults("pinned-dynamic-axis"))
def pinned_dynamic_axis(fault: Fault, context: Context) -> Iterator[Finding]:
    assert isinstance(fault.target, Node) and isinstance(fault.detail, Condition)
    reshape = None if fault.calls else _baking_reshape(fault.target, fault.detail, context)
    if reshape is None:
        yield Finding(fault.target, fault.text)
        return
    message = fault.text
    if reshape.node is not fault.target:
        target = f"{reshape.name(1)} = {shape_text(reshape.data(1) or ())}"
        message += f" The cause is {reshape.node.label}, which bakes that size into {target}."
    yield Finding(reshape.node, message, fix=_freeing_fix(reshape))


def _baking_reshape(node: Node, condition: Condition, context: Context) -> Op | None:
    """The Reshape, here or just before, whose target has the pinned size where its operand has the axis.

    With a target such as [1,-1] the Reshape itself takes any size, and a later node fails.
    """
    waiting = [node]
    for candidate in waiting:
        for op in context.analysis.ops(candidate) if candidate.is_op("Reshape") else ():
            target = op.numbers(1)
            if target and target[0] == condition.size and op.dim(0, 0) is condition.variable:
                return op
        if len(waiting) < _FARTHEST_CAUSE:
            waiting += [value.producer for value in candidate.inputs[:2] if value and value.producer]
    return None


def _freeing_fix(op: Op) -> Callable[[Editor], None] | None:
    """A 0 copies the operand's first axis. At the one size that worked, the target stays the same."""
    node, operand, (_, *rest) = op.node, op.node.inputs[1], op.numbers(1) or (0,)
    sample = dims.product((op.shape(0) or ())[1:])
    holds_one_sample = -1 in rest or dims.product(rest) == sample
    if not holds_one_sample or 0 in rest or operand is None or operand.is_input or not operand.constant:
        return None

    def fix(editor: Editor) -> None:
        name = editor.fresh_name(f"{operand.name}_dynamic")
        target = TensorProto(data_type=TensorProto.INT64, dims=[len(rest) + 1], int64_data=[0, *rest])
        value = AttributeProto(name="value", type=AttributeProto.TENSOR, t=target)
        editor.add_node(
            node.graph, NodeProto(op_type="Constant", output=[name], attribute=[value]), before=node
        )
        node.proto.input[1] = name
        if allow_zero := node.attributes.get("allowzero"):
            allow_zero.proto.i = 0

    return fix
