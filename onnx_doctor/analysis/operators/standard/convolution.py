"""Convolutions and pooling."""

from collections.abc import Iterator
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK, UNKNOWN, Dim, Expr, Shape, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import FLAG, LAX_FLAG, POSITIVE, Words
from onnx_doctor.analysis.operators.formulas import Formula, Work, finished, integers, per_input
from onnx_doctor.analysis.operators.requirements import per_axis
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text

# Converters leave `auto_pad` empty for NOTSET, and runtimes read it so.
AUTO_PAD = Words({1: "NOTSET SAME_UPPER SAME_LOWER VALID"}, shapes_output=True, may_be_empty=True)


class Window(NamedTuple):
    """How a kernel moves along one spatial axis."""

    size: Dim
    extent: Dim
    """The kernel's size, dilation included."""
    stride: int
    before: int
    after: int


def _windows(op: Op, spatial: Shape, kernel: Shape) -> Iterator[Window]:
    count = len(spatial)
    strides, dilations = per_axis(op, "strides", count, 1), per_axis(op, "dilations", count, 1)
    pads = per_axis(op, "pads", 2 * count, 0)
    for axis, (size, width) in enumerate(zip(spatial, kernel, strict=True)):
        if any(pads) and _auto_pad(op) != "NOTSET":
            size = UNKNOWN
        yield Window(size, (width - 1) * dilations[axis] + 1, strides[axis], pads[axis], pads[axis + count])


def _auto_pad(op: Op) -> str:
    return str(op.attribute("auto_pad", "NOTSET")) or "NOTSET"


def _operands(op: Op, x: int, w: int) -> tuple[Shape, Shape] | None:
    """The input's and the weight's shapes, at the rank that any of them or `kernel_shape` gives."""
    data, weight, stated = op.at_least(x, 3), op.at_least(w, 3), op.attribute("kernel_shape", [])
    if op.attribute("pads", []) and _auto_pad(op) != "NOTSET":
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, f"has both pads and auto_pad={_auto_pad(op)}.")
    if op.attribute("group", 1) < 1:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has group={op.attribute('group', 1)}, which must be positive.",
        )
    rank = len(weight or data or ()) or (stated and len(stated) + 2)
    if not rank or rank > HIGHEST_RANK:
        return None
    if data and len(data) != rank:
        op.fail(
            FaultKind.RANK_MISMATCH,
            f"has the input {op.label(x)} and the weight {op.label(w)}, whose ranks differ.",
        )
    weight = weight or (UNKNOWN,) * rank
    if stated:
        message = f"has kernel_shape={shape_text(stated)}, but the weight is {op.label(w)}."
        pairs = zip(per_axis(op, "kernel_shape", rank - 2, 1), weight[2:], strict=True)
        weight = (*weight[:2], *(op.equal(size, dim, message) for size, dim in pairs))
    return data or (UNKNOWN,) * rank, weight


def _check_groups(op: Op, channels: Dim, what: str) -> None:
    group = op.attribute("group", 1)
    if group > 1:
        op.divisible(
            channels, group, f"has group={group}, which does not divide its {channels} {what} channels."
        )


def _check_bias(op: Op, bias: int | None, channels: Dim) -> None:
    if bias is not None:
        message = f"has {channels} output channels, but the bias is {op.label(bias)}."
        op.equal(channels, op.ranked(bias, 1)[0], message)


def conv_shape(op: Op, x: int, w: int, bias: int | None = None) -> Shape | None:
    if (operands := _operands(op, x, w)) is None:
        return None
    (batch, channels, *spatial), (filters, depth, *kernel) = operands
    group = op.attribute("group", 1)
    message = f"needs {depth * group} channels for the weight {op.label(w)} with group={group}"
    op.equal(channels, depth * group, f"{message}, but gets {op.label(x)}.")
    _check_groups(op, filters, "output")
    _check_bias(op, bias, filters)
    result = [_slide(op, window) for window in _windows(op, tuple(spatial), tuple(kernel))]
    for size in result:
        if isinstance(size, Expr) and size.low < 1:
            message = f"needs room for the kernel {shape_text(kernel)} in {op.label(x)}."
            op.require(message, Comparison(1, "<=", size), cause=Cause.WINDOW)
    if any(dims.bounds(dim)[1] < (0 if 0 in spatial else 1) for dim in result):
        op.fail(
            FaultKind.DIMENSION_MISMATCH,
            f"has the kernel {shape_text(kernel)}, which does not fit into {op.label(x)}.",
        )
    return (batch, filters, *result)


