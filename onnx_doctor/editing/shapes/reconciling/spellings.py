"""Saying a node so that onnx infers the shape that ONNX Runtime computes, with the same result."""

from collections.abc import Callable, Iterable

from onnx import TensorProto

from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.opsets.rewritten_node import RewrittenNode, UnconvertibleError
from onnx_doctor.editing.prune import prune_operands
from onnx_doctor.model.index import Model, Node


def respell(model: Model, nodes: Iterable[Node]) -> tuple[Model, list[str]]:
    """Also returns the labels of those that have another spelling."""
    editor, facts = Editor(model), InvariantFacts(model)
    done = []
    for node in nodes:
        if node.domain or node.op_type not in _SPELLINGS:
            continue
        rewritten = RewrittenNode(node, node.opset or 0, facts, editor)
        try:
            _SPELLINGS[node.op_type](rewritten)
        except UnconvertibleError:
            continue
        if rewritten.apply():
            done.append(node)
    if not done:
        return model, []
    labels, operands = [node.label for node in done], {each.name for node in done for each in node.reads}
    return prune_operands(editor.commit(), operands), labels


def _squeeze(node: RewrittenNode) -> None:
    """The runtime takes empty axes for none at all."""
    if node.operand(1).size == 0:
        del node.inputs[1:]
    elif node.get("axes") == []:
        node.take("axes")


def _split_to_sequence(node: RewrittenNode) -> None:
    """Parts of length 1 are the default."""
    if node.operand(1).rank == 0 and node.operand(1).data == (1,):
        del node.inputs[1:]


def _prelu(node: RewrittenNode) -> None:
    """The runtime stretches the operand to fit the slope."""
    operand, slope = node.shape(0), node.shape(1)
    sizes = zip(reversed(operand), reversed(slope), strict=False)
    if len(slope) > len(operand) or any(size == 1 != wanted for size, wanted in sizes):
        node.inputs[0] = node.compute("Expand", [node.inputs[0], node.compute("Shape", node.inputs[1:])])


def _non_zero(node: RewrittenNode) -> None:
    """The runtime takes a scalar for a vector of one element."""
    if node.operand(0).rank == 0:
        node.inputs[0] = node.compute("Reshape", [node.inputs[0], node.constant(TensorProto.INT64, [1])])


def _pool(node: RewrittenNode) -> None:
    if node.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        node.take("pads")  # which the runtime ignores
    if node.get("ceil_mode") != 1:
        return
    if node.get("auto_pad") not in ("SAME_UPPER", "SAME_LOWER"):
        _pad_for_last_windows(node)
    elif any(dilation > 1 for dilation in node.get("dilations") or ()):
        raise UnconvertibleError("the runtime pads as if there were no dilation, so its rounding matters")
    node.take("ceil_mode")


def _pad_for_last_windows(node: RewrittenNode) -> None:
    """Pad each axis at its end, so that the windows that rounding up adds fit in whole."""
    kernel = node.get("kernel_shape")
    rank = len(kernel)
    strides, dilations = (node.get(name) or [1] * rank for name in ("strides", "dilations"))
    pads = node.get("pads") or [0] * 2 * rank
    sizes = node.shape()[2:] if node.operand(0).shape else [None] * rank
    ends = []
    for size, width, stride, dilation, before, after in zip(
        sizes, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True
    ):
        extent = (width - 1) * dilation + 1
        # The runtime drops a window that would start in the padding.
        end = min(after + stride - 1, extent - 1)
        if isinstance(size, int):
            end = max(after, end - (size + before + end - extent) % stride)
        ends.append(end)
    if ends == pads[rank:]:
        return
    if node.get("count_include_pad"):
        raise UnconvertibleError("more padding would count in the average")
    if any(end >= width for end, width in zip(ends, kernel, strict=True)):
        raise UnconvertibleError("the runtime takes no padding as wide as the kernel")
    node.take("auto_pad")
    node.set("pads", [*pads[:rank], *ends])


_SPELLINGS: dict[str, Callable[[RewrittenNode], None]] = {
    "Squeeze": _squeeze,
    "SplitToSequence": _split_to_sequence,
    "PRelu": _prelu,
    "NonZero": _non_zero,
    **dict.fromkeys(("MaxPool", "AveragePool", "LpPool"), _pool),
}
"""Each leaves alone a node that it has been applied to."""
