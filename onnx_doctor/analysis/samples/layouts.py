"""What is known of the samples in one value."""

from __future__ import annotations

from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Node


class Column(NamedTuple):
    """Integers that are `step * sample`, plus a part from `low` to `high` that is the sample's own."""

    step: Dim
    low: Dim
    high: Dim


class Along(NamedTuple):
    """Each element belongs to one sample, and is the same whatever else is in the batch.

    The axis is `[outer, batch, inner]` merged into one.
    """

    axis: int
    outer: Dim = 1
    columns: tuple[Column, ...] = ()
    """For indices that also count the samples: one for all elements, or one per place on the last axis."""


class Unproved(NamedTuple):
    """The value may depend on several samples, or on how many there are."""

    node: Node
    """Where that began."""
    reason: str
    """It goes on from the node's label."""


class Counted(NamedTuple):
    """It depends on the number of samples and not on their elements, so it may still serve as a size."""

    node: Node


Layout = Along | Counted | Unproved | None
"""None for a value that all samples share, such as a weight."""


def shape_in(info: Info | None) -> Shape | None:
    """Of a tensor, or of each tensor of a sequence."""
    return info and (info.element or info).shape


def quotient(size: Dim, divisor: Dim) -> Dim:
    """`UNKNOWN` unless it is exact."""
    top, bottom = (1, 1) if dims.same(size, divisor) else dims.cancel(size, divisor)
    return top if bottom == 1 else UNKNOWN


def inner_of(shape: Shape, layout: Along, batch: Dim) -> Dim:
    """How many neighbours on the axis belong to one sample."""
    return quotient(quotient(shape[layout.axis], batch), layout.outer)


def axes_with(shape: Shape | None, batch: Dim) -> list[int]:
    """Those whose size depends on the batch."""
    return [axis for axis, size in enumerate(shape or ()) if dims.symbols(size) & dims.symbols(batch)]
