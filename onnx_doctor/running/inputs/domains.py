"""The values that a model tells apart or can take: its words, categories, thresholds and sizes."""

from __future__ import annotations

import math
import re

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK, UNKNOWN, Shape
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Node
from onnx_doctor.running.inputs.uses import Uses
from onnx_doctor.text.wording import decode

Range = tuple[float, float]

FACTORS = (0.5, 0.95)
"""Valid as a temperature, a rate or a probability, and not 1, which would hide a missing Mul."""
_POSITIVE = (0.1, 2.0)
_UNIT = (-0.95, 0.95)
_BYTE = 255
_IMAGE_SIDE = 32
_COUNTS = {
    **dict.fromkeys(("Reshape", "Expand", "Tile", "TopK", "CenterCropPad"), (1,)),
    **dict.fromkeys(("ConstantOfShape", "Loop"), (0,)),
    "Range": (1,),
    "Resize": (3,),
    "Slice": (2,),
    "NonMaxSuppression": (2,),
}
_OFFSETS = {"Range": (0,), "Slice": (1,), "Pad": (1,), "CumSum": (1,), "Trilu": (1,)}


def _listed(nodes: list[Node], *attributes: str) -> list[object]:
    return [each for node in nodes for name in attributes for each in node.attribute(name, ())]


def words(uses: Uses) -> tuple[str, ...]:
    known = _listed(uses.downstream, "pool_strings", "cats_strings", "keys_strings")
    return tuple(dict.fromkeys(decode(word) for word in known if isinstance(word, str | bytes)))


def is_split(uses: Uses) -> bool:
    return any(node.op_type in ("Tokenizer", "StringSplit") for node in uses.downstream)


def categories(uses: Uses) -> tuple[object, ...]:
    nodes = [node for node, _ in uses.direct]
    return tuple(dict.fromkeys(_listed(nodes, "cats_int64s", "keys_int64s", "pool_int64s", "keys_floats")))


def ranges(uses: Uses) -> tuple[Range, ...]:
    """Empty where numbers around 0 will do."""
    if uses.is_operand({"Resize": (2,), "Upsample": (1,)}):
        return ((1, 1),)
    if uses.must_be_positive:
        return (_POSITIVE,)
    if uses.is_operand(dict.fromkeys(("Asin", "Acos", "Atanh"), (0,))):
        return (_UNIT,)
    if _BYTE in uses.numbers("Div") or any(
        math.isclose(each * _BYTE, 1, rel_tol=1e-3) for each in uses.numbers("Mul")
    ):
        return ((0, _BYTE),)
    readers = (node for node in uses.value.consumers if node.domain == "ai.onnx.ml")
    columns = uses.info.shape[-1] if uses.info.shape else None
    return (
        next(filter(None, (_columns(node, columns) for node in readers)), ())
        if isinstance(columns, int)
        else ()
    )


def _columns(node: Node, count: int) -> tuple[Range, ...]:
    """Around what a forest tests each feature against, or what a scaler was fitted to."""
    marks: dict[int, list[float]] = {}
    splits = zip(
        *(node.attribute(f"nodes_{name}", ()) for name in ("featureids", "values", "modes")), strict=False
    )
    for column, threshold, mode in splits:
        if decode(mode) != "LEAF" and math.isfinite(threshold):
            marks.setdefault(column, []).append(threshold)
    for column, (mean, scale) in enumerate(
        zip(node.attribute("offset", ()), node.attribute("scale", ()), strict=False)
    ):
        marks[column] = [mean - 1 / (scale or 1), mean + 1 / (scale or 1)]
    return tuple(_around(marks.get(column, [0])) for column in range(count)) if marks else ()


def _around(marks: list[float]) -> Range:
    margin = (max(marks) - min(marks)) / 4 or abs(marks[0]) or 1
    return min(marks) - margin, max(marks) + margin


def sizes(analysis: Analysis, uses: Uses) -> Shape:
    """Elements for an input that holds sizes, counts or offsets. Empty for any other."""
    count = (uses.info.shape or (1,))[-1]
    if uses.info.dtype not in INTEGERS or not isinstance(count, int) or count > HIGHEST_RANK:
        return ()
    for node, at in uses.direct:
        if (
            node.op_type in ("Reshape", "Expand", "Resize")
            and at in _COUNTS[node.op_type]
            and uses.value is node.inputs[at]
        ):
            shape = analysis.info(node.inputs[0]).shape
            if shape is not None and len(shape) <= count and UNKNOWN not in shape:
                return (1,) * (count - len(shape)) + shape
            return (-1,) + (1,) * (count - 1) if node.op_type == "Reshape" else (1,) * count
    if uses.is_operand(_OFFSETS):
        return (0,) * count
    if uses.is_operand(_COUNTS):
        return (2,) * count
    return (_IMAGE_SIDE,) * count if re.search(r"(?:size|shape)s?$", uses.value.name, re.IGNORECASE) else ()
