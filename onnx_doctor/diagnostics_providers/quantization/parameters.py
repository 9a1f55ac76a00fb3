"""Scales, zero points and packed weights that are invalid or do not agree."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.quantized_weights import SCALES
from onnx_doctor.lint.checks import check, needing, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import FLOATS, dtype_name
from onnx_doctor.model.index import Value

_MOST_ELEMENTS = 1 << 16
"""Enough for a scale per channel. Larger ones are weights, which are not read."""
_LEAST_SCALE = 2.0**-128
_TOLERANCE = 2**-7
"""What storing a scale as bfloat16 may change it by."""


def _elements(op: Op, position: int) -> tuple[Any, ...] | None:
    if (numbers := op.numbers(position)) is not None:
        return numbers
    stored = op.tensor(position)
    return stored.values(_MOST_ELEMENTS) if stored else None


@needing(*(op_type for table in SCALES.values() for op_types in table for op_type in op_types.split()))
def _scales(context: Context) -> Iterator[tuple[Op, int]]:
    """Each scale with the first node that uses it, since a Quantize and Dequantize pair shares one."""
    seen: set[tuple[Value, object]] = set()
    for domain, table in SCALES.items():
        for op_types, positions in table.items():
            for op in ops(*op_types.split(), domain=domain)(context):
                for position in filter(op.has, positions):
                    value = op.node.inputs[position]
                    if value and (key := (value, op.data(position))) not in seen:
                        seen.add(key)
                        yield op, position


_FLAWS: list[tuple[Callable[[float], bool], str]] = [
    (lambda scale: not math.isfinite(scale), "so its results are not numbers"),
    (lambda scale: scale == 0, "which wipes out what it scales"),
    (lambda scale: scale < 0, "but accelerators need a positive one"),
    (lambda scale: scale < _LEAST_SCALE, "whose reciprocal overflows"),
]


@check("invalid-scale", on=_scales)
def invalid_scale(subject: tuple[Op, int]) -> Iterator[Finding]:
    op, position = subject
    scales = _elements(op, position) if op.input(position).dtype in FLOATS else None
    if not scales or (min(scales) >= _LEAST_SCALE and math.isfinite(sum(scales))):
        return
    # Block quantizers give a scale the sign of the block's largest weight, and 0 for an empty block.
    for is_flawed, consequence in _FLAWS[:1] if op.attribute("block_size", 0) else _FLAWS:
        if places := [index for index, scale in enumerate(scales) if is_flawed(scale)]:
            where = f" at index {places[0]} ({len(places):,} of {len(scales):,})" if len(scales) > 1 else ""
            message = f"has a scale of {scales[places[0]]:g} in {op.name(position)}{where}, {consequence}."
            yield Finding(op.node, f"{op.node.label} {message}")
            return


@check("nonzero-zero-point", on=ops("DequantizeLinear", "QuantizeLinear"))
@check("nonzero-zero-point", on=ops("DequantizeLinear", domain="com.microsoft"))
def nonzero_zero_point(op: Op) -> Iterator[Finding]:
    dtype = op.input(2).dtype
    if dtype != TensorProto.INT32 and dtype not in FLOATS:
        return
    if offset := next(filter(None, _elements(op, 2) or ()), None):
        message = f"has the zero point {offset:g} in {op.name(2)}, but {dtype_name(dtype)} has none but 0."
        yield Finding(op.node, f"{op.node.label} {message}")


@needing("DequantizeLinear")
def _pairs(context: Context) -> Iterator[tuple[Op, Op]]:
    """Each DequantizeLinear that reads straight from a QuantizeLinear, outside functions."""
    for op in ops("DequantizeLinear")(context):
        source = op.node.inputs[0].producer if op.node.inputs[0] else None
        if source and source.is_op("QuantizeLinear") and source.graph.root.is_main:
            yield from ((quantize, op) for quantize in context.analysis.ops(source))


def _first_difference(quantize: Op, dequantize: Op, position: int) -> tuple[float, float] | None:
    sides = (quantize, dequantize)
    if len({op.node.inputs[position] if op.has(position) else None for op in sides}) == 1:
        return None
    first, second = (_elements(op, position) if op.has(position) else (0,) for op in sides)
    if not first or not second or (len(first) != len(second) and min(len(first), len(second)) > 1):
        return None
    if position == 1 and not all(0 < scale < math.inf for scale in first + second):
        return None  # that is `invalid-scale`
    count, tolerance = max(len(first), len(second)), _TOLERANCE if position == 1 else 0
    pairs = zip(first * (count // len(first)), second * (count // len(second)), strict=True)
    return next(((a, b) for a, b in pairs if not math.isclose(a, b, rel_tol=tolerance)), None)


@check("quantize-dequantize-mismatch", on=_pairs)
def quantize_dequantize_mismatch(pair: tuple[Op, Op]) -> Iterator[Finding]:
    quantize, dequantize = pair
    differences = {"scale": _first_difference(*pair, 1), "zero point": _first_difference(*pair, 2)}
    if (rank := quantize.input(0).rank) and all(
        op.input(1).rank == 1 and op.input(1).size != 1 for op in pair
    ):
        first, second = (op.attribute("axis", 1) % rank for op in pair)
        differences["axis"] = None if first == second else (first, second)
    for what, values in differences.items():
        if values:
            message = (
                f"restores {dequantize.name(0)} with the {what} {values[1]:g}, "
                f"but {quantize.node.label} used {values[0]:g}."
            )
            yield Finding(dequantize.node, f"{dequantize.node.label} {message}")
            return


def _dequantizer(op: Op, position: int, context: Context) -> Op | None:
    value = op.node.inputs[position] if op.has(position) else None
    if not (value and value.producer and value.producer.is_op("DequantizeLinear")):
        return None
    return next(iter(context.analysis.ops(value.producer)), None)


@check("bias-scale-mismatch", on=ops("Conv", "ConvTranspose", "Gemm"))
def bias_scale_mismatch(op: Op, context: Context) -> Iterator[Finding]:
    bias = _dequantizer(op, 2, context)
    if not bias or bias.input(0).dtype != TensorProto.INT32 or not op.node.graph.root.is_main:
        return
    sources = [_dequantizer(op, 0, context), _dequantizer(op, 1, context), bias]
    data, weight, own = (
        _elements(source, 1) if source and source.input(1).dtype in FLOATS else None for source in sources
    )
    if not (data and weight and own) or len(data) > 1 or len(weight) != len(own):
        return
    if op.attribute("alpha", 1.0) != 1 or op.attribute("beta", 1.0) != 1:
        return
    for step, scale in zip(weight, own, strict=True):
        # A scale that is no positive number is `invalid-scale`.
        is_valid = all(0 < each < math.inf for each in (data[0], step, scale))
        if is_valid and not math.isclose(data[0] * step, scale, rel_tol=2 * _TOLERANCE):
            message = (
                f"gives the bias {bias.name(0)} of {op.node.label} the scale {scale:g} in {bias.name(1)}, "
                f"but the input's {data[0]:g} times the weight's {step:g} is {data[0] * step:g}."
            )
            yield Finding(bias.node, f"{bias.node.label} {message}")
            return


@check("weight-scale-axis", on=ops("Conv"))
def weight_scale_axis(op: Op, context: Context) -> Iterator[Finding]:
    weight = _dequantizer(op, 1, context)
    if not weight or weight.input(1).rank != 1 or not (rank := weight.input(0).rank):
        return
    axis, count = weight.attribute("axis", 0), weight.dim(1, 0)
    if axis % rank and isinstance(count, int) and count > 1 and weight.dim(0, axis) == count:
        message = (
            f"lays the scales {weight.label(1)} along axis {axis} of {weight.label(0)}, "
            f"but the output channels of {op.node.label} are on axis 0."
        )
        yield Finding(weight.node, f"{weight.node.label} {message}")
