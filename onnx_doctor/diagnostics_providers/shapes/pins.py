"""Why a dynamic axis takes only some sizes: the node at the origin, and the cure for that cause."""

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.structure.data_flow import destinations
from onnx_doctor.diagnostics_providers.shapes.baked_reshapes import (
    baking_reshape,
    blame,
    with_freeing_fix,
)
from onnx_doctor.diagnostics_providers.shapes.cures import cure_for, freeing_batch
from onnx_doctor.diagnostics_providers.shapes.traced_sizes import mixing_reshapes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node

_LAYERS = frozenset({"Conv", "ConvTranspose", "Gemm", "MatMul", "LSTM", "GRU", "RNN", "Attention"})


def with_cause(finding: Finding, axis: Dim, size: int | None, context: Context) -> Finding:
    """`size` is the only one that works, or None where several do. An unknown cause changes nothing."""
    node = finding.subject
    assert isinstance(node, Node)
    finding = finding._replace(gives_way_to="declared-shape-mismatch")
    if size is None or node.graph.root.target_type == "function":
        return _with_cure(finding, node, axis, size, context)
    if reshape := baking_reshape(node, axis, size, context.analysis) or _mixing_reshape(node, axis, context):
        message = finding.message + ("" if reshape.node is node else blame(reshape))
        finding = finding._replace(subject=reshape.node, message=message, suggestion=freeing_batch(reshape))
    else:
        finding = _with_cure(finding, node, axis, size, context)
    return with_freeing_fix(finding, axis, size, context.analysis)


def _with_cure(finding: Finding, node: Node, axis: Dim, size: int | None, context: Context) -> Finding:
    op = next(iter(context.analysis.ops(node)), None)
    cure = cure_for(node, context)
    if op and size:
        cure = cure or _traced_target(op, size) or _fixed_by_layer(op, axis, size)
    return finding._replace(suggestion=cure or finding.suggestion)


def _mixing_reshape(node: Node, axis: Dim, context: Context) -> Op | None:
    """The Reshape that moves the batch into another axis: this node, or one whose result it trips over."""
    reshape = context.shared(mixing_reshapes).get(dims.symbol_name(axis) or "")
    if reshape is None or reshape.node is node:
        return reshape
    moved = (value for value in destinations(reshape.node.outputs) if value in node.inputs)
    shapes = (context.analysis.info(value).shape or () for value in moved)
    later_axes = (later for shape in shapes for later in shape[1:])
    return reshape if any(dims.symbols(later) & dims.symbols(axis) for later in later_axes) else None


def _traced_target(op: Op, size: int) -> str | None:
    if not op.node.is_op("Reshape") or size == 1 or size not in (op.data(1) or ()):
        return None
    return (
        f"The {size} in the target was traced from the example. Take it from x.shape, without int() or "
        "len(). For a layer of PyTorch's own, such as nn.MultiheadAttention, export with dynamo=True."
    )


def _fixed_by_layer(op: Op, axis: Dim, size: int) -> str | None:
    """Weights and head sizes fix an axis for good, so no export can free it."""
    node = op.node
    is_layer = node.op_type in _LAYERS or node.op_type.endswith("Normalization") or node.domain
    if is_layer and any(info and axis in (info.shape or ())[1:] for info in op.inputs):
        return f"The layer is built for that one size. Declare the axis as {size} on every input that has it."
    return None
