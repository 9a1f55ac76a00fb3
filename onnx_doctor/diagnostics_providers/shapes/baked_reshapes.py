"""A Reshape whose constant target holds the batch size of the example that was traced."""

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.shapes.baked_reshapes import freeing_fixes
from onnx_doctor.lint.finding import Finding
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


def with_freeing_fix(finding: Finding, axis: dims.Dim, size: int, analysis: Analysis) -> Finding:
    """For a finding at a Reshape. Its sequels are the Reshapes that would pin the axis in turn."""
    first, name = finding.subject, dims.symbol_name(axis)
    if not (name and isinstance(first, Node) and first.is_op("Reshape")):
        return finding

    def pins(node: Node) -> bool:
        takes_any_size = any(-1 in (op.data(1) or ()) for op in analysis.ops(node))
        return node is first or not takes_any_size or _feeds_a_layer(node)

    try:
        fixes = freeing_fixes(analysis.model, {name: size}, analysis.bindings, pins)
    except EditError:  # a later node would give wrong results at the other sizes, and not fail
        return finding
    fix = fixes.pop(first, None)
    return finding._replace(fix=fix, sequels=fixes.items) if fix else finding


def _feeds_a_layer(reshape: Node) -> bool:
    """A target such as [1,-1] takes any size. It is the weights after it that then take only one."""
    return any(
        reader.op_type in ("Gemm", "MatMul") and any(each and each.constant for each in reader.inputs[1:2])
        for result in filter(None, reshape.outputs)
        for reader in result.consumers
    )
