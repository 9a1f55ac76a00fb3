"""Operators on single matrices."""

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import Work, no_arithmetic
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import tensor


def _check_square(op: Op) -> None:
    op.at_least(0, 2)
    op.equal(op.dim(0, -2), op.dim(0, -1), f"needs square matrices in the last two axes of {op.label(0)}.")


@operator("Det", traits=[])
def determinant(op: Op) -> Outputs:
    _check_square(op)
    shape = op.shape(0)
    return None if shape is None else shape[:-2]


@cost("Det")
def determinant_cost(op: Op) -> Work:
    return Work(other=2 * op.input(0).size * op.dim(0, -1) // 3)


@operator("Inverse", domain="com.microsoft")
def inverse(op: Op) -> Outputs:
    _check_square(op)
    op.soften(Cause.DOUBT)  # the kernel does not look
    return tensor(op.shape(0), op.input(0).dtype)


@cost("Inverse", domain="com.microsoft")
def inverse_cost(op: Op) -> Work:
    return Work(other=2 * op.input(0).size * op.dim(0, -1))


@operator("EyeLike", traits=[])
def eye_like(op: Op) -> Outputs:
    return op.ranked(0, 2)


cost("EyeLike")(no_arithmetic)
