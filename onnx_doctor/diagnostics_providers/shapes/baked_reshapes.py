"""A Reshape whose constant target holds the batch size of the example that was traced."""

import math
from collections.abc import Callable, Sequence

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.node import Inferred
from onnx_doctor.analysis.inference.policy import AS_RUNTIME
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import Info, shape_text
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


def later_fixes(first: Op, analysis: Analysis) -> list[tuple[Node, Callable[[Editor], None]]]:
    """The Reshapes of the main graph that would pin the axis in turn, as each before them is freed.

    One pass of inference finds them all, since it goes on from each with the freed shape.
    """
    axis, size = first.dim(0, 0), (first.numbers(1) or (0,))[0]
    found = {}

    def outputs(frame: Frame, node: Node, result: Inferred) -> Sequence[Info]:
        if not (node.is_op("Reshape") and node.graph.is_main) or result.failed:
            return result.outputs
        op = frame.op(node)
        target = op.numbers(1)
        if not (target and target[0] == size and op.dim(0, 0) is axis and (fix := freeing_fix(op))):
            return result.outputs
        if -1 in target and node is not first.node and not _feeds_a_layer(node):
            return result.outputs
        found[node] = fix
        sample, given = dims.product((op.shape(0) or ())[1:]), math.prod(target[1:])
        shape = (axis, *(sample // -given if each == -1 else each for each in target[1:]))
        return [info.without_shape()._replace(shape=shape) for info in result.outputs]

    Evaluation(analysis.model, analysis.bindings, policy=AS_RUNTIME._replace(outputs=outputs))
    return [(node, fix) for node, fix in found.items() if node is not first.node]


def _feeds_a_layer(reshape: Node) -> bool:
    """A target such as [1,-1] takes any size. It is the weights after it that then take only one."""
    return any(
        reader.op_type in ("Gemm", "MatMul") and any(each and each.constant for each in reader.inputs[1:2])
        for result in filter(None, reshape.outputs)
        for reader in result.consumers
    )
