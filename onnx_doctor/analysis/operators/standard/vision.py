"""Operators on regions, sampling grids and patches of images."""

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK, UNKNOWN, Dim, Shape, bounds, product
from onnx_doctor.analysis.faults import FaultKind, Halt
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import (
    FLAG,
    LAX_FLAG,
    POSITIVE,
    Words,
    anything,
    at_least,
)
from onnx_doctor.analysis.operators.formulas import Work, halvings, integer, no_arithmetic, per_input
from onnx_doctor.analysis.operators.requirements import (
    indices_below,
    per_axis,
    positive,
    quotient,
)
from onnx_doctor.analysis.operators.standard.convolution import conv_cost
from onnx_doctor.analysis.operators.standard.resizing import interpolation_work
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text


def _sizes(op: Op, operand: str, least: int, *, certain: bool = True) -> Shape | None:
    """The sizes that a vector holds; None if even their number is unknown."""
    (count,) = op.ranked(operand, 1)
    sizes = op.data(operand)
    if sizes is None:
        return (UNKNOWN,) * count if isinstance(count, int) and count <= HIGHEST_RANK else None
    if any(isinstance(size, int) and size < least for size in sizes):
        message = f"needs sizes of {least} or more in {op.name(operand)}, which is {shape_text(sizes)}."
        op.report(FaultKind.INVALID_OPERAND_VALUE, message, certain=certain)
        raise Halt
    return sizes


def _window_positions(op: Op, image: Shape, window: Shape) -> Shape:
    """How often a window fits along each axis."""
    count = len(image)
    strides, dilations = per_axis(op, "strides", count, 1), per_axis(op, "dilations", count, 1)
    pads = per_axis(op, "pads", 2 * count, 0)
    positions = tuple(
        (image[axis] + pads[axis] + pads[axis + count] - dilations[axis] * (window[axis] - 1) - 1)
        // strides[axis]
        + 1
        for axis in range(count)
    )
    if any(isinstance(size, int) and size < 1 for size in positions):
        message = f"cannot fit a window of {shape_text(window)} into an image of {shape_text(image)}."
        op.fail(FaultKind.DIMENSION_MISMATCH, message)
    return positions


@operator("DeformConv", traits=[])
def deform_conv(op: Op) -> Outputs:
    group, offset_group = positive(op, "group", 1), positive(op, "offset_group", 1)
    if (x := op.at_least("X", 3)) is None:
        return None
    axes = len(x) - 2
    what = f"channels of {op.label('X')}"
    quotient(op, x[1], offset_group, what, "offset groups")
    stated = per_axis(op, "kernel_shape", axes, 1) if "kernel_shape" in op.attributes else [UNKNOWN] * axes
    weight = op.expect("W", (UNKNOWN, quotient(op, x[1], group, what, "groups"), *stated))
    quotient(op, weight[0], group, f"filters of {op.label('W')}", "groups")
    op.expect("B", weight[:1])
    taps = offset_group * product(weight[2:])
    offset = op.expect("offset", (x[0], taps * axes, *_window_positions(op, x[2:], weight[2:])))
    op.expect("mask", (x[0], taps, *offset[2:]))
    return offset[0], weight[0], *offset[2:]


cost("DeformConv")(conv_cost(1, 3))


@operator("MaxUnpool", traits=[])
def max_unpool(op: Op) -> Outputs:
    if (x := op.at_least("X", 3)) is None:
        return None
    axes = len(x) - 2
    kernel, strides = per_axis(op, "kernel_shape", axes, 1), per_axis(op, "strides", axes, 1)
    pads = per_axis(op, "pads", 2 * axes, 0)
    x = op.expect("I", x)
    spans = zip(x[2:], strides, kernel, pads, pads[axes:], strict=False)
    least = (
        *x[:2],
        *((size - 1) * stride + width - before - after for size, stride, width, before, after in spans),
    )
    if not op.has("output_shape"):
        indices_below(op, "I", product(least), "elements in its output")
        return least
    op.expect("output_shape", (len(x),), FaultKind.INVALID_OPERAND_VALUE)
    sizes = _sizes(op, "output_shape", 0) or (UNKNOWN,) * len(x)
    message = f"cannot unpool {op.label('X')} into {op.name('output_shape')}, which is {shape_text(sizes)}."
    if any(bounds(size - needed)[1] < 0 for size, needed in zip(sizes[2:], least[2:], strict=True)):
        op.fail(FaultKind.INVALID_OPERAND_VALUE, message)
    return *(op.equal(sizes[axis], x[axis], message) for axis in (0, 1)), *sizes[2:]


allow("MaxRoiPool", spatial_scale=POSITIVE)


@operator("MaxRoiPool", traits=[])
def max_roi_pool(op: Op) -> Outputs:
    channels = op.ranked("X", 4)[1]
    return op.expect("rois", (UNKNOWN, 5))[0], channels, *per_axis(op, "pooled_shape", 2, 1)


allow(
    "RoiAlign",
    mode=Words({1: "avg max"}, tolerated=lambda word: word.lower() in ("avg", "max")),
    coordinate_transformation_mode=Words({1: "half_pixel output_half_pixel"}, tolerated=anything),
    output_height=at_least(0),
    output_width=at_least(0),
    sampling_ratio=at_least(0),
)


@operator("RoiAlign", traits=[])
def roi_align(op: Op) -> Outputs:
    batch, channels, _, _ = op.ranked("X", 4)
    (regions,) = op.expect("batch_indices", op.expect("rois", (UNKNOWN, 4))[:1])
    indices_below(op, "batch_indices", batch, f"images in {op.name('X')}")
    return regions, channels, op.attribute("output_height"), op.attribute("output_width")


