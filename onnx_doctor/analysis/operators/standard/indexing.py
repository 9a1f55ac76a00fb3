"""Operators that read or write elements by index."""

from collections import Counter
from collections.abc import Sequence

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import folded, is_small, pick, sizes
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import LAX_FLAG, Words, anything
from onnx_doctor.analysis.operators.formulas import Work, no_arithmetic, per_input
from onnx_doctor.analysis.operators.requirements import index_within, value_at_least
from onnx_doctor.analysis.operators.spans import span_of_elements
from onnx_doctor.analysis.operators.table import Outputs, Trait, allow, cost, declare, operator
from onnx_doctor.analysis.value_facts import Span, shape_text, tensor


def _index_spans(op: Op, depth: int) -> Sequence[Span | None]:
    """Of the indices in operand 1, for each of the `depth` axes that they address."""
    data, span = op.data(1), op.input(1).span
    if span and (depth == 1 or len(span.columns) == depth):
        return span.columns if depth > 1 else [span]
    columns = (
        [index for index in (data or ())[axis::depth] if index is not UNKNOWN] for axis in range(depth)
    )
    return [span_of_elements(column) if column else None for column in columns]


def check_index_range(op: Op, first: int, depth: int = 1) -> None:
    """The indices address `depth` axes of operand 0, from `first`."""
    for axis, span in enumerate(_index_spans(op, depth), first):
        if op.input(1).size != 0 and (op.dim(0, axis) == 0 or op.input(0).size != 0):
            index_within(op, 1, span, op.dim(0, axis), f"axis {axis} of {op.label(0)}")


@operator("Gather", traits=[Trait.SELECTS])
def gather(op: Op) -> Outputs:
    shape, chosen = op.at_least(0, 1), op.shape(1)
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis"), len(shape))
    check_index_range(op, axis)
    if chosen is None:
        return None
    result = (*shape[:axis], *chosen, *shape[axis + 1 :])
    data, indices = op.data(0), op.numbers(1)
    if not data or indices is None or not is_small(result) or op.faults:
        return result
    every = [
        (at, [index % size for index in indices] if at == axis else range(size))
        for at, size in enumerate(sizes(shape))
    ]
    return folded(result, op.input(0).dtype, pick(data, shape, every))


_REDUCTION = Words(
    {16: "none add mul", 18: "none add mul max min", 29: "none add mul max min mean"}, tolerated=anything
)
allow("ScatterElements", reduction=_REDUCTION)


@operator("GatherElements", "ScatterElements", "Scatter", traits=[])
def by_elements(op: Op) -> Outputs:
    shape, chosen = op.at_least(0, 1), op.shape(1)
    is_gather = op.node.op_type == "GatherElements"
    if shape is not None:
        axis = op.axis(op.attribute("axis"), len(shape))
        for other, (size, count) in enumerate(zip(shape, op.ranked(1, len(shape)), strict=True)):
            if other != axis and count != size:
                op.at_most(
                    count, size, f"has indices {op.label(1)} larger than {op.label(0)} on axis {other}."
                )
        check_index_range(op, axis)
    if chosen is not None and not is_gather:
        op.expect(2, chosen)
    return chosen if is_gather else shape


def _addressed(op: Op, batch: int) -> Shape | None:
    """The shape of what the index tuples in operand 1 select from operand 0."""
    shape, chosen = op.at_least(0, batch + 1), op.at_least(1, batch + 1)
    if shape is None or chosen is None or not isinstance(depth := chosen[-1], int):
        return None
    if batch + depth > len(shape):
        op.fail(
            FaultKind.RANK_MISMATCH,
            f"indexes {batch + depth} axes with {op.label(1)}, but {op.label(0)} has {len(shape)}.",
        )
    check_index_range(op, batch, depth)
    return (*chosen[:-1], *shape[batch + depth :])


@operator("GatherND", traits=[Trait.SELECTS])
def gather_nd(op: Op) -> Outputs:
    batch = op.attribute("batch_dims", 0)
    if batch < 0:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has batch_dims={batch}, which must not be negative.")
    result = _addressed(op, batch)
    for axis in range(batch if result else 0):
        have, want = op.dim(0, axis), op.dim(1, axis)
        if isinstance(have, int) and isinstance(want, int) and have != want:
            message = f"has batch_dims={batch}, but {op.label(0)} and {op.label(1)} differ on axis {axis}."
            op.report(FaultKind.DIMENSION_MISMATCH, message, certain=bool(have and want % have))
        elif have != want:
            op.divisible(want, have, f"has batch_dims={batch} for {op.label(0)} and {op.label(1)}.")
    return result


declare("GatherElements", traits=[Trait.SELECTS])
cost("Gather", "GatherElements", "GatherND", "Scatter")(no_arithmetic)


def _check_distinct(op: Op) -> None:
    indices, depth = op.numbers(1), op.dim(1, -1)
    if not (indices and isinstance(depth, int) and op.attribute("reduction", "none") == "none"):
        return
    places = Counter(indices[start : start + depth] for start in range(0, len(indices), depth))
    ((place, count),) = places.most_common(1)
    if count > 1 and op.data(2) is None:
        message = f"writes {count} times to {shape_text(place)} by {op.name(1)}, and any of them may win."
        op.report(
            FaultKind.INVALID_OPERAND_VALUE,
            message,
            certain=False,
            suggestion="Set a reduction, or write each place once.",
        )


allow("ScatterND", reduction=_REDUCTION)


@operator("ScatterND", traits=[])
def scatter_nd(op: Op) -> Outputs:
    if (updates := _addressed(op, 0)) is not None:
        op.expect(2, updates)
        _check_distinct(op)
    shape, data, indices, values = op.shape(0), op.data(0), op.numbers(1), op.elements(2)
    is_plain = op.attribute("reduction", "none") == "none" and op.dim(1, -1) == 1 and not op.faults
    if not (shape and len(shape) == 1 and data and indices and values and is_plain):
        return shape
    written = list(data)
    for index, value in zip(indices, values, strict=True):
        written[index] = value
    return folded(shape, op.input(0).dtype, written)


@cost("ScatterElements", "ScatterND")
def scatter_cost(op: Op) -> Work:
    return Work(other=0 if op.attribute("reduction", "none") == "none" else op.input(2).size)


allow("TopK", largest=LAX_FLAG, sorted=LAX_FLAG)


@operator("TopK", traits=[])
def top_k(op: Op) -> Outputs:
    k: Dim = op.attribute("k", UNKNOWN) if op.version < 10 else op.scalar(1)
    op.expect(1, (1,))
    if isinstance(k, int) and k < 0:
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"has k={k}, which must not be negative.")
    value_at_least(op, 1, k, 0, "count")
    shape = op.shape(0)
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis"), len(shape))
    op.at_most(
        k, shape[axis], f"takes k={k} from axis {axis} of {op.label(0)}.", FaultKind.INDEX_OUT_OF_RANGE
    )
    result = (*shape[:axis], k, *shape[axis + 1 :])
    return [result, tensor(result)._replace(span=Span(0, shape[axis] - 1, "at most"))]


cost("TopK")(per_input(1))
