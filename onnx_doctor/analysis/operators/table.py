"""One record per operator, which its family's module fills with `allow`, `operator`, `declare` and `cost`."""

import importlib
import json
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from enum import Enum, IntEnum, auto
from functools import cache, lru_cache, partial
from pathlib import Path

from onnx_doctor.analysis.algebra.dims import Shape
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Range, Words
from onnx_doctor.analysis.operators.formulas import Formula
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Node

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


class Trait(Enum):
    """What an operator does with the elements of its first operand. It has at most one of the first four."""

    RESHAPES = auto()
    """Its result holds each of them once, in their order."""
    REARRANGES = auto()
    """Its result holds all of them and no others, but moved or repeated."""
    SELECTS = auto()
    """Its results hold some of them, and no others."""
    CASTS = auto()
    """Its result holds each in its place, converted to another type."""
    ELEMENTWISE = auto()
    """Each element of its result depends only on those at that place of its operands, once broadcast."""
    READS_SHAPE = auto()
    """It reads none: its result tells the operand's sizes."""
    RANDOM = auto()
    """It may draw random numbers."""


Kinds = Set[Trait | str]
"""A choice of operators, by their traits and by their names in the default domain. See `is_among`."""
CASTS = frozenset({Trait.CASTS})
KEEPING_ALL = frozenset({Trait.RESHAPES, Trait.REARRANGES})
MOVING = KEEPING_ALL | {Trait.SELECTS}
UNCHANGING = MOVING | CASTS


class Operator:
    """An operator's allowed attribute values, shapes, traits and cost."""

    def __init__(self) -> None:
        self.allowed: dict[str, Words | Range] = {}
        """By attribute."""
        self.steps: list[Inference] = []
        """The checks of `allowed` and the inference, in the order in which they run."""
        self.traits: frozenset[Trait] | None = None
        """None until they are declared."""
        self.cost: Formula | None = None
        self._stages: list[Stage] = []

    def add(self, stage: Stage, function: Inference) -> None:
        place = bisect(self._stages, stage)
        self._stages.insert(place, stage)
        self.steps.insert(place, function)


_TABLE: dict[tuple[str, str], Operator] = {}
FAMILY_TABLE = Path(__file__).with_name("families.json")
"""By module and domain, the operators in it. Written by `python -m tests.tables`."""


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


def declare(*op_types: str, domain: str = "", traits: Iterable[Trait]) -> None:
    """Add to the traits of these operators. An empty list says that none applies."""
    for record in _records(domain, op_types):
        record.traits = frozenset(traits).union(record.traits or ())


# Their shapes are in `inference/control_flow.py`.
declare("If", "Loop", "Scan", "SequenceMap", traits=[])


def operator(
    *op_types: str, domain: str = "", stage: Stage = Stage.SHAPES, traits: Iterable[Trait] | None = None
) -> Callable[[Inference], Inference]:
    """Register a function for these operators, and `declare` the traits that they share.

    Several may share an operator. All run, until one fails, and one of them returns the outputs.
    A function must depend on its `Op` alone, because results are reused between like nodes.
    """
    if traits is not None:
        declare(*op_types, domain=domain, traits=traits)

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
def _families() -> dict[tuple[str, str], str]:
    return {
        (domain, op_type): family
        for family, by_domain in json.loads(FAMILY_TABLE.read_bytes()).items()
        for domain, op_types in by_domain.items()
        for op_type in op_types.split()
    }


def operators() -> Mapping[tuple[str, str], Operator]:
    """By domain and operator."""
    for domain, op_type in _families():
        _record(domain, op_type)
    return _TABLE


@lru_cache(maxsize=1024)
def _record(domain: str, op_type: str) -> Operator | None:
    if family := _families().get((domain, op_type)):
        importlib.import_module(f"{__package__}.{family}")
    return _TABLE.get((domain, op_type))


def inferences(domain: str, op_type: str) -> Sequence[Inference]:
    record = _record(domain, op_type)
    return record.steps if record else ()


def cost_formula(domain: str, op_type: str) -> Formula | None:
    record = _record(domain, op_type)
    return record.cost if record else None


@lru_cache(maxsize=1024)
def _kinds(domain: str, op_type: str) -> frozenset[Trait | str]:
    record = _record(domain, op_type)
    return frozenset(() if domain else [op_type]).union((record and record.traits) or ())


def is_among(node: Node | None, kinds: Kinds) -> bool:
    """Whether its operator has one of these traits or names. A call of a model's function has none."""
    return bool(node and not node.function and not _kinds(node.domain, node.op_type).isdisjoint(kinds))
