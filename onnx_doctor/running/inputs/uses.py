"""What a graph does with an input: the evidence from which `roles.py` decides."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import CASTS, UNCHANGING, Kinds, Trait, is_among
from onnx_doctor.analysis.structure.data_flow import (
    ARITHMETIC,
    before,
    destinations,
    followers,
    readers,
)
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Node, Value

Use = tuple[Node, int]
"""A node, and the position of the operand."""

_PASSING = UNCHANGING | {"Pad"}
_INDEX_ARITHMETIC = _PASSING | {"Add", "Sub", "Mul", "Where", "Concat", "Clip", "Min", "Max", "Abs"}
_LOGIC = _PASSING | {"Not", "And", "Or", "Equal", "Greater", "Sub", "Concat"}
_ORDERINGS = frozenset({"Less", "LessOrEqual", "Greater", "GreaterOrEqual"})
_INDEXING = frozenset({"Gather", "GatherElements", "ScatterElements", "Scatter"})
_LENGTHS = {"LSTM": 4, "GRU": 4, "RNN": 4, "ReverseSequence": 1}
_HIDING = -1e3
"""A score below this has no weight after a Softmax. Models add -1e4, -1e9, the least float or -inf."""


class Uses:
    def __init__(self, analysis: Analysis, value: Value) -> None:
        self._analysis, self.value = analysis, value
        self.info = analysis.main.info(value)

    def _reached(self, through: Kinds, dtypes: frozenset[int] | None = None) -> list[Value]:
        """What its elements become through such nodes, also inside the functions that they are passed to."""
        reached: dict[Value, None] = {}

        def passes(node: Node, result: Value) -> bool:
            carried = node.inputs[:1] if is_among(node, _PASSING) else node.inputs
            is_typed = dtypes is None or self._analysis.info(result).dtype in dtypes
            return is_among(node, through) and is_typed and any(each in reached for each in carried)

        starts = [self.value]
        for start in starts:
            for value in destinations([start], passes):
                reached[value] = None
                for node, at in _uses_of(value):
                    inner = node.function.inputs[at : at + 1] if node.function else []
                    starts += [port.value for port in inner if port.value and port.value not in starts]
        return list(reached)

    @cached_property
    def direct(self) -> list[Use]:
        """The first nodes that do more than move or cast its elements."""
        uses = (use for value in self._reached(_PASSING) for use in _uses_of(value))
        return [(node, at) for node, at in uses if (at or not is_among(node, _PASSING)) and not node.function]

    def is_operand(self, operands: Mapping[str, tuple[int, ...]]) -> bool:
        """Whether it is at one of these positions of one of these operators, of any domain."""
        return any(at in operands.get(node.op_type, ()) for node, at in self.direct)

    def is_only_for(self, op_types: Kinds) -> bool:
        return bool(self.direct) and all(is_among(node, op_types) for node, _ in self.direct)

    def _other(self, node: Node, at: int) -> Info:
        """The other operand of a binary operator."""
        return self._analysis.info(node.inputs[at - 1] if len(node.inputs) == 2 else None)

    def numbers(self, op_type: str) -> list[Any]:
        """The known numbers that such nodes combine it with."""
        others = [self._other(node, at) for node, at in self.direct if node.is_op(op_type)]
        found = (each for other in others for each in other.data or (other.span or ())[:2])
        return list(dict.fromkeys(each for each in found if isinstance(each, int | float)))

    @cached_property
    def table_rows(self) -> Dim | None:
        """The rows of the smallest table that it indexes, perhaps after arithmetic, less what is added."""
        uses = (use for value in self._reached(_INDEX_ARITHMETIC, INTEGERS) for use in _uses_of(value))
        rows = [size for use in uses for size in self._rows(*use) if size is not UNKNOWN]
        if not rows:
            return None
        least = min(rows, key=lambda size: dims.bounds(dims.when_large(size))[0])
        if not isinstance(least, int):
            return least
        # To add the whole length is to wrap a negative index around.
        return least - int(max((each for each in self.numbers("Add") if 0 < each < least), default=0))

    def _rows(self, node: Node, at: int) -> Iterator[Dim]:
        for op in self._analysis.ops(node):
            if at == 1 and is_among(node, _INDEXING):
                yield op.dim(0, op.attribute("axis", 0))
            elif at == 1 and is_among(node, {"GatherND", "ScatterND"}):
                first, depth = op.attribute("batch_dims", 0), op.dim(1, -1)
                yield from (op.shape(0) or ())[first : first + (depth if isinstance(depth, int) else 1)]
            elif at == 1 and is_among(node, {"SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss"}):
                yield op.dim(0, 1)
            elif at == 0 and node.is_op("OneHot"):
                yield from (int(each) if isinstance(each, float) else each for each in op.data(1) or ())

    @cached_property
    def one_hot_classes(self) -> int | None:
        """How many numbers from 0 up it is compared with at once, as a one-hot encoding does."""
        for other in (self._other(node, at) for node, at in self.direct if node.is_op("Equal")):
            if (
                isinstance(count := other.size, int)
                and count > 2
                and other.shape
                and other.shape[-1] == count
            ):
                return count
        return None

    @cached_property
    def counted_length(self) -> Dim | None:
        """The steps of the layer that it has lengths for, or the `0, 1, 2, ...` that it is held against."""
        for node, at in self.direct:
            for op in self._analysis.ops(node) if at == _LENGTHS.get(node.op_type) else ():
                return op.dim(0, op.attribute("time_axis", op.attribute("layout", 0)))
            if is_among(node, _ORDERINGS) and len(node.inputs) == 2:
                counter = before(node.inputs[at - 1], UNCHANGING)
                info = self._analysis.info(counter)
                counts_up = len(info.data or ()) > 1 and info.data == tuple(range(len(info.data or ())))
                if (
                    counts_up
                    or (info.span and info.span.step)
                    or (counter and is_among(counter.producer, {"Range"}))
                ):
                    return info.size
        return None

    @cached_property
    def is_angle(self) -> bool:
        """Whether it is scaled and goes into a sine, as in a rotary embedding."""
        reached = self._reached(_PASSING | {"Mul", "MatMul", "Div", "Einsum", "Concat"})
        return any(is_among(node, {"Sin", "Cos"}) for value in reached for node in readers(value))

    @cached_property
    def is_added_to_scores(self) -> bool:
        sums = (node for node, _ in self.direct if node.is_op("Add"))
        after = (each for node in sums for each in followers(node, UNCHANGING | {"Add", "Max"}))
        return self.is_only_for({"Add"}) and any(each.is_op("Softmax") for each in after)

    @cached_property
    def is_truth(self) -> bool:
        """Whether its elements are taken for yes or no."""
        is_cast = any(self._analysis.info(each).dtype == TensorProto.BOOL for each in self._reached(_PASSING))
        is_flipped = any(
            node.is_op("Sub") and at and self._other(node, at).data == (1,) for node, at in self.direct
        )
        is_tested = self.numbers("Equal") in ([0], [1]) and self.is_only_for({"Equal", "Mul", "ReduceSum"})
        return is_cast or is_flipped or is_tested

    @cached_property
    def hides_where_set(self) -> bool | None:
        """For a mask, whether 1 stands for padding. None if the graph does not tell."""
        is_flipped: dict[Value | None, bool] = {}
        for value in self._reached(_LOGIC):
            node = value.producer
            sources = [
                (at, each) for at, each in enumerate(node.inputs if node else ()) if each in is_flipped
            ]
            at, source = sources[0] if sources else (0, None)
            is_flipped[value] = bool(node and source and is_flipped[source] != self._negates(node, at))
            for use in _uses_of(value):
                if (hides := self._hides(*use)) is not None:
                    return hides != is_flipped[value]
        return None

    def _negates(self, node: Node, at: int) -> bool:
        if node.is_op("Equal"):
            return self._filling(node.inputs[at - 1]) == 0
        return node.is_op("Not") or (is_among(node, {"Sub", "Greater"}) and at == 1)

    def _hides(self, node: Node, at: int) -> bool | None:
        """Whether this use drops the positions at which the operand is set, or the others."""
        if node.is_op("Where") and at == 0 and len(node.inputs) == 3:
            chosen, other = map(self._filling, node.inputs[1:])
            if _is_hiding(chosen) != _is_hiding(other):
                return _is_hiding(chosen)
            return chosen == 0 if (chosen == 0) != (other == 0) else None
        is_scaled = node.is_op("Mul") and _is_hiding(self._filling(node.inputs[at - 1]))
        return True if is_scaled else None

    def _filling(self, value: Value | None) -> float | None:
        """The one number that a constant holds."""
        value = before(value, CASTS | {Trait.RESHAPES, "Expand"})
        data, node = self._analysis.info(value).data, value.producer if value else None
        if node and node.is_op("ConstantOfShape") and not data:
            data = fill.values(1) if (fill := node.attribute("value")) else (0,)
        return data[0] if data and len(set(data)) == 1 and isinstance(data[0], int | float) else None

    @cached_property
    def downstream(self) -> list[Node]:
        """Every node that its elements go into, the nearest first."""
        return list(dict.fromkeys(node for value in destinations([self.value]) for node in readers(value)))

    @cached_property
    def must_be_positive(self) -> bool:
        """Whether a logarithm or a root is taken of it, after no more than scaling, shifting and summing."""
        reached = self._reached(_PASSING | ARITHMETIC - {"Sub", "Neg"} | {"ReduceSum", "ReduceMean"})
        has_root = any(is_among(node, {"Log", "Sqrt"}) for value in reached for node in readers(value))
        return has_root and not any(map(_is_square, reached))


def _is_hiding(score: float | None) -> bool:
    return score is not None and score < _HIDING


def _is_square(value: Value) -> bool:
    return bool(value.producer and value.producer.is_op("Mul") and len(set(value.producer.inputs)) == 1)


def _uses_of(value: Value) -> Iterator[Use]:
    return ((node, at) for node in readers(value) for at, each in enumerate(node.inputs) if each is value)
