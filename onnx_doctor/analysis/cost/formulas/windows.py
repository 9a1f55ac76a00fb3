"""Pooling, resampling and Fourier transforms."""

from onnx_doctor.analysis.cost.table import Work, best, cost, count, halvings, integer, integers
from onnx_doctor.analysis.dims import UNKNOWN, Dim, product
from onnx_doctor.analysis.op import Op

_TAPS = {"linear": 2, "bilinear": 2, "cubic": 4, "bicubic": 4}
"""The neighbours that a mode weighs along one axis. The nearest one is just copied."""


@cost("AveragePool LpPool MaxPool", microsoft="MaxpoolWithMask NhwcMaxPool QLinearAveragePool")
def pool(op: Op) -> Work:
    return Work(other=op.output().size * product(integers(op, "kernel_shape") or [UNKNOWN]))


def _interpolated(op: Op, axes: int | None, default_mode: str) -> Work:
    taps = _TAPS.get(str(op.attribute("mode", default_mode)))
    if taps is None or axes == 0:
        return Work()
    return Work(other=UNKNOWN if axes is None else 2 * taps**axes * op.output().size)


@cost("Resize Upsample")
def resize(op: Op) -> Work:
    before, after = op.shape(0), op.output().shape
    if before is None or after is None:
        return _interpolated(op, None, "nearest")
    return _interpolated(op, sum(a != b for a, b in zip(before, after, strict=False)), "nearest")


@cost("GridSample", microsoft="GridSample")
def grid_sample(op: Op) -> Work:
    shape = op.shape(0)
    return _interpolated(op, None if shape is None else len(shape[2:]), "linear")


@cost("RoiAlign", microsoft="CropAndResize")
def roi_align(op: Op) -> Work:
    """An adaptive sampling ratio depends on the boxes, and counts as 1."""
    ratio = integer(op, "sampling_ratio", 0) or 1
    return Work(other=8 * ratio * ratio * op.output().size)


@cost("AffineGrid")
def affine_grid(op: Op) -> Work:
    return Work(other=2 * op.dim(0, -1) * op.output().size)


@cost("NonMaxSuppression")
def non_max_suppression(op: Op) -> Work:
    """The sorting of the scores. How many boxes are then compared depends on the data."""
    return Work(other=op.input(1).size * halvings(op.dim(1, -1)))


def _fourier(transforms: Dim, length: Dim) -> Work:
    return Work(other=5 * transforms * length * halvings(length))


@cost("DFT")
def dft(op: Op) -> Work:
    shape, axis = op.shape(0), count(op, 2) if op.has(2) else integer(op, "axis", -2)
    if not shape or not isinstance(axis, int):
        return Work(other=UNKNOWN)
    transforms = product(size for index, size in enumerate(shape[:-1]) if index != axis % len(shape))
    return _fourier(transforms, count(op, 1) if op.has(1) else op.dim(0, axis))


@cost("STFT")
def stft(op: Op) -> Work:
    length = best(count(op, 3), op.dim(2, 0)) if op.has(2) or op.has(3) else op.dim(0, 1)
    return _fourier(product((op.output().shape or (UNKNOWN,))[:2]), length)
