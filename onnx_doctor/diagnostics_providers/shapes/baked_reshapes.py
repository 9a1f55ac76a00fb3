"""A Reshape whose constant target holds the batch size of the example that was traced."""

from collections.abc import Callable

from onnx import TensorProto

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.editing.editor import Editor
from onnx_doctor.model.index import Node

_FARTHEST_CAUSE = 16


def blame(reshape: Op) -> str:
    target = f"{reshape.name(1)} = {shape_text(reshape.data(1) or ())}"
    return f" {reshape.node.label} is the cause: it bakes the size into {target}."


def baking_reshape(node: Node, axis: dims.Dim, size: int, analysis: Analysis) -> Op | None:
    """The Reshape, here or just before, whose target has the pinned size where its operand has the axis.

    With a target such as [1,-1] the Reshape itself takes any size, and a later node fails.
    """
    waiting = [node]
    for candidate in waiting:
        for op in analysis.ops(candidate) if candidate.is_op("Reshape") else ():
            target = op.numbers(1)
            if target and target[0] == size and op.dim(0, 0) is axis:
                return op
        if len(waiting) < _FARTHEST_CAUSE:
            waiting += [value.producer for value in candidate.inputs[:2] if value and value.producer]
    return None


def freeing_fix(op: Op) -> Callable[[Editor], None] | None:
    """A 0 copies the operand's first axis. At the one size that worked, the target stays the same."""
    node, operand, (first, *rest) = op.node, op.node.inputs[1], op.numbers(1) or (0,)
    sample = dims.product((op.shape(0) or ())[1:])
    holds_one_sample = dims.product(rest) == sample or (-1 in rest and first == 1)
    if not holds_one_sample or 0 in rest or operand is None or operand.is_input or not operand.constant:
        return None

    def fix(editor: Editor) -> None:
        name = editor.fresh_name(f"{operand.name}_dynamic")
        target = TensorProto(data_type=TensorProto.INT64, dims=[len(rest) + 1], int64_data=[0, *rest])
        editor.add_constant(node.graph, name, target, before=node)
        editor.set_input(node, 1, name)
        if allow_zero := node.attributes.get("allowzero"):
            allow_zero.proto.i = 0

    return fix