@cost("RoiAlign")
def roi_align_cost(op: Op) -> Work:
    """An adaptive sampling ratio depends on the boxes, and counts as 1."""
    ratio = integer(op, "sampling_ratio", 0) or 1
    return Work(other=8 * ratio * ratio * op.output().size)


allow("NonMaxSuppression", center_point_box=FLAG)


@operator("NonMaxSuppression", traits=[])
def non_max_suppression(op: Op) -> Outputs:
    batch, boxes, _ = op.expect("boxes", (UNKNOWN, UNKNOWN, 4))
    op.expect("scores", (batch, UNKNOWN, boxes))
    for operand in ("max_output_boxes_per_class", "iou_threshold", "score_threshold"):
        if isinstance(size := op.input(operand).size, int) and size != 1:
            op.report(
                FaultKind.RANK_MISMATCH, f"needs a single number for {op.label(operand)}.", certain=not size
            )
    if not op.has("max_output_boxes_per_class"):
        message = "selects no box, since max_output_boxes_per_class is omitted and defaults to 0."
        op.report(FaultKind.INVALID_OPERAND_VALUE, message, certain=False)
    overlap = op.scalar("iou_threshold")
    if isinstance(overlap, float) and not 0 <= overlap <= 1:
        message = f"needs an IoU threshold from 0 to 1, but {op.name('iou_threshold')} is {overlap:g}."
        op.report(FaultKind.INVALID_OPERAND_VALUE, message)
    return UNKNOWN, 3


@cost("NonMaxSuppression")
def non_max_suppression_cost(op: Op) -> Work:
    """The sorting of the scores. How many boxes are then compared depends on the data."""
    return Work(other=op.input(1).size * halvings(op.dim(1, -1)))


allow(
    "GridSample",
    mode=Words(
        {16: "bilinear nearest bicubic", 20: "linear nearest cubic"},
        renamed=(("bilinear", "linear"), ("bicubic", "cubic")),
    ),
    padding_mode=Words({1: "zeros border reflection"}),
    align_corners=LAX_FLAG,
)


@operator("GridSample", traits=[])
def grid_sample(op: Op) -> Outputs:
    if (x := op.at_least("X", 3)) is None:
        return None
    if op.version < 20 and len(x) != 4:
        message = f"needs rank 4 for {op.label('X')}: other ranks came with opset 20."
        op.report(
            FaultKind.RANK_MISMATCH, message, certain=len(x) != 5, suggestion="Export at opset 20 or later."
        )
    grid = op.expect("grid", (x[0], *[UNKNOWN] * (len(x) - 2), len(x) - 2))
    return grid[0], x[1], *grid[1:-1]


@cost("GridSample")
def grid_sample_cost(op: Op) -> Work:
    shape = op.shape(0)
    return interpolation_work(op, None if shape is None else len(shape[2:]), "linear")


allow("AffineGrid", align_corners=LAX_FLAG)


@operator("AffineGrid", traits=[])
def affine_grid(op: Op) -> Outputs:
    op.ranked("theta", 3)
    if (size := _sizes(op, "size", 0)) is None:
        return None
    if len(size) not in (4, 5):
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"needs 4 or 5 sizes in {op.label('size')}.")
    axes = len(size) - 2
    batch = op.expect("theta", (size[0], axes, axes + 1))[0]
    return batch, *size[2:], axes


@cost("AffineGrid")
def affine_grid_cost(op: Op) -> Work:
    return Work(other=2 * op.dim(0, -1) * op.output().size)


@operator("Col2Im", traits=[])
def col_to_im(op: Op) -> Outputs:
    batch, rows, columns = op.ranked("input", 3)
    image, block = _sizes(op, "image_shape", 1), _sizes(op, "block_shape", 1)
    if image is None or block is None:
        return None
    if len(image) != len(block):
        op.fail(
            FaultKind.INVALID_OPERAND_VALUE,
            f"needs one length for {op.label('image_shape')} and {op.label('block_shape')}.",
        )
    blocks = product(_window_positions(op, image, block))
    op.equal(
        columns,
        blocks,
        f"has {columns} blocks in {op.label('input')}, but an image of {shape_text(image)} has {blocks}.",
    )
    area: Dim = product(block)
    if isinstance(area, int):
        quotient(op, rows, area, f"rows of {op.label('input')}", "positions of a block")
    return batch, rows // area, *image


cost("Col2Im", "MaxRoiPool")(per_input(1))


@operator("CenterCropPad", traits=[])
def center_crop_pad(op: Op) -> Outputs:
    if op.input("shape").rank == 0:  # ONNX Runtime broadcasts it, through the operator's function body
        return None
    shape, sizes = op.at_least("input_data", 1), _sizes(op, "shape", 0, certain=False)
    if shape is None:
        return None
    axes = op.axes(op.attribute("axes", []) or range(len(shape)), len(shape))
    op.expect("shape", (len(axes),), FaultKind.INVALID_OPERAND_VALUE)
    cropped = dict(zip(axes, sizes or [UNKNOWN] * len(axes), strict=True))
    return tuple(cropped.get(axis, size) for axis, size in enumerate(shape))


allow("ImageDecoder", pixel_format=Words({1: "RGB BGR Grayscale"}, shapes_output=True))


@operator("ImageDecoder", traits=[])
def image_decoder(op: Op) -> Outputs:
    op.ranked(0, 1)
    return UNKNOWN, UNKNOWN, 1 if op.attribute("pixel_format", "") == "Grayscale" else 3


cost("CenterCropPad", "ImageDecoder", "MaxUnpool")(no_arithmetic)
