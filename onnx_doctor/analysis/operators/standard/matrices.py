"""Operators on single matrices."""

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import Outputs, operator
from onnx_doctor.analysis.value_facts import tensor


def _check_square(op: Op) -> None:
    op.at_least(0, 2)
    op.equal(op.dim(0, -2), op.dim(0, -1), f"needs square matrices in the last two axes of {op.label(0)}.")


@operator("Det")
def determinant(op: Op) -> Outputs:
    _check_square(op)
    shape = op.shape(0)
    return None if shape is None else shape[:-2]


@operator("Inverse", domain="com.microsoft")
def inverse(op: Op) -> Outputs:
    _check_square(op)
    return tensor(op.shape(0), op.input(0).dtype)


@operator("EyeLike")
def eye_like(op: Op) -> Outputs:
    return op.ranked(0, 2)
