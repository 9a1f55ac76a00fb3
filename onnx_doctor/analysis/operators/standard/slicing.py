"""Operators that cut a tensor along an axis, or join tensors along one."""

import math
from typing import Any

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import folded, is_small, pick, sizes
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import no_arithmetic
from onnx_doctor.analysis.operators.requirements import list_of
from onnx_doctor.analysis.operators.standard.reshaping import known, listed
from onnx_doctor.analysis.operators.table import Output, Outputs, Trait, cost, operator
from onnx_doctor.analysis.value_facts import TO_THE_END, Info, shape_text, tensor
from onnx_doctor.text.wording import counted


@operator("Slice", traits=[Trait.SELECTS])
def slice_of(op: Op) -> Outputs:
    for position in range(1, len(op.inputs)):
        op.ranked(position, 1)
    shape, starts, ends = op.shape(0), listed(op, "starts"), listed(op, "ends")
    axes, steps = listed(op, "axes"), listed(op, "steps")
    if steps and 0 in steps:
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"has a step of 0 in {op.name(4)} = {shape_text(steps)}.")
    lists = {"starts": starts, "ends": ends, "axes": axes or None, "steps": steps or None}
    lengths = {name: len(values) for name, values in lists.items() if values is not None}
    lengths |= {name: size for name in lists if isinstance(size := op.input(name).size, int)}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{count} {name}" for name, count in lengths.items())
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"needs lists of one length, but has {counts}.")
    if shape is None:
        return None
    if not shape:
        op.fail(FaultKind.RANK_MISMATCH, f"cannot slice the scalar {op.name(0)}.")
    chosen = known(axes)
    if starts is None or ends is None or steps is None or chosen is None:
        return (UNKNOWN,) * len(shape)
    result, indices = list(shape), {}
    chosen = op.axes(chosen or range(len(starts)), len(shape))
    for axis, start, end, step in zip(chosen, starts, ends, steps or [1] * len(starts), strict=True):
        first, result[axis] = _span(shape[axis], start, end, step)
        if isinstance(first, int) and isinstance(count := result[axis], int):
            indices[axis] = range(first, first + count * step, step)
    return _part(op, tuple(result), indices) if len(indices) == len(chosen) else tuple(result)


def _span(size: Dim, start: Dim, end: Dim, step: Dim) -> tuple[Dim, Dim]:
    """The first index and the number of elements."""
    if not isinstance(step, int) or (step < 0 and dims.bounds(end)[0] >= TO_THE_END):
        return UNKNOWN, UNKNOWN  # ONNX Runtime reads the latter as an open end, and onnx as empty
    if size == 0:
        return 0, 0
    if step > 0:
        first, last = _clamp(start, size, 0, size), _clamp(end, size, 0, size)
    else:
        first, last = _clamp(start, size, 0, size - 1), _clamp(end, size, -1, size - 1)
    span = last - first if step > 0 else first - last
    is_ordered = step > 0 and (first == 0 or last == size)
    return first, dims.ceil_divide(span if is_ordered else dims.maximum(span, 0), abs(step))


def _clamp(index: Dim, size: Dim, lowest: int, highest: Dim) -> Dim:
    low, high = dims.bounds(index)
    if not isinstance(size, int) and (low >= TO_THE_END or high <= -TO_THE_END):
        return highest if low > 0 else lowest
    if low >= 0:
        return index if index == 0 else dims.minimum(index, highest)
    if high < 0:
        return dims.maximum(index + size, lowest)
    if highest == size and (cropped := _cropped(index)) is not None:
        return dims.maximum(size - cropped, lowest)
    return dims.maximum(dims.minimum(index + size * dims.no_more_than(index, -1), highest), lowest)


def _cropped(end: Dim) -> Dim | None:
    """An end of -0 would take nothing, so converters write `-n if n else END` to drop the last `n`."""
    if (cases := dims.zero_cases(end)) is None:
        return None
    count, at_zero, otherwise = cases
    is_crop = dims.at_most(TO_THE_END, at_zero) and otherwise == -count and dims.at_most(0, count)
    return count if is_crop else None


def _part(op: Op, result: Shape, indices: dict[int, range]) -> Output:
    shape, data = op.shape(0), op.data(0)
    if not data:
        return result
    every = [(axis, indices.get(axis, range(size))) for axis, size in enumerate(sizes(shape))]
    return tensor(result, op.input(0).dtype, pick(data, shape, every))


