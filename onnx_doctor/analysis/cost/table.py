"""The table of cost formulas, filled by the modules of `formulas`."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from onnx_doctor.analysis.dims import UNKNOWN, Dim
from onnx_doctor.analysis.op import Op

MICROSOFT = "com.microsoft"


class Work(NamedTuple):
    """The arithmetic of one run of one node."""

    macs: Dim = 0
    other: Dim = 0
    """The operations that are no multiply-accumulate: bias, activation, comparison."""


Formula = Callable[[Op], Work]

_TABLE: dict[tuple[str, str], Formula] = {}


def cost(op_types: str = "", *, microsoft: str = "", domain: str = "") -> Callable[[Formula], Formula]:
    """Register a formula for operators, given as words. It must cope with any operands and attributes."""

    def register(formula: Formula) -> Formula:
        _TABLE.update({(domain, op_type): formula for op_type in op_types.split()})
        _TABLE.update({(MICROSOFT, op_type): formula for op_type in microsoft.split()})
        return formula

    return register


@cache
def formulas() -> dict[tuple[str, str], Formula]:
    """By domain and operator."""
    package = importlib.import_module("onnx_doctor.analysis.cost.formulas")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _TABLE


def integer(op: Op, name: str, default: Dim = UNKNOWN) -> Dim:
    """An attribute that should be a whole number."""
    value = op.attribute(name)
    return default if value is None else value if isinstance(value, int) else UNKNOWN


def integers(op: Op, name: str) -> list[int] | None:
    value = op.attribute(name)
    return value if isinstance(value, list) and all(isinstance(item, int) for item in value) else None


def count(op: Op, operand: int) -> Dim:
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
