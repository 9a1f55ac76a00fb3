"""What would go wrong if a float32 model were converted to float16, and which nodes to leave out."""

from __future__ import annotations

import math
from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import bounds
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, KEEPING_ALL, UNCHANGING, Kinds, Trait, is_among
from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.analysis.ranges.patterns import LAYERS, SUMS, operator_of
from onnx_doctor.analysis.structure.data_flow import ARITHMETIC, followers, source
from onnx_doctor.diagnostics_providers.numerics.float16 import overflows
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.text.wording import counted, quote

_ONLY_COMPARING: Kinds = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", Trait.READS_SHAPE}
_HARMLESS = _ONLY_COMPARING | KEEPING_ALL | CASTS
_BOUNDING = frozenset({"Clip", "Max", "Min"})
_SHRINKING = LAYERS | {"Log", "LogSoftmax"}
"""What comes out of these is of an ordinary size again."""
_KEEPING_SIZE = UNCHANGING | SUMS | _BOUNDING | {"Add", "Sub"}
_COUNTING = CASTS | {"Range"}
_MAKING_ANGLES = UNCHANGING | ARITHMETIC | {"Concat", "Einsum", "MatMul"}
_LARGEST_WHOLE = 2**HALF.digits


def _constant_hazard(op: Op, context: Context) -> str | None:
    op_type = op.node.op_type
    for position in range(len(op.inputs)):
        is_single = op.input(position).dtype == TensorProto.FLOAT
        if not (is_single and (constant := context.ranges.constants.operand(op, position))):
            continue
        if abs(constant.extent.extreme) >= HALF.overflows_above and op_type not in _BOUNDING:
            return f"{quote(constant.name)} is beyond {HALF.largest:,}"
        if HALF.erases(constant.extent.extreme):
            return f"{quote(constant.name)} is too small to tell from 0"
    return None


def _counts_far(node: Node, context: Context) -> bool:
    """Whether it makes the positions for a sine, and these may pass the last whole number of float16."""
    for op in context.analysis.ops(node) if is_among(node, _COUNTING) else ():
        is_whole = node.op_type == "Range" or op.input(0).dtype in (TensorProto.INT32, TensorProto.INT64)
        if not is_whole or op.output().dtype != TensorProto.FLOAT or op.output().data is not None:
            continue
        is_range = node.op_type == "Range" or operator_of(source(node.inputs[0])) == "Range"
        if not (is_range and bounds(op.output().size)[1] <= _LARGEST_WHOLE):
            return any(operator_of(reader) in ("Cos", "Sin") for reader in followers(node, _MAKING_ANGLES))
    return False


def _find_hazards(context: Context) -> dict[Node, str]:
    found = {node: f"it {how}" for node, how in overflows(TensorProto.FLOAT, context)}
    for node in context.model.nodes:
        if _counts_far(node, context):
            found[node] = f"it gives positions for a sine, and those above {_LARGEST_WHOLE:,} are rounded"
        elif node not in found and not is_among(node, _HARMLESS):
            for op in context.analysis.ops(node):
                if hazard := _constant_hazard(op, context):
                    found[node] = hazard
    return found


@check("unsafe-in-float16", on=lambda context: context.shared(_find_hazards).items())
def unsafe_in_float16(hazard: tuple[Node, str]) -> Iterator[Finding]:
    node, why = hazard
    yield Finding(node, f"{node.label} is not safe in float16: {why}.")


def _still_needs_float32(node: Node, value: Value, came_as: Value, context: Context) -> bool:
    """Whether what made the operand `came_as` unsafe lasts into the result."""
    values, op_type = context.ranges.of(value), operator_of(node)
    if op_type in _SHRINKING or op_type.endswith("Normalization"):
        return False
    if values.mask or (values.guard and values.guard.number < HALF.smallest * 2**HALF.digits):
        return True
    if op_type == "Sqrt":
        return values.guard is not None
    if op_type in ("Div", "Reciprocal") and came_as is node.inputs[-1]:
        is_inverse = op_type == "Reciprocal" or source(node.inputs[0]) is None
        return is_inverse and HALF.largest < values.magnitude < math.inf
    return values.magnitude > HALF.largest and (
        is_among(node, _KEEPING_SIZE) or context.ranges.of(came_as).low >= 0
    )


def _stretch(hazard: Node, context: Context) -> set[Node]:
    """The hazard, and the nodes after it up to where its values fit float16 again."""
    if _counts_far(hazard, context):
        return {hazard, *followers(hazard, _MAKING_ANGLES)}
    found = {hazard}
    waiting = [] if operator_of(hazard) in LAYERS else [value for value in hazard.outputs if value]
    while waiting:
        operand = waiting.pop()
        for node in set(operand.consumers) - found:
            found.add(node)
            waiting += [
                each for each in node.outputs if each and _still_needs_float32(node, each, operand, context)
            ]
    return found


@check("float16-block-list", on=whole_model)
def float16_block_list(model: Model, context: Context) -> Iterator[Finding]:
    kept = {node for hazard in context.shared(_find_hazards) for node in _stretch(hazard, context)}
    ordered = [node for node in model.nodes if node in kept and not is_among(node, _ONLY_COMPARING)]
    if not ordered:
        return
    lists = {
        "node_block_list": list(dict.fromkeys(node.name for node in ordered if node.name)),
        "op_block_list": sorted({node.op_type for node in ordered if not node.name}),
    }
    arguments = ", ".join(f"{keyword}={names!r}" for keyword, names in lists.items() if names)
    message = f"To convert the model to float16, keep {counted(len(ordered), 'node')} in float32."
    yield Finding(model, message, f"Pass the converter {arguments}")
