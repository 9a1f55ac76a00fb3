"""Resize, and Upsample before it."""

import math
from collections.abc import Sequence
from typing import Any

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import convert
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import LAX_FLAG, Words, also
from onnx_doctor.analysis.operators.formulas import Work
from onnx_doctor.analysis.operators.requirements import list_of
from onnx_doctor.analysis.operators.standard.generators import shape_operand
from onnx_doctor.analysis.operators.standard.reshaping import listed
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.text.wording import counted

_SAMPLING = "half_pixel pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"
allow(
    "Resize",
    mode=Words({10: "nearest linear", 11: "nearest linear cubic"}, tolerated=also("cubic")),
    nearest_mode=Words({1: "round_prefer_floor round_prefer_ceil floor ceil"}, tolerated=also("")),
    keep_aspect_ratio_policy=Words({1: "stretch not_larger not_smaller"}, shapes_output=True),
    coordinate_transformation_mode=Words(
        {11: f"{_SAMPLING} tf_half_pixel_for_nn", 13: _SAMPLING, 19: f"{_SAMPLING} half_pixel_symmetric"},
        tolerated=also("tf_half_pixel_for_nn", "half_pixel_symmetric"),
    ),
    antialias=LAX_FLAG,
    exclude_outside=LAX_FLAG,
)
allow(
    "Upsample",
    mode=Words(
        {1: "nearest bilinear", 7: "nearest linear"},
        renamed=(("bilinear", "linear"),),
        tolerated=also("cubic"),
    ),
)


@operator("Resize", "Upsample", traits=[])
def resize(op: Op) -> Outputs:
    if op.version < 7:
        return None
    shape, scales = op.shape(0), listed(op, "scales")
    sizes = shape_operand(op, "sizes") if op.has("sizes") else ()
    if scales and sizes:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS,
            f"has both the scales {op.name('scales')} and the sizes {op.name('sizes')}.",
        )
    if scales is not None and sizes is not None and not scales and not sizes:
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, "has neither scales nor sizes.")
    least = 1 if op.node.op_type == "Upsample" else 0
    if any(isinstance(scale, float) and (scale <= 0 or scale < least) for scale in scales or ()):
        allowed = "1 or more" if least else "positive"
        message = f"has the scales {shape_text(scales or ())}, but each must be {allowed}."
        op.fail(FaultKind.INVALID_OPERAND_VALUE, message)
    if shape is None:
        return None
    axes = op.axes(op.attribute("axes") or range(len(shape)), len(shape))
    if scales is None and op.input("scales").size != 0:
        list_of(op, "scales", len(axes), f"scales for {op.label(0)}")
    given: Sequence[Any] = sizes or scales or (UNKNOWN,) * len(axes)
    if len(given) != len(axes):
        noun = "size" if sizes else "scale"
        message = f"has {counted(len(given), noun)} in {op.name(noun + 's')}"
        op.fail(
            FaultKind.INVALID_OPERAND_VALUE,
            f"{message} for {counted(len(axes), 'axis', 'axes')} of {op.label(0)}.",
        )
    crops = op.attribute("coordinate_transformation_mode") == "tf_crop_and_resize"
    if crops and op.input("roi").size not in (UNKNOWN, 0, 2 * len(shape), 2 * len(axes)):
        op.expect("roi", (2 * len(axes),), FaultKind.INVALID_OPERAND_VALUE)
    if sizes and op.attribute("keep_aspect_ratio_policy", "stretch") != "stretch":
        return None
    if sizes and 0 in sizes and isinstance(count := op.input(0).size, int) and count:
        op.fail(
            FaultKind.INVALID_OPERAND_VALUE, f"has a size of 0 in {op.name('sizes')} = {shape_text(sizes)}."
        )
    if sizes:
        op.filled(0, slice(None))
        for size in (size for size in sizes if isinstance(size, Expr) and size.low < 1):
            message = f"cannot resize {op.label(0)} to {shape_text(sizes)} when that is empty."
            op.require(message, Comparison(1, "<=", size), cause=Cause.WINDOW)
    result = list(shape)
    for axis, value in zip(axes, given, strict=True):
        result[axis] = value if sizes else UNKNOWN if crops else _scaled(shape[axis], value)
    if sizes and len(shape) > 3 and isinstance(shape[0], Expr) and isinstance(result[0], int):
        message = f"resizes the batch of {op.label(0)} to {op.name('sizes')} = {shape_text(sizes)}."
        op.require(message, Comparison(shape[0], "==", result[0]), cause=Cause.MIXES)
    return tuple(result)


def _scaled(dim: Dim, scale: float | Expr) -> Dim:
    if isinstance(scale, Expr) or not math.isfinite(scale):
        return UNKNOWN
    numerator, denominator = scale.as_integer_ratio()
    if isinstance(dim, Expr):
        return dim * numerator // denominator if denominator <= 64 else UNKNOWN
    # ONNX Runtime multiplies in float32, which can round up to the next whole number.
    rounded = convert(dim * scale, TensorProto.FLOAT)
    return math.floor(rounded) if isinstance(rounded, float) else UNKNOWN


_TAPS = {"linear": 2, "bilinear": 2, "cubic": 4, "bicubic": 4}
"""The neighbours that a mode weighs along one axis. The nearest one is just copied."""


def interpolation_work(op: Op, axes: int | None, default_mode: str) -> Work:
    taps = _TAPS.get(str(op.attribute("mode", default_mode)))
    if taps is None or axes == 0:
        return Work()
    return Work(other=UNKNOWN if axes is None else 2 * taps**axes * op.output().size)


@cost("Resize", "Upsample")
def resize_cost(op: Op) -> Work:
    before, after = op.shape(0), op.output().shape
    if before is None or after is None:
        return interpolation_work(op, None, "nearest")
    return interpolation_work(op, sum(a != b for a, b in zip(before, after, strict=False)), "nearest")
