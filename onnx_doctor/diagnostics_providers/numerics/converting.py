"""What would go wrong if a float32 model were converted to float16, and which nodes to leave out."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import bounds
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, KEEPING_ALL, UNCHANGING, Kinds, Trait, is_among
from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.analysis.ranges.patterns import LAYERS, SUMS, operator_of
from onnx_doctor.analysis.structure.data_flow import ARITHMETIC, followers, origins, source
from onnx_doctor.diagnostics_providers.numerics.float16 import measured, overflows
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
_HEADROOM = 4
"""Other inputs than those of a run take a value this many times as far."""
_CONVERTER = (
    "With model = onnxruntime.transformers.onnx_model.OnnxModel(onnx.load(path)), call "
    "model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True, {}) "
    "and model.save_model_to_file(new_path)."
)


def _unsafe_constants(op: Op, context: Context) -> Iterator[tuple[Value | None, str]]:
    op_type = op.node.op_type
    for position in range(len(op.inputs)):
        is_single = op.input(position).dtype == TensorProto.FLOAT
        if not (is_single and (constant := context.ranges.constants.operand(op, position))):
            continue
        if abs(constant.extent.extreme) >= HALF.overflows_above and op_type not in _BOUNDING:
            yield op.node.inputs[position], f"{quote(constant.name)} is beyond {HALF.largest:,}"
        if HALF.erases(constant.extent.extreme):
            yield op.node.inputs[position], f"{quote(constant.name)} is too small to tell from 0"


def _largest(values: Iterable[Value | None], context: Context) -> float:
    """Of the float32 values that a run takes near the end of float16, or past it. Else 0."""
    singles = (each for each in values if context.analysis.info(each).dtype == TensorProto.FLOAT)
    sizes = (measured(each, context) or 0 for each in singles)
    return max((size for size in sizes if HALF.largest / _HEADROOM < size < math.inf), default=0)


def _measured_large(context: Context) -> list[Node]:
    """The nodes that give or read such a value."""
    nodes = context.model.graph.nodes if context.options.run else ()
    return [node for node in nodes if _largest((*node.inputs, *node.outputs), context)]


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
                if hazard := next(_unsafe_constants(op, context), None):
                    _, found[node] = hazard
    return found


def _measured_hazards(context: Context) -> dict[Node, str]:
    """Where values first grow large, and where they grow largest."""
    sizes = {node: _largest(node.outputs, context) for node in context.shared(_measured_large)}
    found = [node for node, size in sizes.items() if size and not _largest(node.inputs, context)]
    found += [max(sizes, key=sizes.__getitem__)] if any(sizes.values()) else []
    return {
        node: f"it reaches {sizes[node]:,.0f} in a run, and float16 ends at {HALF.largest:,}"
        for node in found
    }


def _all_hazards(context: Context) -> Iterable[tuple[Node, str]]:
    return (context.shared(_find_hazards) | _measured_hazards(context)).items()


@check("unsafe-in-float16", on=_all_hazards)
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


def _holders(hazard: Node, context: Context) -> Iterator[Node]:
    """The nodes that hold its unsafe constants, or hand them on. A converter would clamp them there."""
    for op in context.analysis.ops(hazard):
        for operand, _ in _unsafe_constants(op, context):
            for value in origins(operand, lambda node: is_among(node, _HARMLESS)):
                if value.producer and context.analysis.info(value).dtype == TensorProto.FLOAT:
                    yield value.producer


def _is_worth_listing(node: Node, context: Context) -> bool:
    """The converter drops an idle Cast between kept nodes. Around a listed one, it leaves a round trip."""
    dtypes = {context.analysis.info(value).dtype for value in (*node.inputs, *node.outputs)}
    return not (is_among(node, _ONLY_COMPARING) or (node.is_op("Cast") and dtypes == {TensorProto.FLOAT}))


@check("float16-block-list", on=whole_model)
def float16_block_list(model: Model, context: Context) -> Iterator[Finding]:
    kept = set(context.shared(_measured_large))
    for hazard in context.shared(_find_hazards):
        kept.update(_stretch(hazard, context), _holders(hazard, context))
    ordered = [node for node in model.nodes if node in kept and _is_worth_listing(node, context)]
    if not ordered:
        return
    lists = {
        "node_block_list": list(dict.fromkeys(node.name for node in ordered if node.name)),
        "op_block_list": sorted({node.op_type for node in ordered if not node.name}),
    }
    arguments = ", ".join(f"{keyword}={names!r}" for keyword, names in lists.items() if names)
    message = f"To convert the model to float16, keep {counted(len(ordered), 'node')} in float32."
    if context.options.run and context.examination.peaks:
        given = "the given inputs" if context.options.run.inputs else "generated inputs"
        message += f" That includes all whose values pass {HALF.largest / _HEADROOM:,.0f} on {given}."
    else:
        message += (
            " The file does not show how large activations grow, so more may overflow: --run measures that."
        )
    details = tuple((keyword, tuple(names)) for keyword, names in lists.items())
    yield Finding(model, message, _CONVERTER.format(arguments), details=details)
