"""Reshapes whose target holds the old size of an axis that was freed.

The elements keep their order, so as many of them must come before the freed axis as in the operand.
"""

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.samples.layouts import Along, axes_with, quotient
from onnx_doctor.editing.shapes.new_operands import Entry, NewOperand, Site


def freed_target(site: Site, may_guess: bool) -> NewOperand | None:
    """None if the target is right, or the axis has no place in it.

    At an old size of 1, the axis may have been merged into either neighbour, or dropped. `may_guess` is
    for a caller that goes on to prove the result.
    """
    source, inferred = site.op.shape(0), site.op.output().shape
    if not source or not inferred or UNKNOWN in (*source, *inferred) or not axes_with(source, site.symbol):
        return None
    if site.op.input(1).size != len(inferred) or _is_computed(site, source, inferred):
        return None
    wanted = _wanted(site, source, inferred, may_guess)
    return _target(site, source, inferred, wanted) if wanted and wanted != inferred else None


def _is_computed(site: Site, source: Shape, inferred: Shape) -> bool:
    """Whether the target follows the axis already."""
    follows = any(site.is_freed(size) for size in site.op.data(1) or ())
    return follows and dims.product(source) == dims.product(inferred)


def _wanted(site: Site, source: Shape, inferred: Shape, may_guess: bool) -> Shape | None:
    old_source, old = [site.old(size) for size in source], [site.old(size) for size in inferred]
    if 0 in old_source or dims.product(old_source) != dims.product(old):
        return None
    wanted, layout = list(old), site.layouts[0]
    for axis in axes_with(source, site.symbol):
        before, size = dims.product(old_source[:axis]), source[axis]
        if isinstance(layout, Along) and layout.axis == axis:  # it may be split from what it was merged with
            before, size = before * layout.outer, site.symbol
        was = site.old(size)
        places = _starting_at(old, before, was)
        followed = [at for at in places if inferred[at] == size]
        # Where a target has 1 for the batch, a -1 after it takes up the samples by accident.
        place = _own_place(old_source, axis, places if may_guess else followed or places)
        if place is None and (may_guess or was != 1):
            place = _merged_place(old, before, was, site.is_freed(source[-1]))
        if place is None:
            return None
        wanted[place] = quotient(wanted[place], was) * size
    return tuple(wanted) if dims.same(dims.product(wanted), dims.product(source)) else None


def _starting_at(shape: list[Dim], before: Dim, size: Dim) -> list[int]:
    """The axes of that size that have that many elements in front. Only axes of 1 can be several."""
    return [
        at for at, each in enumerate(shape) if each == size and dims.same(dims.product(shape[:at]), before)
    ]


def _own_place(source: list[Dim], axis: int, places: list[int]) -> int | None:
    """Which of these `places` of the result is the freed axis and nothing else."""
    peers = _starting_at(source, dims.product(source[:axis]), source[axis])
    if len(places) == len(peers) and source[axis] == 1:
        return places[peers.index(axis)]
    return places[0] if places else None


def _merged_place(result: list[Dim], before: Dim, size: Dim, was_last: bool) -> int | None:
    """The axis that holds the freed one whole, with some of its neighbours.

    Of two, the later is chosen, as in `[seq, batch*heads, size]`, unless it is the last: that holds features.
    """
    places = [
        at
        for at in range(len(result))
        if quotient(before, dims.product(result[:at])) is not UNKNOWN
        and quotient(dims.product(result[: at + 1]), before * size) is not UNKNOWN
    ]
    return max(places, key=lambda at: (was_last or at < len(result) - 1, at), default=None)


def _target(site: Site, source: Shape, inferred: Shape, wanted: Shape) -> NewOperand | None:
    """With 0 for a size that stays in its place, and -1 for one other. Entries that are right stay."""
    entries: list[Entry | None] = list(site.entries(1))
    elements = list(site.op.elements(1) or ())
    changed = [at for at, size in enumerate(wanted) if size != inferred[at]]
    for at in changed:
        size = wanted[at]
        if elements[at] != -1 or isinstance(size, int):
            elements[at] = 0 if site.is_freed(size) and source[at : at + 1] == (size,) else size
            entries[at] = site.entry(elements[at])
    if None in entries and -1 in elements:  # it gives way to a size that cannot be looked up
        rest = elements.index(-1)
        entries[rest], elements[rest] = site.entry(wanted[rest]), wanted[rest]
    unwritten = [at for at in changed if not isinstance(entries[at], int)]
    if unwritten and -1 not in elements:
        rest = min(unwritten, key=lambda at: entries[at] is not None)
        entries[rest] = elements[rest] = -1
    known = [entry for entry in entries if entry is not None]
    return site.sizes(known, elements) if len(known) == len(entries) else None
