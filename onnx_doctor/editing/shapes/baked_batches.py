"""Operands, other than a Reshape's target, that hold the old size of a batch or a row for each old sample."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.operators.spans import span_of
from onnx_doctor.analysis.operators.standard.reshaping import known, listed
from onnx_doctor.analysis.samples.indices import added, columns_of, simplest
from onnx_doctor.analysis.samples.lanes import Lane
from onnx_doctor.analysis.samples.layouts import Along, Column, inner_of, quotient
from onnx_doctor.analysis.samples.nodes import SIZE_OPERANDS, index_depth, matching_lanes, size_on
from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.analysis.value_facts import Info, tensor
from onnx_doctor.editing.shapes.new_operands import Builder, NewOperand, Site

_FIRST_WITH_TILE, _FIRST_WITH_RANGE = 6, 11
_OPEN_END: dict[int, int] = {TensorProto.INT32: 2**31 - 1, TensorProto.INT64: 2**63 - 1}


def freed_operands(site: Site) -> dict[int, NewOperand]:
    """By position. They are proposals: whether the node then keeps the samples apart is still to prove."""
    op, layouts = site.op, site.layouts
    if not any(isinstance(each, Along) for each in layouts):
        return _expanded_to_the_batch(site) if op.node.is_op("Expand") else {}
    for lane in matching_lanes(op, layouts):
        if op.node.op_type in ("Expand", "Resize", "Slice"):
            at = SIZE_OPERANDS[op.node.op_type]
            return {at: sizes} if (sizes := _freed_sizes(site, lane, at)) else {}
        if lane.column is None:
            return _paired(site, lane)
        if found := _indexed(site, lane):
            return found
    return {}


def _expanded_to_the_batch(site: Site) -> dict[int, NewOperand]:
    """A constant with a row for each old sample, such as the first state of an RNN."""
    target, rank = site.op.data(1) or (), site.op.input(0).rank or 0
    if site.layouts[0] or site.symbol not in target[-rank:] or not rank:
        return {}
    axis = target[-rank:].index(site.symbol) + max(rank - len(target), 0)
    operand = _spread(site, Lane({0: axis}, [], {0}), 0, 1, site.symbol)
    return {0: operand} if operand else {}


def _freed_sizes(site: Site, lane: Lane, position: int) -> NewOperand | None:
    """For a node that took all of the batch at its old size."""
    op, axis = site.op, lane.results[0]
    size, shape, elements = size_on(op, lane, 0), op.output().shape, op.elements(position)
    if not shape or not elements or not op.has(position):
        return None
    result = shape[axis]
    if result == size or not dims.same(site.old(result), site.old(size)):
        return None
    if op.node.is_op("Expand"):
        return _with_entry(site, position, axis - len(shape) + len(elements), 1)
    given = known(listed(op, "axes")) or range(len(elements))
    place = [each % len(shape) for each in given].index(axis)
    if op.node.is_op("Resize"):
        return _with_entry(site, position, place, size)
    ends, dtype = known(elements), op.input(position).dtype
    if ends is None or not all(isinstance(each, int) for each in site.entries(position)):
        return _with_entry(site, position, place, _OPEN_END[dtype]) if dtype == TensorProto.INT64 else None
    ends[place] = _OPEN_END[dtype]
    return NewOperand(tensor([len(ends)], dtype, ends), None, lambda builder: builder.constant(ends, dtype))


def _with_entry(site: Site, position: int, place: int, size: Dim) -> NewOperand | None:
    entries, elements = site.entries(position), list(site.op.elements(position) or ())
    if (entry := site.entry(size)) is None:
        return None
    entries[place], elements[place] = entry, size
    return site.sizes(entries, elements)


def _paired(site: Site, lane: Lane) -> dict[int, NewOperand]:
    """The shared operands whose rows are paired with the samples of another."""
    first, layout = next((at, each) for at, each in enumerate(site.layouts) if isinstance(each, Along))
    size = size_on(site.op, lane, first)
    found = {at: _spread(site, lane, at, layout.outer, size) for at in lane.operands if not site.layouts[at]}
    return {at: operand for at, operand in found.items() if operand}


def _indexed(site: Site, lane: Lane) -> dict[int, NewOperand]:
    """Indices along the batch. With one sample, nothing in them shows that they count the samples."""
    op, data, depth = site.op, site.layouts[0], index_depth(site.op)
    if not isinstance(data, Along) or not isinstance(depth, int):
        return {}
    if site.old(size_on(op, lane, 1)) != site.old_size or not isinstance(site.layouts[1], Along | None):
        return {}
    rows = inner_of(op.shape(0) or (), data, site.symbol)
    steps = [rows if column == lane.column else 0 for column in range(depth)]
    if site.layouts[1] is None:
        indices = _spread(site, lane, 1, 1, site.symbol, steps if site.old_size == 1 else None)
    elif site.old_size == 1 and not site.layouts[1].columns:
        name = op.node.input_names[1]
        indices = _counting(site, op.input(1), lane.operands[1], steps, lambda builder: name)
    else:
        indices = None
    found = {1: indices}
    if 2 in lane.operands and not site.layouts[2]:
        found[2] = _spread(site, lane, 2, 1, site.symbol)
    return {at: operand for at, operand in found.items() if operand}


def _spread(
    site: Site, lane: Lane, position: int, outer: Dim, size: Dim, steps: Sequence[Dim] | None = None
) -> NewOperand | None:
    """The rows of the first sample for every sample, if the old ones were alike or counted up evenly.

    What comes from an input is left alone: its axis is for the user to free.
    """
    op, axis = site.op, lane.operands[position]
    value, info, rows = op.node.inputs[position], op.input(position), size_on(op, lane, position)
    inner = quotient(quotient(size, site.symbol), outer)
    if not value or not info.shape or rows != site.old(size) or (rows == 1 and position in lane.broadcasting):
        return None
    if fed_by_inputs(value.graph.model).get(value) == "values":
        return None
    if not (isinstance(outer, int) and isinstance(inner, int)):
        return None
    first = [run * site.old_size * inner + at for run in range(outer) for at in range(inner)]
    one = info._replace(shape=(*info.shape[:axis], len(first), *info.shape[axis + 1 :]))
    if site.old_size > 1:
        from onnx_doctor.editing.shapes.baked_rows import first_rows

        if (found := first_rows(site, value, axis, outer, inner)) is None:
            return None
        span, steps = found
        one = one._replace(data=None, span=span)

    def build(builder: Builder) -> str:
        if site.old_size == 1:
            return value.name
        return builder.computed("Gather", value.name, builder.constant(first), axis=axis)

    if steps and any(step != 0 for step in steps):
        return _counting(site, one, axis, steps, build) if len(first) == 1 else None
    if len(first) == 1 and position in lane.broadcasting:
        return NewOperand(one, None, build)
    return _tiled(site, one, Along(axis, outer), inner, build)


def _grown(one: Info, axis: int, size: Dim) -> Info:
    shape = one.shape or ()
    return tensor((*shape[:axis], size, *shape[axis + 1 :]), one.dtype)


def _tiled(
    site: Site, one: Info, layout: Along, inner: int, build: Callable[[Builder], str]
) -> NewOperand | None:
    """A copy of `one` for each sample."""
    axis, batch, outer = layout.axis, site.entry(site.symbol), layout.outer
    after = known((one.shape or ())[axis + 1 :]) if outer != 1 else []
    if batch is None or after is None or site.frame.graph.opsets.get("", 0) < _FIRST_WITH_TILE:
        return None

    def tile(builder: Builder) -> str:
        if outer == 1:
            repeats = [batch if at == axis else 1 for at in range(one.rank or 0)]
            return builder.computed("Tile", build(builder), builder.sizes(repeats))
        kept = [0] * axis
        runs = builder.computed("Reshape", build(builder), builder.sizes([*kept, -1, inner, *after]))
        tiles = builder.computed("Tile", runs, builder.sizes([*[1] * (axis + 1), batch, *[1] * len(after)]))
        return builder.computed("Reshape", tiles, builder.sizes([*kept, -1, *after]))

    info = _grown(one, axis, outer * site.symbol * inner)
    span = span_of(one)
    return NewOperand(info._replace(span=span and span._replace(step=0)), layout, tile)


def _counting(
    site: Site, one: Info, axis: int, steps: Sequence[Dim], build: Callable[[Builder], str]
) -> NewOperand | None:
    """`one` plus `steps` times the number of each sample. Several steps go along the last axis."""
    batch, rank = site.entry(site.symbol), one.rank or 0
    entries = [entry for step in steps if (entry := site.entry(step)) is not None]
    if batch is None or len(entries) < len(steps) or site.frame.graph.opsets.get("", 0) < _FIRST_WITH_RANGE:
        return None

    def count(builder: Builder) -> str:
        zero, stride = (builder.sizes([number], shape=[]) for number in (0, 1))
        numbers = builder.computed("Range", zero, builder.sizes([batch], shape=[]), stride)
        upright = builder.computed("Reshape", numbers, builder.sizes([-1, *[1] * (rank - axis - 1)]))
        offsets = upright if entries == [1] else builder.computed("Mul", upright, builder.sizes(entries))
        if one.dtype != TensorProto.INT64:
            offsets = builder.computed("Cast", offsets, to=one.dtype)
        return builder.computed("Add", build(builder), offsets)

    own = columns_of(one, None, site.symbol)
    depth = max(len(own), len(steps))
    pairs = zip(own * (depth // len(own)), list(steps) * (depth // len(steps)), strict=True)
    columns = simplest([added(column, Column(step, 0, 0)) for column, step in pairs])
    return NewOperand(_grown(one, axis, site.symbol), Along(axis, 1, columns), count)