def _slide(op: Op, window: Window) -> Dim:
    size, extent, stride, before, after = window
    if _auto_pad(op).startswith("SAME"):
        return dims.ceil_divide(size, stride)
    room = size + before + after - extent
    if op.attribute("ceil_mode", 0) != 1:
        return room // stride + 1
    count = dims.ceil_divide(room, stride) + 1
    # A last window that would start in the padding is dropped.
    return (
        count
        if dims.at_most(stride + after, extent)
        else dims.minimum(count, dims.ceil_divide(size + before, stride))
    )


def _near_miss(op: Op, window: Window) -> Dim:
    """What ONNX Runtime gives for a window that is wider than its input: one position, or none."""
    lacking = window.extent - window.size - window.before - window.after
    if not isinstance(lacking, int) or window.size == 0 or op.attribute("ceil_mode", 0):
        return UNKNOWN
    return 1 - lacking // window.stride if lacking < 2 * window.stride else UNKNOWN


def pool_shape(op: Op, x: int) -> Shape | None:
    kernel = op.attribute("kernel_shape", [])
    if not 0 < len(kernel) <= HIGHEST_RANK:
        return None
    shape = op.shape(x) or (UNKNOWN,) * (len(kernel) + 2)
    if op.input(x).rank not in (None, len(kernel) + 2):
        message = f"has kernel_shape={shape_text(kernel)}, which is for rank {len(kernel) + 2}"
        op.fail(FaultKind.RANK_MISMATCH, f"{message}, but gets {op.label(x)}.")
    if any(op.attribute("pads", [])) and _auto_pad(op) != "NOTSET":
        message = f"has both pads and auto_pad={_auto_pad(op)}, and runtimes differ on which counts."
        op.report(FaultKind.CONFLICTING_ARGUMENTS, message, certain=False)
    result = []
    for window in _windows(op, shape[2:], tuple(per_axis(op, "kernel_shape", len(kernel), 1))):
        is_same = _auto_pad(op).startswith("SAME")
        dim = _slide(op, window)
        if is_same and window.extent not in kernel:
            dim = UNKNOWN  # ONNX Runtime pads for the kernel without its dilation
        elif not is_same and dims.bounds(window.size + window.before + window.after - window.extent)[1] < 0:
            if dims.bounds(dim)[1] <= 0 and not op.faults:
                message = f"has kernel_shape={shape_text(kernel)}, which does not fit into {op.label(x)}."
                # ONNX Runtime rounds toward zero, and returns an empty tensor for a near miss.
                op.report(
                    FaultKind.DIMENSION_MISMATCH,
                    message,
                    certain=dims.bounds(dim)[1] < -1 or (dim == -1 and window.stride == 1),
                )
            dim = _near_miss(op, window)
        elif not is_same and isinstance(dim, Expr):
            dim = _overhanging(op, x, window, dim)
        elif is_same and isinstance(dim, Expr) and not dims.at_most(window.stride, window.extent):
            message = "has a stride longer than its kernel. Some runtimes refuse the negative padding."
            covered = (dim - 1) * window.stride + window.extent
            op.require(message, Comparison(window.size, "<=", covered), cause=Cause.DOUBT)
        result.append(dim)
    op.filled(x, slice(1, None))
    return (*shape[:2], *result)


def _overhanging(op: Op, x: int, window: Window, dim: Dim) -> Dim:
    """ONNX Runtime pools an axis that is a little shorter than the window: it rounds toward zero."""
    room = window.size + window.before + window.after - window.extent
    if dims.bounds(room)[0] >= 0:
        return dim
    if op.attribute("ceil_mode", 0) == 1:
        exact = dim
    elif dims.at_most(window.extent, window.before + window.after + window.stride):
        exact = dims.maximum(dim, 1)  # an axis that is not empty lacks less than a stride
    else:
        exact = dims.divide_toward_zero(room, window.stride) + 1
    message = f"needs room for its window of {window.extent} in {op.label(x)}."
    op.require(message, Comparison(0, "<=", exact), cause=Cause.WINDOW)
    if exact != dim and not op.is_exact:
        op.require(message, Comparison(0, "<=", room), cause=Cause.SHORTCUT)
        return dim
    return exact


