"""The blocked layout that ONNX Runtime's highest optimization level gives convolutional networks.

Channels are padded to a block size that depends on the processor, so they are not compared.
Those that pad a block are computed, so they count towards the cost.
"""

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import no_arithmetic, per_input
from onnx_doctor.analysis.operators.microsoft.operands import Rearranged
from onnx_doctor.analysis.operators.standard.convolution import conv_cost, conv_shape, pool_cost, pool_shape
from onnx_doctor.analysis.operators.standard.resizing import resize_cost
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import tensor

NCHWC = "com.microsoft.nchwc"


@operator("ReorderInput", domain=NCHWC)
def reorder_input(op: Op) -> Outputs:
    shape = op.ranked(0, 4)
    image = shape[1:3] if op.attribute("channels_last", 0) else shape[2:]
    return tensor((shape[0], UNKNOWN, *image), op.input(0).dtype)


@operator("ReorderOutput", domain=NCHWC)
def reorder_output(op: Op) -> Outputs:
    batch, _, *image = op.ranked(0, 4)
    channels = op.attribute("channels", 0) or UNKNOWN
    shape = (batch, *image, channels) if op.attribute("channels_last", 0) else (batch, channels, *image)
    return tensor(shape, op.input(0).dtype)


cost("ReorderInput", "ReorderOutput", domain=NCHWC)(no_arithmetic)


@operator("Conv", domain=NCHWC)
def blocked_conv(op: Op) -> Outputs:
    batch, _, *image = op.ranked(0, 4)
    standard = Rearranged(op)
    standard.inputs = [tensor((batch, UNKNOWN, *image)), *op.inputs[1:]]
    return tensor(conv_shape(standard, 0, 1), op.input(0).dtype)


cost("Conv", domain=NCHWC)(conv_cost(1, 2, 3))


@operator("AveragePool", "MaxPool", domain=NCHWC)
def blocked_pool(op: Op) -> Outputs:
    return tensor(pool_shape(op, 0), op.input(0).dtype)


cost("AveragePool", "MaxPool", domain=NCHWC)(pool_cost)


@operator("GlobalAveragePool", "GlobalMaxPool", domain=NCHWC)
def blocked_global_pool(op: Op) -> Outputs:
    return tensor((*op.ranked(0, 4)[:2], 1, 1), op.input(0).dtype)


cost("GlobalAveragePool", "GlobalMaxPool", domain=NCHWC)(per_input(1))


@operator("Upsample", domain=NCHWC)
def blocked_upsample(op: Op) -> Outputs:
    shape, scales = op.ranked(0, 4), op.attribute("scales", [])
    if len(scales) != 4 or not isinstance(scales[0], int):
        scales = [UNKNOWN] * 4
    return tensor((size * scale for size, scale in zip(shape, scales, strict=True)), op.input(0).dtype)


cost("Upsample", domain=NCHWC)(resize_cost)
