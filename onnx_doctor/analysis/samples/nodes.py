"""What one node without a body does with the samples."""

from __future__ import annotations

from collections.abc import Sequence

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.samples.indices import picks_its_own, result_columns
from onnx_doctor.analysis.samples.lanes import Lane, lanes_of
from onnx_doctor.analysis.samples.layouts import (
    Along,
    Column,
    Counted,
    Layout,
    Unproved,
    axes_with,
    inner_of,
    quotient,
    shape_in,
)
from onnx_doctor.analysis.value_facts import INDEX_TYPES, Info, shape_text

SIZE_OPERANDS = {
    "Reshape": 1,
    "Expand": 1,
    "Tile": 1,
    "Slice": 2,
    "Resize": 3,
    "ConstantOfShape": 0,
    "Range": 1,
}
"""The operand that reaches the result only through its shape, so that it may hold the number of samples."""


class _NotProved(Exception):
    """With the reason, which goes on from the node's label."""


def follow_node(op: Op, layouts: Sequence[Layout], batch: Dim) -> list[Layout]:
    """The layout of each result, from that of each operand."""
    try:
        results = _results(op, layouts, batch)
    except _NotProved as error:
        results = [Unproved(op.node, str(error))] * len(op.outputs)
    return [None if _is_fixed(info, batch) else each for info, each in zip(op.outputs, results, strict=True)]


def _is_fixed(info: Info, batch: Dim) -> bool:
    if info.data is None or UNKNOWN in info.data:
        return False
    return not axes_with(tuple(each for each in info.data if isinstance(each, dims.Expr)), batch)


def _results(op: Op, layouts: Sequence[Layout], batch: Dim) -> list[Layout]:
    node, count = op.node, len(op.outputs)
    layouts = layouts[:1] if node.is_op("CastLike") else layouts
    reads_shape = is_among(node, {Trait.READS_SHAPE})
    unproved = [each for each in layouts if isinstance(each, Unproved)]
    if unproved and not (reads_shape and UNKNOWN not in (op.output().data or (UNKNOWN,))):
        return [min(unproved, key=lambda each: each.node.position)] * count
    if reads_shape:
        return [Counted(node) if any(layouts) else None] * count
    if not any(isinstance(each, Along) for each in layouts):
        return [_without_samples(op, layouts, info, batch) for info in op.outputs]
    _require_only_sizes(op, layouts)
    if is_among(node, {Trait.RESHAPES}):
        results: list[Along] = [_reshaped(op, layouts, batch)]
    else:
        lane = _lane(op, layouts, batch)
        results = _along(op, layouts, lane, batch)
        layouts = [None if lane.column is not None and at == 1 else each for at, each in enumerate(layouts)]
    if any(isinstance(each, Along) and each.columns for each in layouts):
        if (columns := result_columns(op, layouts, batch)) is None:
            raise _NotProved("computes with the place that a sample has in the batch.")
        results = [each._replace(columns=columns) for each in results]
    further = Unproved(node, "has a result that depends on the whole batch.")
    return [results[at] if at < len(results) else further for at in range(count)]


def _require_only_sizes(op: Op, layouts: Sequence[Layout]) -> None:
    """An unknown size could hide the number of samples, except in a shape that the operand fills."""
    sizes = None if op.node.domain else SIZE_OPERANDS.get(op.node.op_type)
    for at, layout in enumerate(layouts):
        if isinstance(layout, Counted):
            is_known = UNKNOWN not in (op.data(at) or (UNKNOWN,)) or op.node.op_type in ("Reshape", "Expand")
            if at != sizes or not is_known:
                raise _NotProved(f"reads {op.name(at)}, which depends on the number of samples.")


def _without_samples(op: Op, layouts: Sequence[Layout], result: Info, batch: Dim) -> Layout:
    node, shape = op.node, result.shape or ()
    axes = axes_with(shape, batch)
    if not axes and is_among(node, {Trait.RANDOM}) and not node.is_op("Dropout"):
        raise _NotProved("would give all samples the same random numbers.")
    if not any(layouts):
        return None
    if len(axes) != 1 or not is_among(node, {"Expand", "Tile", "ConstantOfShape", "Range"}):
        return Counted(node)
    _require_only_sizes(op, layouts)
    layout = Along(axes[0])
    inner = inner_of(shape, layout, batch)
    if not _is_plain(inner, batch) or (node.is_op("Tile") and quotient(inner, op.dim(0, axes[0])) is UNKNOWN):
        return Counted(node)
    if not node.is_op("Range"):
        return layout
    start, delta = op.scalar(0), op.scalar(2)
    if result.dtype not in INDEX_TYPES or not isinstance(delta, int) or delta < 1:
        return Counted(node)
    return layout._replace(columns=(Column(inner * delta, start, start + (inner - 1) * delta),))