@operator("Split", traits=[Trait.SELECTS])
def split(op: Op) -> Outputs:
    count, shape = len(op.node.outputs), op.shape(0)
    parts = listed(op, "split") if op.version > 1 else None
    wanted = op.attribute("num_outputs")
    if op.version >= 18 and op.has(1) == (wanted is not None):
        has = "both" if op.has(1) else "neither"
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS,
            f"needs either the input 'split' or the attribute num_outputs, but has {has}.",
        )
    if wanted not in (None, count):
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE, f"has num_outputs={wanted} but {counted(count, 'output')}."
        )
    if parts and (len(parts) != count or any(isinstance(part, int) and part < 0 for part in parts)):
        op.fail(
            FaultKind.INVALID_OPERAND_VALUE,
            f"has the sizes {shape_text(parts)} for {counted(count, 'output')}.",
        )
    if parts is None and op.version > 1:
        list_of(op, 1, count, "sizes, one for each output")
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis", 0), len(shape))
    size, subject = shape[axis], f"axis {axis} of {op.label(0)}"
    if parts:
        op.equal(
            size,
            dims.total(parts),
            f"splits {subject} into {shape_text(parts)}, which adds up to {dims.total(parts)}.",
        )
        for part in parts:
            op.require(f"splits {subject} into {shape_text(parts)}.", Comparison(0, "<=", part))
    elif parts is None:
        parts = [UNKNOWN] * count
    else:
        message = f"cannot split {subject} into {count} equal parts."
        if wanted is None:
            op.divisible(size, count, message)
        else:
            op.at_most(dims.ceil_divide(size, count) * (count - 1), size, message)
        each = size // count if wanted is None else dims.ceil_divide(size, count)
        parts = [each] * (count - 1) + [each if wanted is None else size - each * (count - 1)]
    shapes = [(*shape[:axis], part, *shape[axis + 1 :]) for part in parts]
    lengths, start = known(parts), 0
    outputs: list[Output] = []
    for length, result in zip(lengths or (), shapes, strict=False):
        outputs.append(_part(op, result, {axis: range(start, start + length)}))
        start += length
    return outputs or list(shapes)


@operator("Concat", traits=[])
def concat(op: Op) -> Outputs:
    operands = range(len(op.inputs))
    shapes = {position: shape for position in operands if (shape := op.shape(position)) is not None}
    if not shapes:
        return None
    # ONNX Runtime does not look at the other axes of an operand that is empty.
    filled = {position: shape for position, shape in shapes.items() if 0 not in shape} or shapes
    first = next((at for at in filled if dims.at_most(1, op.input(at).size)), next(iter(filled)))
    result = list(filled[first])
    axis = op.axis(op.attribute("axis", 1), len(result))
    for position, shape in filled.items():
        if len(shape) != len(result):
            op.fail(
                FaultKind.RANK_MISMATCH, f"{_cannot_join(op, first, position, axis)}: their ranks differ."
            )
        for other, dim in enumerate(shape):
            if other != axis and dim != result[other] and 0 not in shape:
                message = f"{_cannot_join(op, first, position, axis)}: axis {other} differs."
                empty = tuple(Comparison(op.input(at).size, "==", 0) for at in (first, position))
                own, result[other] = result[other], op.equal(result[other], dim, message, unless=empty)
                taken_from = op.input(first if result[other] == own else position)
                op.require(
                    message,
                    Comparison(own, "==", dim),
                    Comparison(1, "<=", taken_from.size),
                    cause=Cause.DOUBT,
                )
    result[axis] = dims.total(op.dim(position, axis) for position in operands)
    return _joined(op, tuple(result), axis)


def _cannot_join(op: Op, first: int, second: int, axis: int) -> str:
    return f"cannot join {op.label(min(first, second))} and {op.label(max(first, second))} along axis {axis}"


def _joined(op: Op, shape: Shape, axis: int) -> Info | Shape:
    operands = range(len(op.inputs))
    if not is_small(shape) or all(op.data(position) is None for position in operands):
        return shape
    rows = math.prod(sizes(shape)[:axis])
    columns = [op.elements(position) or () for position in operands]
    data: list[Any] = []
    for row in range(rows):
        for elements in columns:
            data += elements[row * len(elements) // rows : (row + 1) * len(elements) // rows]
    return folded(shape, op.input(0).dtype, data)


cost("Concat", "Slice", "Split")(no_arithmetic)
