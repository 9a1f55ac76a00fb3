"""Parameters that are shaped for another kind of layer than theirs."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, is_among
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.structure.data_flow import origins
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.editing.editor import removal
from onnx_doctor.lint.checks import check, faults, finding_for, needing, nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node, Value

_CONVOLUTIONS = frozenset({"Conv", "ConvInteger", "ConvTranspose", "QLinearConv"})
_LAYERS = _CONVOLUTIONS | {"Gemm", "MatMul", "MatMulInteger", "QLinearMatMul"}
_RESCALING = CASTS | {"DequantizeLinear", "Mul", "QuantizeLinear"}


@check("non-spatial-batch-norm", on=faults(FaultKind.NON_SPATIAL_BATCH_NORM))
def non_spatial_batch_norm(fault: Fault) -> Iterator[Finding]:
    """Other calls of a function may have parameters for each position, and training would change."""
    node = fault.node
    spatial = [each for each in node.proto.attribute if each.name == "spatial"]
    is_fixable = not fault.calls and not any(node.outputs[1:])
    yield finding_for(fault)._replace(fix=removal(node.proto.attribute, spatial) if is_fixable else None)


@needing("Add")
def _uneven_sums(context: Context) -> Iterator[Op]:
    """Nearly every Add has operands of one rank or a vector among them, and is spared its `Op`."""
    frames = context.analysis.frames
    for node in nodes("Add")(context):
        for frame in frames.get(node.graph, ()):
            ranks = {len(info.shape) for info in frame.operands(node) if info and info.shape}
            if len(ranks) > 1 and 1 not in ranks:
                yield from context.analysis.ops(node)
                break


@check("bias-adds-axis", on=_uneven_sums)
def bias_adds_axis(op: Op, context: Context) -> Iterator[Finding]:
    first, second = op.shape(0), op.shape(1)
    if first is None or second is None or len(first) == len(second):
        return
    at, bias, result = (0, first, second) if len(first) > len(second) else (1, second, first)
    layer, added = _layer_behind(op.node.inputs[1 - at], context), op.node.inputs[at]
    if len(result) < 2 or not layer or not added or value_tags(context.model).get(added) != "constant":
        return
    channel_axis = 1 - len(result) if layer.op_type in _CONVOLUTIONS else -1
    channels = result[channel_axis]
    is_per_channel = [size for size in bias if size != 1] == [channels] * (channels != 1)
    only_adds_ones = layer.op_type not in _CONVOLUTIONS and bias[-1] == channels and result[0] == 1
    if is_per_channel and not only_adds_ones:
        message = (
            f"adds the bias {op.label(at)} to the result {shape_text(result)} of {layer.label}, "
            f"which gains an axis and becomes {shape_text(op.output().shape or ())}."
        )
        wanted = shape_text((channels, *[1] * (-1 - channel_axis)))
        yield Finding(op.node, f"{op.node.label} {message}", f"Reshape {op.name(at)} to {wanted}.")


def _layer_behind(result: Value | None, context: Context) -> Node | None:
    """Past the nodes with which a quantizer turns integers back into real numbers."""
    info = context.analysis.info
    earlier = origins(result, lambda node: is_among(node, _RESCALING))
    layers = (value for value in earlier if is_among(value.producer, _LAYERS))
    return next((value.producer for value in layers if info(value).shape == info(result).shape), None)
