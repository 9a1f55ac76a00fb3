"""The forms of an operator that OpenVINO runs, with another result than ONNX specifies."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.model.dtypes import DTYPES, dtype_name
from onnx_doctor.targets.forms import Finder, ignores
from onnx_doctor.targets.geometry import may_drop_last_window, may_shrink
from onnx_doctor.targets.target import Refusal, differs

_SIGNED = (TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64)
_SATURATING = (TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2)


def _attention(op: Op) -> Iterator[Refusal]:
    yield from ignores("left_window_size", "right_window_size")(op)
    queries, keys = op.dim("Q", -2), op.dim("K", -2)
    is_uneven = isinstance(queries, int) and isinstance(keys, int) and queries != keys
    if op.attribute("is_causal") and op.has("past_key") and is_uneven:
        yield differs(
            f"is causal over a cache, with {queries} queries for {keys} new keys", "Pass a mask instead."
        )


def _cast(op: Op) -> Iterator[Refusal]:
    source, result = op.input(0).dtype, op.output().dtype
    if result in _SATURATING and op.attribute("saturate"):
        yield differs(f"saturates to {dtype_name(result)}", "Clip to the range of the type first.")
    elif result == TensorProto.FLOAT8E8M0 and op.attribute("round_mode") != "nearest":
        yield differs(f"rounds to {dtype_name(result)} in one direction")
    elif source != result and TensorProto.DOUBLE in (source, result) and _meets_caller(op):
        yield differs(
            "casts an input or output of float64",
            "Use float32: float64 loses its precision and its infinities.",
        )


def _meets_caller(op: Op) -> bool:
    source, result = op.node.inputs[0], op.node.outputs[0]
    if op.output().dtype == TensorProto.DOUBLE:
        return bool(result and result.is_output)
    return bool(source and source.is_input)


def _max_pool(op: Op) -> Iterator[Refusal]:
    if may_drop_last_window(op):
        cure = "Use ceil_mode=0, with the pads that give the same size."
        yield differs("has ceil_mode=1 and a last window that starts in the padding", cure)


def _resize(op: Op) -> Iterator[Refusal]:
    if op.attribute("antialias") and may_shrink(op):
        yield differs("has antialias=1", "Export without antialiasing, or resize outside the model.")
    yield from ignores("exclude_outside", "keep_aspect_ratio_policy")(op)


def _roi_align(op: Op) -> Iterator[Refusal]:
    if op.attribute("mode") == "max":
        yield differs("has mode='max'")


def _shift(op: Op) -> Iterator[Refusal]:
    dtype, amounts = op.input(0).dtype, op.numbers(1)
    is_harmless = dtype in _SIGNED and amounts and all(0 <= each < DTYPES[dtype].bits for each in amounts)
    if dtype in _SIGNED and not (is_harmless and op.attribute("direction") == "RIGHT"):
        yield differs(f"shifts {dtype_name(dtype)}, maybe beyond its width", "Shift an unsigned type.")


def _transform(op: Op) -> Iterator[Refusal]:
    if op.attribute("onesided"):
        yield differs("has onesided=1", "Take the whole transform, and Slice it.")
    elif op.has("axis") and op.scalar("axis") not in (1, 1 - (op.input(0).rank or 0)):
        yield differs("takes its axis from an operand", "Export at opset 19 or below.")


def _unique(op: Op) -> Iterator[Refusal]:
    if not any(op.node.outputs[1:]):
        yield from ignores("sorted")(op)


DEVIATIONS: dict[str, Finder] = {
    "Attention": _attention,
    "BitShift": _shift,
    "Cast": _cast,
    "CastLike": _cast,
    "DFT": _transform,
    "HammingWindow": ignores("alpha", "beta"),
    "MaxPool": _max_pool,
    "MeanVarianceNormalization": ignores("epsilon"),
    "Resize": _resize,
    "RoiAlign": _roi_align,
    "SpaceToDepth": ignores("mode"),
    "Unique": _unique,
}
