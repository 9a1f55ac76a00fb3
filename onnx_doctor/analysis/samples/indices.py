"""Integer tensors that count the samples, such as `arange(batch)` and offsets into a flattened batch."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.spans import column_spans
from onnx_doctor.analysis.operators.table import UNCHANGING, Trait, is_among
from onnx_doctor.analysis.samples.layouts import Along, Column, Layout
from onnx_doctor.analysis.value_facts import INDEX_TYPES, Info

Columns = tuple[Column, ...]


def columns_of(info: Info, layout: Layout, batch: Dim) -> Columns:
    if isinstance(layout, Along) and layout.columns:
        return layout.columns
    if not (spans := column_spans(info)):
        return (Column(0, UNKNOWN, UNKNOWN),)
    alone = dict.fromkeys(dims.symbols(batch), 1)  # a sample has the values that it has in a batch of one
    return tuple(Column(0, *(dims.substitute(end, alone) for end in each[:2])) for each in spans)


def simplest(columns: Sequence[Column]) -> Columns:
    steps, lows, highs = zip(*columns, strict=True)
    if len(set(steps)) > 1:
        return tuple(columns)
    return (
        () if steps[0] == 0 else (Column(steps[0], reduce(dims.minimum, lows), reduce(dims.maximum, highs)),)
    )


def result_columns(op: Op, layouts: Sequence[Layout], batch: Dim) -> Columns | None:
    """For a node with an operand that counts the samples. None if its result does not do so evenly."""
    node, result = op.node, op.output()
    if result.dtype not in INDEX_TYPES:
        return None
    operands = [columns_of(op.input(at), layout, batch) for at, layout in enumerate(layouts)]
    if is_among(node, UNCHANGING):
        keeps_tuples = is_among(node, {Trait.RESHAPES, Trait.CASTS, "Expand"})
        is_kept = len(operands[0]) == 1 or (keeps_tuples and op.dim(0, -1) == (result.shape or (1,))[-1])
        is_moved = not any(column.step != 0 for columns in operands[1:] for column in columns)
        return operands[0] if is_kept and is_moved else None
    if node.is_op("Concat") and op.attribute("axis") in (-1, (result.rank or 0) - 1):
        is_stacked = all(op.dim(at, -1) == len(columns) for at, columns in enumerate(operands))
        return simplest([column for columns in operands for column in columns]) if is_stacked else None
    if not is_among(node, {"Add", "Mul"}):
        return None
    depth = max(map(len, operands))
    pairs = zip(*(columns * (depth // len(columns)) for columns in operands), strict=True)
    columns = [added(a, b) if node.op_type == "Add" else _multiplied(a, b) for a, b in pairs]
    return None if any(column.step is UNKNOWN for column in columns) else simplest(columns)


def added(a: Column, b: Column) -> Column:
    return Column(a.step + b.step, a.low + b.low, a.high + b.high)


def _multiplied(a: Column, b: Column) -> Column:
    for column, (step, low, high) in ((a, b), (b, a)):
        if step == 0 and dims.same(low, high) and dims.at_most(0, low):
            return Column(column.step * low, column.low * low, column.high * low)
    return Column(UNKNOWN, UNKNOWN, UNKNOWN)


def picks_its_own(columns: Columns, column: int, depth: Dim, rows: Dim) -> bool:
    """Whether that column, and no other, points among the `rows` of the sample that it belongs to."""
    if len(columns) != depth:
        return False
    step, low, high = columns[column]
    others_stay = all(each.step == 0 for at, each in enumerate(columns) if at != column)
    return others_stay and dims.same(step, rows) and dims.at_most(0, low) and dims.at_most(high, rows - 1)
