"""One record per operator, which its family's module fills with `allow`, `operator` and `cost`."""

import importlib
import pkgutil
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from functools import cache, lru_cache, partial

from onnx_doctor.analysis.algebra.dims import Shape
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Range, Words
from onnx_doctor.analysis.operators.formulas import Formula
from onnx_doctor.analysis.value_facts import Info

Output = Info | Shape | None
"""A shape stands for a tensor of that shape. Types, and what is None, come from onnx's own inference."""
Outputs = Output | list[Output]
"""One output, or a list of them. A list may be longer or shorter than the node's."""
Inference = Callable[[Op], Outputs]


class Stage(IntEnum):
    """The order in which an operator's functions run. Within a stage, it is the order in their module."""

    WORDS = auto()
    RANGES = auto()
    SHAPES = auto()


class Operator:
    """All that the analysis knows of an operator beyond its schema."""

    def __init__(self) -> None:
        self.allowed: dict[str, Words | Range] = {}
        """By attribute."""
        self.steps: list[Inference] = []
        """The checks of `allowed` and the inference, in the order in which they run."""
        self.cost: Formula | None = None
        self._stages: list[Stage] = []

    def add(self, stage: Stage, function: Inference) -> None:
        place = bisect(self._stages, stage)
        self._stages.insert(place, stage)
        self.steps.insert(place, function)


_TABLE: dict[tuple[str, str], Operator] = {}
_COMMON_FAMILIES = (
    *("elementwise", "linear_algebra", "normalization", "reshaping", "generators", "indexing", "slicing"),
    *("reductions", "convolution", "quantization", "resizing", "signals", "filtering", "recurrent"),
)


def _records(domain: str, op_types: tuple[str, ...]) -> list[Operator]:
    return [_TABLE.setdefault((domain, op_type), Operator()) for op_type in op_types]


def allow(*op_types: str, domain: str = "", **attributes: Words | Range) -> None:
    """Register the values that attributes of these operators may have."""
    for record in _records(domain, op_types):
        record.allowed |= attributes
        for name, values in attributes.items():
            record.add(
                Stage.WORDS if isinstance(values, Words) else Stage.RANGES, partial(values.check, name)
            )


def operator(
    *op_types: str, domain: str = "", stage: Stage = Stage.SHAPES
) -> Callable[[Inference], Inference]:
    """Register a function for these operators.

    Several may share an operator. All run, until one fails, and one of them returns the outputs.
    A function must depend on its `Op` alone, because results are reused between like nodes.
    """

    def register(function: Inference) -> Inference:
        for record in _records(domain, op_types):
            record.add(stage, function)
        return function

    return register


def cost(*op_types: str, domain: str = "") -> Callable[[Formula], Formula]:
    """Register the formula for these operators. It must cope with any operands and attributes."""

    def register(formula: Formula) -> Formula:
        for record in _records(domain, op_types):
            record.cost = formula
        return formula

    return register


@cache
def operators() -> Mapping[tuple[str, str], Operator]:
    """By domain and operator."""
    package = importlib.import_module("onnx_doctor.analysis.operators")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return _TABLE


@lru_cache(maxsize=1024)
def _record(domain: str, op_type: str) -> Operator | None:
    """An operator is in one module, so a model of common operators need not wait for the others to load."""
    for family in () if domain else _COMMON_FAMILIES:
        if ("", op_type) not in _TABLE:
            importlib.import_module(f"onnx_doctor.analysis.operators.standard.{family}")
    return _TABLE.get((domain, op_type)) or operators().get((domain, op_type))


def inferences(domain: str, op_type: str) -> Sequence[Inference]:
    record = _record(domain, op_type)
    return record.steps if record else ()


def cost_formula(domain: str, op_type: str) -> Formula | None:
    record = _record(domain, op_type)
    return record.cost if record else None
