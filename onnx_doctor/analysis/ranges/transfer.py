"""How an operator's range is written: a function of its operands' ranges.

@transfer("Neg")
def negate(x: Operands) -> Range:
    return x[0].negated()
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import UNCHANGING, is_among
from onnx_doctor.analysis.ranges.interval import ANYTHING, Range, exactly
from onnx_doctor.model.index import Node, Value


class Pending(Exception):
    """A range needs others first. The solver works them out, and asks again."""

    def __init__(self, values: list[Value]) -> None:
        self.values = values


def lookup(known: Mapping[Value, Range], values: Iterable[Value | None]) -> list[Range]:
    wanted = list(values)
    if missing := [value for value in wanted if value and value not in known]:
        raise Pending(missing)
    return [known[value] if value else ANYTHING for value in wanted]


class Operands:
    """The ranges of a node's operands. Only those that are asked for are ever worked out."""

    def __init__(self, op: Op, known: Mapping[Value, Range], reads_weights: bool) -> None:
        self.op = op
        self.reads_weights = reads_weights
        self._known = known

    def __getitem__(self, position: int) -> Range:
        return self.get(position, ANYTHING)

    def get(self, position: int, default: Range) -> Range:
        """`default` stands for an omitted operand."""
        if not self.op.has(position):
            return default
        return lookup(self._known, [self.op.node.inputs[position]])[0]

    def all(self) -> list[Range]:
        return lookup(self._known, self.op.node.inputs)

    def attribute(self, name: str, default: float = 0.0) -> Range:
        return exactly(self.op.attribute(name, default))


Transfer = Callable[[Operands], Range]
_TRANSFERS: dict[tuple[str, str], Transfer] = {}
"""By domain and operator. It gives the range of the first output."""


def transfer(*op_types: str, domain: str = "") -> Callable[[Transfer], Transfer]:
    def register(function: Transfer) -> Transfer:
        _TRANSFERS.update(((domain, op_type), function) for op_type in op_types)
        return function

    return register


def transfer_of(node: Node) -> Transfer | None:
    """An operator that only moves or casts elements needs no function of its own."""
    return itemgetter(0) if is_among(node, UNCHANGING) else _TRANSFERS.get((node.domain, node.op_type))
