"""Short walks along the flow of data, by which rules tell what a value is for."""

from __future__ import annotations

from collections.abc import Container, Iterator

from onnx_doctor.analysis.ranges.selecting import CASTS, MOVING
from onnx_doctor.model.dtypes import FLOATS, INTEGERS
from onnx_doctor.model.index import Node, Value

UNCHANGING = MOVING | CASTS
ARITHMETIC = frozenset({"Add", "Sub", "Mul", "Div", "Neg"})
SUMS = frozenset({"AveragePool", "CumSum", "GlobalAveragePool", "ReduceMean", "ReduceSum"})
LAYERS = frozenset({"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"})
_MOST_STEPS = 16
_MOST_READERS = 64


def operator_of(node: Node | None) -> str:
    """The name of a standard operator, else an empty string."""
    return node.op_type if node and not node.domain and not node.function else ""


def exponent_of(node: Node | None) -> float | None:
    """The constant power to which it raises its first operand, as a Pow or by multiplying it by itself."""
    if node is None or len(node.inputs) != 2 or not (second := node.inputs[1]):
        return None
    if node.is_op("Mul"):
        return 2 if node.inputs[0] is second else None
    if (
        node.is_op("Pow")
        and operator_of(second.producer) in CASTS
        and second.producer
        and second.producer.inputs
    ):
        second = second.producer.inputs[0] or second
    stored = second.constant if node.is_op("Pow") else None
    numbers = stored.values(1) if stored and stored.dtype in FLOATS | INTEGERS else None
    return float(numbers[0]) if numbers else None


def source(value: Value | None, through: Container[str] = UNCHANGING) -> Node | None:
    """The nearest node before `value` that is not one of `through`. None for an input or a constant.

    The walk passes arithmetic only where one operand is a constant.
    """
    for _ in range(_MOST_STEPS):
        node = value.producer if value and not value.constant else None
        if not node or operator_of(node) not in through or not node.inputs:
            return node
        operands = node.inputs[:1]
        if node.op_type in ARITHMETIC:
            operands = [each for each in node.inputs if not (each and each.constant)]
        if len(operands) != 1:
            return node
        value = operands[0]
    return None


def readers(node: Node, through: Container[str] = UNCHANGING) -> Iterator[Node]:
    """The nodes that read its results, and those of the readers among `through`. The nearest come first."""
    found, seen = [node], {node}
    for current in found:
        if current is node or operator_of(current) in through:
            for reader in (each for value in current.outputs if value for each in value.consumers):
                if len(found) > _MOST_READERS:
                    return
                if reader not in seen:
                    seen.add(reader)
                    found.append(reader)
                    yield reader
