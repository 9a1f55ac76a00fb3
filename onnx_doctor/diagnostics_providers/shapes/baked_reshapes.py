"""A Reshape whose constant target holds the batch size of the example that was traced."""

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.input_axes import declared_shape, may_be_batch
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.editing.editor import Editor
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
    """For a finding at a Reshape. Its sequels are the Reshapes that would fail at other sizes in turn.

    Sequels may be left out, so the fix itself frees the nodes that would run and go wrong.
    """
    first, name = finding.subject, dims.symbol_name(axis)
    if not (name and name in analysis.axes and isinstance(first, Node) and first.is_op("Reshape")):
        return finding
    from onnx_doctor.editing.shapes.freeing import FreedAxis, Freeing

    def fails(node: Node) -> bool:
        targets = [op.data(1) or (-1,) for op in analysis.ops(node)] if node.is_op("Reshape") else []
        return any(-1 not in target or (target[-1] == -1 and _feeds_a_layer(node)) for target in targets)

    def is_needed(node: Node) -> bool:
        return node is first or not node.is_op("Reshape") or fails(node)

    freed = FreedAxis(name, size, _is_batch(name, size, analysis))
    freeing = Freeing(analysis.model, freed, analysis.bindings, is_needed)
    if freeing.obstacle:
        freeing = Freeing(analysis.model, freed, analysis.bindings)
    if freeing.obstacle or first not in freeing.fixes:
        return finding
    sequels = {node: fix for node, fix in freeing.fixes.items() if node is not first and fails(node)}
    own = [fix for node, fix in freeing.fixes.items() if node not in sequels]

    def free(editor: Editor) -> None:
        for fix in own:
            fix(editor)

    return finding._replace(fix=free, sequels=sequels.items)


def _is_batch(name: str, size: int, analysis: Analysis) -> bool:
    axis = analysis.axes[name]
    return name in analysis.batches or any(
        may_be_batch(name, [size if each == axis.symbol else each for each in declared_shape(port)], at)
        for port, at in axis.places
    )


def _feeds_a_layer(reshape: Node) -> bool:
    """A target such as [1,-1] takes any size. It is the weights after it that then take only one."""
    return any(
        reader.op_type in ("Gemm", "MatMul") and any(each and each.constant for each in reader.inputs[1:2])
        for result in filter(None, reshape.outputs)
        for reader in result.consumers
    )
