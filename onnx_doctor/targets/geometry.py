"""The corners of windows and of interpolation, in which runtimes go their own ways."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.op import Op


class _Axis(NamedTuple):
    size: Dim
    reach: int
    """Of the kernel, with its dilation."""
    stride: int
    before: int
    after: int


def _axes(op: Op) -> Iterator[_Axis]:
    """Nothing for a node whose attributes do not fit together."""
    kernel = op.attribute("kernel_shape", [])
    rank = len(kernel)
    strides, dilations = (op.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    pads = op.attribute("pads") or [0] * 2 * rank
    if 0 < rank == len(strides) == len(dilations) == len(pads) / 2 and min(strides) > 0:
        for axis, length in enumerate(kernel):
            reach = (length - 1) * dilations[axis] + 1
            yield _Axis(op.dim(0, axis + 2), reach, strides[axis], pads[axis], pads[axis + rank])


def is_dilated(op: Op) -> bool:
    return any(step > 1 for step in op.attribute("dilations", []))


def pads_itself(op: Op) -> bool:
    return op.attribute("auto_pad") in ("SAME_UPPER", "SAME_LOWER")


def may_pad_unevenly(op: Op) -> bool:
    """Whether `auto_pad` may leave an odd element, so that it matters which end gets it."""
    return any(
        max(each.reach - 1 - (each.size - 1) % each.stride, 0) % 2
        if isinstance(each.size, int)
        else each.stride > 1 or each.reach % 2 == 0
        for each in _axes(op)
    )


def may_drop_last_window(op: Op) -> bool:
    """Whether `ceil_mode` may add a window that starts behind the input. Such a window does not count."""

    def overhang(axis: _Axis) -> int:
        if isinstance(axis.size, int):
            return -(axis.size + axis.before + axis.after - axis.reach) % axis.stride
        return axis.stride - 1

    return bool(op.attribute("ceil_mode")) and any(
        each.after + overhang(each) >= each.reach for each in _axes(op)
    )


def may_shrink(op: Op) -> bool:
    """Whether a Resize may make an axis shorter. Only then does `antialias` do anything."""
    scales = resize_scales(op)
    return not scales or any(scale is None or scale < 1 for scale in scales)


def resize_scales(op: Op) -> Sequence[float | None] | None:
    """The scale of every axis, or None for one that is not known."""
    shape, axes = op.shape(0), op.attribute("axes")
    if axes and (shape is None or not all(-len(shape) <= axis < len(shape) for axis in axes)):
        return None
    given: Sequence[float | None] | None = op.numbers("scales") or op.attribute("scales")
    if not given and shape is not None:
        places = axes or range(len(shape))
        sizes = op.data("sizes")
        if (
            not sizes
            or len(sizes) != len(places)
            or op.attribute("keep_aspect_ratio_policy", "stretch") != "stretch"
        ):
            return None
        given = [_ratio(size, shape[axis]) for size, axis in zip(sizes, places, strict=True)]
    if not axes or not given or shape is None:
        return given
    by_axis = {axis % len(shape): scale for axis, scale in zip(axes, given, strict=False)}
    return [by_axis.get(axis, 1) for axis in range(len(shape))]


def _ratio(size: object, dim: object) -> float | None:
    return size / dim if isinstance(size, int) and isinstance(dim, int) and dim else None
