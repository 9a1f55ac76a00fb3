"""The table of inference functions, filled by the modules of `operators`."""

import importlib
import pkgutil
from bisect import insort
from collections.abc import Callable
from enum import IntEnum, auto
from functools import cache

from onnx_doctor.analysis.dims import Shape
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import Info

Output = Info | Shape | None
"""A shape stands for a tensor of that shape. Types, and what is None, come from onnx's own inference."""
Outputs = Output | list[Output]
"""One output, or a list of them. A list may be longer or shorter than the node's."""
Inference = Callable[[Op], Outputs]


class Stage(IntEnum):
    """The order in which an operator's functions run."""

    WORDS = auto()
    RANGES = auto()
    SHAPES = auto()


_TABLE: dict[tuple[str, str], list[tuple[Stage, Inference]]] = {}


def operator(
    *op_types: str, domain: str = "", stage: Stage = Stage.SHAPES
) -> Callable[[Inference], Inference]:
    """Register a function for these operators.

    Several may share an operator. All run, until one fails, and one of them returns the outputs.
    A function must depend on its `Op` alone, because results are reused between like nodes.
    """

    def register(function: Inference) -> Inference:
        for op_type in op_types:
            insort(_TABLE.setdefault((domain, op_type), []), (stage, function), key=lambda entry: entry[0])
        return function

    return register


@cache
def _load() -> None:
    package = importlib.import_module("onnx_doctor.analysis.operators")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)


def inferences(domain: str, op_type: str) -> list[Inference]:
    _load()
    return [function for _, function in _TABLE.get((domain, op_type), ())]