def _is_plain(size: Dim, batch: Dim) -> bool:
    return size is not UNKNOWN and not axes_with((size,), batch)


def _reshaped(op: Op, layouts: Sequence[Layout], batch: Dim) -> Along:
    """The elements keep their order, so as many runs of samples follow one another as before."""
    layout, source, result = layouts[0], shape_in(op.input(0)), shape_in(op.output())
    if not isinstance(layout, Along) or any(isinstance(each, Along) for each in layouts[1:]):
        raise _NotProved("takes its shape from the elements of the samples.")
    if op.node.is_op("Identity"):
        return layout
    axes = axes_with(result, batch)
    if source is not None and result is not None and len(axes) == 1:
        runs = dims.product(source[: layout.axis]) * layout.outer
        moved = Along(axes[0], quotient(runs, dims.product(result[: axes[0]])))
        if _is_plain(inner_of(result, moved, batch), batch):
            return moved
    raise _NotProved(f"turns {op.label(0)} into {_text(op.output())}, where the samples have no axis.")


def _text(info: Info) -> str:
    return "an unknown shape" if (shape := shape_in(info)) is None else shape_text(shape)


def matching_lanes(op: Op, layouts: Sequence[Layout]) -> list[Lane]:
    """Those on which all the operands' samples lie."""
    axes = {at: each.axis for at, each in enumerate(layouts) if isinstance(each, Along)}
    return [lane for lane in lanes_of(op) or () if axes.items() <= lane.operands.items()]


def _lane(op: Op, layouts: Sequence[Layout], batch: Dim) -> Lane:
    if lanes := matching_lanes(op, layouts):
        return next(
            (lane for lane in lanes if lane.column is None or _is_own(op, layouts, lane, batch)), lanes[0]
        )
    labels = " and ".join(op.label(at) for at, each in enumerate(layouts) if isinstance(each, Along))
    if lanes_of(op) is None:
        raise _NotProved(f"is not known to keep the samples of {labels} apart.")
    if op.node.op_type.startswith("DynamicQuantize"):
        raise _NotProved(
            f"takes one scale from all samples of {labels}, so each changes the others' results."
        )
    raise _NotProved(f"works across the samples of {labels}.")


def _is_own(op: Op, layouts: Sequence[Layout], lane: Lane, batch: Dim) -> bool:
    """Whether each sample's indices stay within that sample."""
    data, indices = layouts[:2]
    if not (isinstance(data, Along) and isinstance(indices, Along)) or data.outer != 1:
        return False
    rows = inner_of(op.shape(0) or (), data, batch)
    return picks_its_own(indices.columns, lane.column or 0, index_depth(op), rows)


def index_depth(op: Op) -> Dim:
    """How many integers make one index."""
    return op.dim(1, -1) if op.node.op_type.endswith("ND") else 1


def size_on(op: Op, lane: Lane, position: int) -> Dim:
    shape, axis = shape_in(op.input(position)) or (), lane.operands[position]
    return shape[axis] if axis < len(shape) else UNKNOWN


def _along(op: Op, layouts: Sequence[Layout], lane: Lane, batch: Dim) -> list[Along]:
    if lane.column is not None and not _is_own(op, layouts, lane, batch):
        raise _NotProved(f"has indices in {op.name(1)} that may pick another sample of {op.label(0)}.")
    operands = [at for at in lane.operands if lane.column is None or at > 0]
    first, layout = next((at, each) for at in operands if isinstance(each := layouts[at], Along))
    size = size_on(op, lane, first)
    for at in operands:
        own = layouts[at]
        if isinstance(own, Along) and (own.outer, size_on(op, lane, at)) != (layout.outer, size):
            raise _NotProved(f"has the samples in another order in {op.label(at)} than in {op.label(first)}.")
        if own is None and not (at in lane.broadcasting and size_on(op, lane, at) == 1):
            raise _NotProved(f"pairs the samples of {op.label(first)} with the rows of {op.label(at)}.")
    if op.node.is_op("ScatterND") and lane.column is not None:
        layout, size = Along(0), size_on(op, lane, 0)
    for axis, info, value in zip(lane.results, op.outputs, op.node.outputs, strict=False):
        shape = shape_in(info)
        is_kept = shape is not None and axes_with(shape, batch) == [axis] and shape[axis] == size
        if value and not is_kept and not op.node.is_op("ZipMap", "ai.onnx.ml"):  # maps have no shape
            raise _NotProved(f"turns {op.label(first)} into {_text(info)}, which does not keep its samples.")
    return [Along(axis, layout.outer) for axis in lane.results]
