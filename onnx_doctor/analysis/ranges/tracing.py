"""Short walks along the flow of data, by which rules tell what a value is for."""

from __future__ import annotations

from collections.abc import Container, Iterator

from onnx_doctor.analysis.ranges.selecting import CASTS, MOVING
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


def is_constant(value: Value | None) -> bool:
    """Whether it is stored, or cast from what is stored, as exporters write a Python number."""
    value = _before_cast(value)
    return value is not None and (value.constant is not None or operator_of(value.producer) == "Constant")


def _before_cast(value: Value | None) -> Value | None:
    node = value.producer if value else None
    return node.inputs[0] if node and operator_of(node) in CASTS and node.inputs else value


def exponent_of(node: Node | None) -> float | None:
    """The constant power to which it raises its first operand, as a Pow or by multiplying it by itself."""
    if node is None or len(node.inputs) != 2:
        return None
    if node.is_op("Mul"):
        return 2 if node.inputs[0] is node.inputs[1] else None
    if not (node.is_op("Pow") and (exponent := _before_cast(node.inputs[1])) and is_constant(exponent)):
        return None
    if stored := exponent.constant:
        number = (stored.values(1) or [None])[0]
    else:
        number = exponent.producer and exponent.producer.attribute(
            "value_float", exponent.producer.attribute("value_int")
        )
    return number if isinstance(number, int | float) else None


def source(value: Value | None, through: Container[str] = UNCHANGING) -> Node | None:
    """The nearest node before `value` that is not one of `through`. None for an input or a constant.

    The walk passes arithmetic only where one operand is a constant.
    """
    for _ in range(_MOST_STEPS):
        node = value.producer if value and not is_constant(value) else None
        if not node or operator_of(node) not in through or not node.inputs:
            return node
        operands = node.inputs[:1]
        if node.op_type in ARITHMETIC:
            operands = [each for each in node.inputs if not is_constant(each)]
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
