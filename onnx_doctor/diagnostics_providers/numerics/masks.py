"""Constant masks that leave a Softmax nothing to choose from."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.standard.reshaping import listed
from onnx_doctor.analysis.operators.table import CASTS, Kinds, Trait, is_among
from onnx_doctor.analysis.ranges.patterns import operator_of
from onnx_doctor.analysis.structure.data_flow import followers
from onnx_doctor.lint.checks import nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.repeats import check_habit
from onnx_doctor.model.dtypes import FLOATS, INTEGERS
from onnx_doctor.model.index import Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import quote

_SOFTMAXES = ("Softmax", "LogSoftmax")
_HIDING = -1e4
"""The mildest fill in common use, which is BERT's."""
_MOST_ELEMENTS = 1 << 16
_MOST_WEIGHT_ELEMENTS = 1 << 22
"""Masks for 256 positions, and for 2,048 where weights may be read."""
_MOST_STEPS = 24
_NUMBERS = FLOATS | INTEGERS | {TensorProto.BOOL}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": lambda a, b: a / b if b else math.nan,
    "Max": max,
    "Min": min,
    "Equal": operator.eq,
    "Less": operator.lt,
    "Greater": operator.gt,
}
_CHOOSING = ("Where", "And", "Or", "Not")
_MOVING: Kinds = {"Expand", "Slice", "Tile", Trait.RESHAPES}
_BUILDING = _MOVING | CASTS | {"Constant", "ConstantOfShape", "Trilu", *_CHOOSING, *_ARITHMETIC}
"""The nodes that masks are followed through."""


class _Row(NamedTuple):
    """A row along the last axis that holds one number throughout, whatever the inputs are."""

    number: float
    mask: Value
    is_first: bool = True
    """Whether it is the first row, which a cut from the start keeps."""
    is_everywhere: bool = False
    """Whether the whole tensor holds that number."""

    def holding(self, number: float) -> _Row:
        return self._replace(number=number)


class _Rows:
    """Follows such rows from constants through the nodes with which masks are built and applied."""

    def __init__(self, context: Context) -> None:
        self._analysis = context.analysis
        self._most = _MOST_WEIGHT_ELEMENTS if context.options.weights else _MOST_ELEMENTS
        self._known: dict[Value, list[_Row]] = {}

    def of(self, value: Value | None, steps: int = _MOST_STEPS) -> list[_Row]:
        if value is None or not steps or not (value.initializer or is_among(value.producer, _BUILDING)):
            return []
        if value not in self._known:
            calls = list(self._analysis.ops(value.producer)) if value.producer else []
            if value.constant:
                rows = self._stored(value, value.constant)
            else:
                rows = list(self._computed(calls[0], value, steps - 1)) if len(calls) == 1 else []
            self._known[value] = list({(row.number, row.is_first): row for row in rows}.values())
        return self._known[value]

    def _stored(self, value: Value, tensor: Tensor) -> list[_Row]:
        if tensor.dtype not in _NUMBERS or not (numbers := tensor.values(self._most)):
            return []
        if numbers.count(numbers[0]) == len(numbers):
            return [_Row(numbers[0], value, is_everywhere=True)]
        length = tensor.dims[-1]
        starts = range(0, len(numbers), length)
        even = (at for at in starts if numbers[at : at + length].count(numbers[at]) == length)
        return [_Row(numbers[at], value, not at) for at in even if _may_mask(numbers[at])]

    def _computed(self, op: Op, result: Value, steps: int) -> Iterator[_Row]:
        node, name = op.node, operator_of(op.node)

        def operand(at: int) -> list[_Row]:
            return self.of(node.inputs[at], steps)

        if name == "ConstantOfShape":
            fill = op.attribute("value")
            yield from self._stored(result, fill) if fill else [_Row(0, result, is_everywhere=True)]
        elif name == "Where":
            yield from _chosen(operand(0), operand(1), operand(2))
        elif name in ("And", "Or"):
            yield from (row for row in operand(0) + operand(1) if bool(row.number) == (name == "Or"))
        elif name in _ARITHMETIC and len(node.inputs) == 2:
            yield from _combined(name, operand(0), operand(1))
        elif name == "Not":
            yield from (row.holding(not row.number) for row in operand(0))
        elif name == "Trilu":
            yield from _triangle(op, result, operand(0))
        elif is_among(node, CASTS):
            is_flag = op.output().dtype == TensorProto.BOOL
            rows = (
                row for row in operand(0) if op.output().dtype in FLOATS or row.number in (0, 1) or is_flag
            )
            yield from (row.holding(bool(row.number)) if is_flag else row for row in rows)
        elif is_among(node, _MOVING):
            yield from (row for row in operand(0) if row.is_everywhere or _keeps(op, row))