allow("Conv", auto_pad=AUTO_PAD)


@operator("Conv", traits=[])
def conv(op: Op) -> Outputs:
    return conv_shape(op, 0, 1, 2)


def _filter_size(op: Op, weights: int) -> Dim:
    """All but the first axis. The channel axis there is already divided by the groups."""
    shape = op.shape(weights)
    return product(shape[1:]) if shape else UNKNOWN


def conv_cost(weights: int, *addends: int) -> Formula:
    return lambda op: finished(op, op.output().size * _filter_size(op, weights), *addends)


cost("Conv")(conv_cost(1, 2))


allow("ConvTranspose", auto_pad=AUTO_PAD)


@operator("ConvTranspose", traits=[])
def conv_transpose(op: Op) -> Outputs:
    if (operands := _operands(op, 0, 1)) is None:
        return None
    (batch, channels, *spatial), (depth, filters, *kernel) = operands
    op.equal(channels, depth, f"needs {depth} channels for the weight {op.label(1)}, but gets {op.label(0)}.")
    _check_groups(op, depth, "input")
    filters *= op.attribute("group")
    _check_bias(op, 2, filters)
    windows = list(_windows(op, tuple(spatial), tuple(kernel)))
    extras = per_axis(op, "output_padding", len(spatial), 0)
    for window, dilation, extra in zip(
        windows, per_axis(op, "dilations", len(spatial), 1), extras, strict=True
    ):
        if extra >= max(window.stride, dilation):
            message = f"has output_padding={shape_text(extras)}, which must be less than the stride."
            op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message, certain="output_shape" not in op.attributes)
    if stated := op.attribute("output_shape"):
        message = f"has output_shape={shape_text(stated)}"
        if len(stated) not in (len(spatial), len(spatial) + 2):
            op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"{message} for {op.label(0)}.")
        for window, extra, wanted in zip(windows, extras, stated[-len(spatial) :], strict=True):
            most = window.stride * window.size + window.extent + extra - 1
            op.at_most(
                wanted, most, f"{message}, but {op.label(0)} gives {most} at most.", cause=Cause.WINDOW
            )
        return (batch, filters, *stated[-len(spatial) :])
    result: list[Dim] = []
    for (size, extent, stride, before, after), extra in zip(windows, extras, strict=True):
        full = stride * (size - 1) + extra + extent
        if _auto_pad(op).startswith("SAME"):
            result.append(size * stride if dims.at_most(size * stride, full) and not extra else UNKNOWN)
        else:
            result.append(full - before - after)
    if any(dims.bounds(dim)[1] <= 0 for dim in result) and 0 not in spatial:
        op.fail(FaultKind.DIMENSION_MISMATCH, f"has pads that leave nothing of its output for {op.label(0)}.")
    for size in result:
        if isinstance(size, Expr) and size.low < 1:
            op.require(
                f"pads away all of its output for {op.label(0)}.",
                Comparison(1, "<=", size),
                cause=Cause.WINDOW,
            )
    return (batch, filters, *result)


def conv_transpose_cost(bias: int) -> Formula:
    """Each element of the input, not of the result, meets a whole filter."""
    return lambda op: finished(op, op.input(0).size * _filter_size(op, 1), bias)


cost("ConvTranspose")(conv_transpose_cost(2))


allow("AveragePool", count_include_pad=LAX_FLAG)
allow("AveragePool", "LpPool", "MaxPool", auto_pad=AUTO_PAD, ceil_mode=LAX_FLAG)
allow("LpPool", p=POSITIVE.tolerated)
allow("MaxPool", storage_order=FLAG)


@operator("MaxPool", "AveragePool", "LpPool", traits=[])
def pool(op: Op) -> Outputs:
    shape = pool_shape(op, 0)
    return [shape, shape]


@cost("AveragePool", "LpPool", "MaxPool")
def pool_cost(op: Op) -> Work:
    return Work(other=op.output().size * product(integers(op, "kernel_shape") or [UNKNOWN]))


allow("GlobalLpPool", p=POSITIVE.tolerated)


@operator("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", traits=[])
def global_pool(op: Op) -> Outputs:
    shape = op.at_least(0, 3)
    op.filled(0, slice(1, None))
    return shape and (*shape[:2], *[1] * (len(shape) - 2))


cost("GlobalAveragePool", "GlobalMaxPool")(per_input(1))
cost("GlobalLpPool")(per_input(2))
