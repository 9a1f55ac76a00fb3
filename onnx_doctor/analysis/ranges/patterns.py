"""The kinds of nodes by which rules on ranges tell what a value is for."""

from __future__ import annotations

from onnx_doctor.analysis.operators.table import CASTS
from onnx_doctor.analysis.structure.data_flow import before
from onnx_doctor.model.index import Node

SUMS = frozenset({"AveragePool", "CumSum", "GlobalAveragePool", "ReduceMean", "ReduceSum"})
LAYERS = frozenset({"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"})


def operator_of(node: Node | None) -> str:
    """The name of a standard operator, else an empty string."""
    return node.op_type if node and not node.domain and not node.function else ""


def exponent_of(node: Node | None) -> float | None:
    """The constant power to which it raises its first operand, as a Pow or by multiplying it by itself."""
    if node is None or len(node.inputs) != 2:
        return None
    if node.is_op("Mul"):
        return 2 if node.inputs[0] is node.inputs[1] else None
    exponent = before(node.inputs[1], CASTS) if node.is_op("Pow") else None
    (number,) = (exponent and exponent.constant and exponent.constant.values(1)) or [None]
    return number if isinstance(number, int | float) else None