def _may_mask(number: float) -> bool:
    return number in (0, 1) or number <= _HIDING


def _fill(rows: list[_Row]) -> float | None:
    return next((row.number for row in rows if row.is_everywhere), None)


def _chosen(condition: list[_Row], if_true: list[_Row], if_false: list[_Row]) -> Iterator[_Row]:
    for row in condition:
        branch = if_true if row.number else if_false
        if row.is_everywhere:
            yield from branch
        elif (fill := _fill(branch)) is not None:
            yield row.holding(fill)
    for rows, fill in ((if_true, _fill(if_false)), (if_false, _fill(if_true))):
        if fill is not None and fill <= _HIDING:  # a second mask, which can only hide more
            yield from (row.holding(max(row.number, fill)) for row in rows if row.number <= _HIDING)


def _combined(name: str, left: list[_Row], right: list[_Row]) -> Iterator[_Row]:
    compute = _ARITHMETIC[name]
    if (fill := _fill(right)) is not None:
        yield from (row.holding(compute(row.number, fill)) for row in left)
    if (fill := _fill(left)) is not None:
        yield from (row.holding(compute(fill, row.number)) for row in right)
    if name == "Add":
        for rows, others in ((left, right), (right, left)):
            yield from filter(_outweighs_scores, rows if _fill(others) is None else ())


def _outweighs_scores(row: _Row) -> bool:
    """A finite number that is added everywhere is a shift, which a Softmax ignores."""
    return row.number == -math.inf or (row.number <= _HIDING and not row.is_everywhere)


def _triangle(op: Op, result: Value, rows: list[_Row]) -> Iterator[_Row]:
    """Its first row: a diagonal that is off by one leaves it whole, or clears it."""
    diagonal = op.scalar(1) if op.has(1) else 0
    if not isinstance(diagonal, int):
        return
    if op.attribute("upper") and diagonal <= 0 and (fill := _fill(rows)) is not None:
        yield _Row(fill, result)
    elif not op.attribute("upper") and diagonal < 0:
        yield _Row(0, result)


def _keeps(op: Op, row: _Row) -> bool:
    if op.node.op_type == "Slice":
        starts = listed(op, "starts")
        return row.is_first and starts is not None and all(start == 0 for start in starts)
    last = (op.output().shape or (UNKNOWN,))[-1]
    return op.node.op_type in ("Expand", "Tile") or (last is not UNKNOWN and last == op.dim(0, -1))


def _is_cleared(softmax: Op, row: _Row) -> bool:
    """Models that hide rows on purpose replace their results, or cut them off. Zero times NaN is NaN."""
    clearing = {"IsNaN", "Slice", "Where"} | (set() if math.isinf(row.number) else {"Mul"})
    return any(is_among(node, clearing) for node in followers(softmax.node, CASTS | {Trait.RESHAPES}))


@check_habit("fully-masked-row", needs=_SOFTMAXES)
def fully_masked_rows(context: Context) -> Iterator[Finding]:
    rows = _Rows(context)
    softmaxes = (node for node in nodes(*_SOFTMAXES)(context) if node.inputs and rows.of(node.inputs[0]))
    for op in (op for node in softmaxes for op in context.analysis.ops(node)):
        if op.attribute("axis") not in (-1, (op.input(0).rank or 0) - 1):
            continue
        hidden = (row for row in rows.of(op.node.inputs[0]) if row.number <= _HIDING)
        if (row := next(hidden, None)) and not _is_cleared(op, row):
            effect = "is NaN" if math.isinf(row.number) else "gives weight to the hidden positions"
            message = (
                f"gets {'its first' if row.is_first else 'a'} row wholly hidden by the mask "
                f"{quote(row.mask.name)}, so that row {effect} for every input."
            )
            yield Finding(op.node, f"{op.node.label} {message}")
