"""What the cost formulas of several families are made of. `docs/costs.md` lists the formulas."""

from collections.abc import Callable
from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.op import Op

SOFTMAX = 5
"""Maximum, subtraction, exponential, sum and division."""
LAYER_NORM = 7
"""Mean, subtraction, square, mean, division, scale and bias."""
RMS_NORM = 4


class Work(NamedTuple):
    """The arithmetic of one run of one node."""

    macs: Dim = 0
    other: Dim = 0
    """The operations that are no multiply-accumulate: bias, activation, comparison."""


Formula = Callable[[Op], Work]


def no_arithmetic(op: Op) -> Work:
    return Work()


def per_output(operations: int) -> Formula:
    return lambda op: Work(other=operations * op.output().size)


def per_input(operations: int) -> Formula:
    return lambda op: Work(other=operations * op.input(0).size)


def per_element(operations: int) -> Formula:
    """For a result with the shape of the first operand, so that either will do."""
    return lambda op: Work(other=operations * best(op.input(0).size, op.output().size))


def finished(op: Op, macs: Dim, *addends: int) -> Work:
    """With one more operation per result for each of `addends` that is given, and for a fused activation."""
    steps = sum(map(op.has, addends)) + (op.attribute("activation", "none") != "none")
    return Work(macs, steps * op.output().size)


def integer(op: Op, name: str, default: Dim = UNKNOWN) -> Dim:
    """An attribute that should be a whole number."""
    value = op.attribute(name)
    return default if value is None else value if isinstance(value, int) else UNKNOWN


def integers(op: Op, name: str) -> list[int] | None:
    value = op.attribute(name)
    return value if isinstance(value, list) and all(isinstance(item, int) for item in value) else None


def entry_count(op: Op, name: str) -> int:
    """The length of an attribute that should be a list."""
    value = op.attribute(name)
    return len(value) if isinstance(value, list) else 0


def integer_operand(op: Op, operand: int) -> Dim:
    """An operand that should be one whole number."""
    value = op.scalar(operand)
    return value if isinstance(value, Dim) else UNKNOWN


def best(*sizes: Dim) -> Dim:
    """The most telling of several names for one size."""
    return min(sizes, key=lambda size: (size is UNKNOWN, not isinstance(size, int)))


def per(size: Dim, parts: Dim) -> Dim:
    return size // parts if parts else UNKNOWN


def halvings(size: Dim) -> Dim:
    """The base 2 logarithm, rounded up."""
    return max(size - 1, 0).bit_length() if isinstance(size, int) else UNKNOWN
