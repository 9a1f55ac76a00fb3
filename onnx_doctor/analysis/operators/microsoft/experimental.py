"""Operators that onnx tried out and dropped. Old converters wrote them, and ONNX Runtime still runs them."""

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import integers, no_arithmetic, per_element
from onnx_doctor.analysis.operators.requirements import list_length, per_axis
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import shape_text, tensor


@operator("Affine", "ParametricSoftplus", "Scale", "ScaledTanh")
def elementwise(op: Op) -> Outputs:
    return tensor(op.shape(0), op.input(0).dtype)


@operator("ImageScaler")
def image_scaler(op: Op) -> Outputs:
    shape = op.at_least(0, 4)
    if biases := list_length(op, "bias"):
        op.equal(biases, op.dim(0, 1), f"has {biases} biases, but needs one per channel of {op.label(0)}.")
    return tensor(shape, op.input(0).dtype)


cost("Scale")(per_element(1))
cost("Affine", "ImageScaler")(per_element(2))
cost("ParametricSoftplus", "ScaledTanh")(per_element(3))


@operator("Crop")
def crop(op: Op) -> Outputs:
    batch, channels, height, width = op.ranked(0, 4)
    left, top, right, bottom = border = per_axis(op, "border", 4, 0)
    message = f"has the border {shape_text(border)}, which is more than {op.label(0)} holds."
    op.at_most(top + bottom, height, message)
    op.at_most(left + right, width, message)
    if not integers(op, "scale"):
        return tensor((batch, channels, height - top - bottom, width - left - right), op.input(0).dtype)
    rows, columns = kept = per_axis(op, "scale", 2, 0)
    message = f"cannot take {shape_text(kept)} pixels from row {top} and column {left} of {op.label(0)}."
    op.at_most(top + rows, height, message)
    op.at_most(left + columns, width, message)
    return tensor((batch, channels, rows, columns), op.input(0).dtype)


cost("Crop")(no_arithmetic)
