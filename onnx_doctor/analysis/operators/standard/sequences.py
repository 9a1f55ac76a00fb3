"""Sequences of tensors, and optionals. A short sequence is followed tensor by tensor."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import folded
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import no_arithmetic
from onnx_doctor.analysis.operators.requirements import value_at_least
from onnx_doctor.analysis.operators.table import Outputs, cost, declare, operator
from onnx_doctor.analysis.value_facts import NOTHING, Info, either, shape_text, tensor, types_clash
from onnx_doctor.text.wording import counted

_MOST_ITEMS = 64


def _of(items: Sequence[Info]) -> Info:
    element = reduce(either, items).without_data() if items else None
    return Info("sequence", element=element, items=tuple(items) if len(items) <= _MOST_ITEMS else None)


def _place(op: Op, operand: int, *, inserting: bool = False) -> tuple[list[Info], int] | None:
    """The sequence's tensors and the position in it, where both are known. The default is the end."""
    items, position = op.input(0).items, op.scalar(operand)
    if items is None:
        if op.has(operand):
            op.doubt(f"takes a position in {op.name(0)}, whose length is not known.")
        return None
    last = len(items) if inserting else len(items) - 1
    position = position if op.has(operand) else last
    if not isinstance(position, int):
        op.doubt(f"takes a position in {op.name(0)} that is not known.")
        return None
    if not -len(items) <= position <= last:
        message = f"has the position {position}, but {op.name(0)} holds {counted(len(items), 'tensor')}."
        op.fail(FaultKind.INDEX_OUT_OF_RANGE, message)
    return list(items), position


@operator("SequenceEmpty", traits=[])
def sequence_empty(op: Op) -> Outputs:
    return Info("sequence", element=tensor(None, op.attribute("dtype", TensorProto.FLOAT)), items=())


@operator("SequenceConstruct", traits=[])
def sequence_construct(op: Op) -> Outputs:
    return _of([op.input(position) for position in range(len(op.inputs))])


@operator("SequenceInsert", traits=[])
def sequence_insert(op: Op) -> Outputs:
    element = op.input(0).element or NOTHING
    if types_clash(element, op.input(1)):
        message = f"inserts {op.input(1).type_text} {op.name(1)} into {op.input(0).type_text} {op.name(0)}."
        op.fail(FaultKind.OPERAND_TYPES_DIFFER, message)
    if place := _place(op, 2, inserting=True):
        items, position = place
        return _of([*items[:position], op.input(1), *items[position:]])
    return Info("sequence", element=either(element, op.input(1)).without_data())


@operator("SequenceErase", traits=[])
def sequence_erase(op: Op) -> Outputs:
    if (place := _place(op, 1)) is None:
        return None
    items, position = place
    del items[position]
    return op.input(0)._replace(items=tuple(items))


@operator("SequenceAt", traits=[])
def sequence_at(op: Op) -> Outputs:
    place = _place(op, 1)
    return place[0][place[1]] if place else None


@operator("SequenceLength", traits=[])
def sequence_length(op: Op) -> Outputs:
    items = op.input(0).items
    return folded((), TensorProto.INT64, None if items is None else [len(items)])


@operator("ConcatFromSequence", traits=[])
def concat_from_sequence(op: Op) -> Outputs:
    items, stacks = op.input(0).items, op.attribute("new_axis") == 1
    if items == ():
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"has nothing to join, since {op.name(0)} is empty.")
    shape = (op.input(0).element or NOTHING).shape
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis"), len(shape) + stacks)
    for other in range(len(shape)):
        lengths = {item.shape[other] for item in items or () if item.shape and item.size != 0}
        if (stacks or other != axis) and sum(isinstance(length, int) for length in lengths) > 1:
            op.fail(
                FaultKind.DIMENSION_MISMATCH,
                f"joins the tensors of {op.name(0)}, which differ on axis {other}.",
            )
    for before, after in pairwise(items or ()):
        for other, (a, b) in enumerate(zip(before.shape or (), after.shape or (), strict=False)):
            if (stacks or other != axis) and a != b:
                message = f"joins the tensors of {op.name(0)}, which have {a} and {b} on axis {other}."
                empty = [Comparison(item.size, "==", 0) for item in (before, after)]
                op.require(message, Comparison(a, "==", b), *empty)
    shape = (items and items[0].shape) or shape
    length: Dim = UNKNOWN
    if items is not None:
        length = (
            len(items)
            if stacks
            else dims.total(item.shape[axis] if item.shape else UNKNOWN for item in items)
        )
    return (*shape[:axis], length, *shape[axis + (not stacks) :])


@operator("SplitToSequence", traits=[])
def split_to_sequence(op: Op) -> Outputs:
    op.ranked(1, 0, 1)
    shape, dtype = op.shape(0), op.input(0).dtype
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis"), len(shape))
    size, given = shape[axis], op.data(1) if op.has(1) else (1,)
    is_list = op.input(1).rank == 1

    if op.has(1) and op.input(1).rank is None and not op.attribute("keepdims"):
        return Info("sequence", element=tensor(None, dtype))

    def part(length: Dim) -> Info:
        kept = [length] if is_list or op.attribute("keepdims") else []
        return tensor((*shape[:axis], *kept, *shape[axis + 1 :]), dtype)

    if not given:
        return Info("sequence", element=part(UNKNOWN))
    if any(isinstance(length, int) and length < (0 if is_list else 1) for length in given):
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"has the sizes {op.name(1)} = {shape_text(given)}.")
    for length in given:
        value_at_least(op, 1, length, 0 if is_list else 1, "size")
    if is_list:
        op.equal(size, dims.total(given), f"splits axis {axis} of {op.label(0)} into {shape_text(given)}.")
        return _of([part(length) for length in given])
    count, rest = size // given[0], size % given[0]
    if isinstance(count, int) and isinstance(rest, int) and count + rest > 0 and count <= _MOST_ITEMS:
        return _of([part(given[0])] * count + [part(rest)] * bool(rest))
    return Info("sequence", element=part(given[0] if rest == 0 else UNKNOWN))


cost(
    "ConcatFromSequence",
    "SequenceAt",
    "SequenceConstruct",
    "SequenceEmpty",
    "SequenceErase",
    "SequenceInsert",
    "SequenceLength",
    "SplitToSequence",
)(no_arithmetic)


# These have no inference of their own.
declare("Optional", "OptionalGetElement", "OptionalHasElement", traits=[])
cost("Optional", "OptionalGetElement", "OptionalHasElement")(no_arithmetic)
