"""Scales that are valid, but do not suit the values that they are for."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import cast

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import MOVING
from onnx_doctor.analysis.quantized_weights import BIASES
from onnx_doctor.analysis.ranges.interval import Mark, lowest_mask
from onnx_doctor.analysis.ranges.patterns import LAYERS, operator_of
from onnx_doctor.analysis.ranges.selecting import REQUANTIZING
from onnx_doctor.analysis.structure.data_flow import ARITHMETIC, followers, source
from onnx_doctor.lint.checks import check, needing, nodes, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.repeats import check_habit
from onnx_doctor.model.dtypes import integer_range
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.text.wording import counted, quote

_DOMAINS = ("", "com.microsoft")
_ACTIVATION_TYPES = (TensorProto.INT8, TensorProto.UINT8, TensorProto.INT16, TensorProto.UINT16)
"""Narrower ones are coarse on purpose, and float8 needs no scale."""
_COARSE_STEP = 1 / 8
_FEWEST_STEPS = 4
_MASKING_GAP = 10
"""A score that is this far below the others has no weight after a Softmax."""
_WHOLE_NUMBERS = frozenset(
    {"Cast", "CastLike", "Ceil", "Floor", "Hardmax", "OneHot", "Round", "Sign", "Where"}
)
_PLACEHOLDERS = (1.0, 2.0**-23)
"""What ONNX Runtime and PyTorch write for a tensor that was 0 throughout, or was never observed."""
_FUSED_LAYERS = {"QLinearConv": 6, "QLinearMatMul": 6, "QGemm": 7}
"""The position of the output's scale."""
_QUANTIZING = ("QuantizeLinear", *_FUSED_LAYERS)
_BIASES = {"DequantizeLinear": 0, **BIASES}
_INT32_LIMIT = integer_range(TensorProto.INT32)[-1] - 127
"""The last float32 that fits, since some quantizers clip before they convert."""


def _quantized(context: Context, *op_types: str) -> Iterator[Node]:
    return (node for domain in _DOMAINS for node in nodes(*op_types, domain=domain)(context))


def _step(node: Node, position: int, context: Context) -> float | None:
    """The scale, if there is one for the whole tensor."""
    data = context.analysis.info(node.inputs[position]).data if position < len(node.inputs) else None
    return (
        data[0] if data and len(data) == 1 and isinstance(data[0], float) and 0 < data[0] < math.inf else None
    )


def _find_activation_steps(context: Context) -> dict[Node, float]:
    steps = {}
    for node in _quantized(context, *_QUANTIZING):
        step = _step(node, _FUSED_LAYERS.get(node.op_type, 1), context)
        if step and node.outputs and context.analysis.info(node.outputs[0]).dtype in _ACTIVATION_TYPES:
            steps[node] = step
    return steps


def _parts(value: Value | None, context: Context) -> Iterator[tuple[Value | None, str]]:
    """The tensors that went into it unscaled, each with how it came to share a scale."""
    waiting, seen = [(value, "")], {value}
    while waiting:
        part, how = waiting.pop()
        node = source(part, MOVING)
        if node and node.is_op("Concat"):
            inner, how = node.inputs, f", which {node.label} joins with larger values,"
        elif node and node.is_op("Add") and context.ranges.of(part).mask:
            inner, how = node.inputs, f", to which {node.label} adds a mask,"
        elif node and node.is_op("Where") and context.ranges.of(part).mask:
            inner, how = node.inputs[1:], f", into which {node.label} fills a mask,"
        else:
            yield part, how
            continue
        waiting += [(each, how) for each in reversed(inner) if each not in seen]
        seen.update(inner)


def _collapses(part: Value | None, step: float, context: Context) -> bool:
    values = context.ranges.of(part)
    if not 0 < values.high - values.low <= _FEWEST_STEPS * step or values.mask:
        return False
    earlier = source(part, MOVING)
    if (
        earlier
        and earlier.op_type in REQUANTIZING
        and (_step(earlier, 1, context) or 0) * _FEWEST_STEPS > step
    ):
        return False  # it was as coarse before
    origin = source(part, MOVING | REQUANTIZING | ARITHMETIC)
    return origin is not None and operator_of(origin) not in _WHOLE_NUMBERS


@check_habit("collapsed-range", needs=_QUANTIZING)
def collapsed_ranges(context: Context) -> list[Finding]:
    return _with_exclusions(_collapsed_ranges(context))


def _collapsed_ranges(context: Context) -> Iterator[Finding]:
    uncalibrated = set(context.shared(_find_uncalibrated))
    for node, step in context.shared(_find_activation_steps).items():
        if step < _COARSE_STEP or node in uncalibrated or node.op_type in _FUSED_LAYERS:
            continue
        for part, how in _parts(node.inputs[0], context):
            if part and _collapses(part, step, context):
                values = context.ranges.of(part)
                yield _collapse(node, step, f"{quote(part.name)}{how}", values.high - values.low)
                break


@check_habit("collapsed-range", needs=["QLinearConcat"])
def collapsed_operands(context: Context) -> list[Finding]:
    return _with_exclusions(_collapsed_operands(context))


def _collapsed_operands(context: Context) -> Iterator[Finding]:
    """QLinearConcat takes its own scale and zero point, and then each operand with its two."""
    for node in nodes("QLinearConcat", domain="com.microsoft")(context):
        step = _step(node, 0, context) or 0
        for position in range(2, len(node.inputs), 3) if step >= _COARSE_STEP else ():
            span = (_step(node, position + 1, context) or math.inf) * 255
            if span <= _FEWEST_STEPS * step:
                yield _collapse(node, step, quote(node.input_names[position]), span)


def _with_exclusions(search: Iterator[Finding]) -> list[Finding]:
    """Only one of them is reported, so each names the nodes to exclude for them all."""
    findings = sorted(search, key=lambda finding: finding.subject.position)
    names = dict.fromkeys(name for each in findings for name in _to_exclude(cast(Node, each.subject)))
    if not all(names):
        return findings
    # Unlike `quote`, this cuts no name, and gives Python that can be pasted.
    suggestion = f"Quantize again with nodes_to_exclude={list(names)!r}."
    return [finding._replace(suggestion=suggestion) for finding in findings]


def _to_exclude(quantize: Node) -> list[str]:
    """A tensor stays in floating point only if the nodes on both sides of it do, and all that move it."""
    is_fused = quantize.op_type == "QLinearConcat"
    maker = quantize if is_fused else source(quantize.inputs[0], MOVING | REQUANTIZING)
    assert maker  # neither rule reports an input or a literal
    after = followers(maker, MOVING | REQUANTIZING)
    kept = [maker, *(each for each in after if each.op_type not in REQUANTIZING)]
    # The quantizer adds this to the name of a node that it replaces.
    return [node.name.removesuffix("_quant") if is_fused else node.name for node in kept]


def _collapse(node: Node, step: float, part: str, span: float) -> Finding:
    steps = counted(max(round(span / step), 1), "step")
    return Finding(node, f"{node.label} has a step of {step:.3g}, so all of {part} falls within {steps}.")


@needing(*_BIASES)
def _biases(context: Context) -> Iterator[tuple[Op, int]]:
    for op_type, position in _BIASES.items():
        for node in _quantized(context, op_type):
            stored = node.inputs[position] if position < len(node.inputs) else None
            if stored and stored.constant and stored.constant.dtype == TensorProto.INT32:
                yield from ((op, position) for op in context.analysis.ops(node))


@check("saturated-bias", on=_biases)
def saturated_bias(subject: tuple[Op, int], context: Context) -> Iterator[Finding]:
    op, position = subject
    bias = context.ranges.constants.operand(op, position)
    if bias and abs(bias.extent.extreme) >= _INT32_LIMIT:
        message = f"reads the bias {quote(bias.name)}, which was cut off at the limit of int32."
        yield Finding(op.node, f"{op.node.label} {message}")


def _follows_a_layer(node: Node) -> bool:
    activations = {"Add", "BatchNormalization", "Gelu", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh"}
    return (
        node.op_type in _FUSED_LAYERS or operator_of(source(node.inputs[0], MOVING | activations)) in LAYERS
    )


def _find_uncalibrated(context: Context) -> list[Node]:
    steps = context.shared(_find_activation_steps)
    suspects = [node for node, step in steps.items() if step in _PLACEHOLDERS]
    layers = sum(map(_follows_a_layer, suspects))
    # One layer may well end in pixels, with a step of 1.
    if layers < (1 if len(suspects) == len(steps) > 1 else 2):
        return []
    others = {_step(node, 1, context) for node in _quantized(context, "DequantizeLinear")} | {*steps.values()}
    fractions = {math.frexp(step)[0] for step in others if step and step not in _PLACEHOLDERS}
    is_fixed_point = fractions == {0.5}  # where every scale is a power of two, 1 is one like any other
    return [] if is_fixed_point else suspects


@check("uncalibrated-scale", on=whole_model, needs=_QUANTIZING)
def uncalibrated_scale(_: Model, context: Context) -> Iterator[Finding]:
    if suspects := context.shared(_find_uncalibrated):
        steps, node = context.shared(_find_activation_steps), min(suspects, key=lambda each: each.position)
        share = f"{len(suspects):,} of {counted(len(steps), 'quantized activation')}"
        message = (
            f"has the scale {steps[node]:.3g}, which stands for a tensor that calibration saw no values in"
        )
        yield Finding(node, f"{node.label} {message}. That is so for {share}.")


def _mask_before(quantize: Node, context: Context) -> Mark | None:
    """The mask that goes into its operand, even if that has been quantized on its own."""
    masking = source(quantize.inputs[0], MOVING | REQUANTIZING)
    if not masking or operator_of(masking) not in ("Add", "Where"):
        return None
    origins = filter(None, (source(each, MOVING | REQUANTIZING) for each in masking.inputs))
    return lowest_mask(context.ranges.of(node.outputs[0]) for node in (masking, *origins) if node.outputs)


@check_habit("clipped-mask", needs=_QUANTIZING)
def clipped_masks(context: Context) -> list[Finding]:
    return _with_exclusions(_clipped_masks(context))


def _clipped_masks(context: Context) -> Iterator[Finding]:
    steps = context.shared(_find_activation_steps)
    for softmax in nodes("Softmax")(context) if steps else ():
        quantize = source(softmax.inputs[0], MOVING | {"DequantizeLinear"}) if softmax.inputs else None
        if not quantize or quantize not in steps or quantize.op_type in _FUSED_LAYERS:
            continue
        span = steps[quantize] * len(integer_range(context.analysis.info(quantize.outputs[0]).dtype))
        if span < _MASKING_GAP and (mask := _mask_before(quantize, context)) and mask.number < 0:
            message = (
                f"holds a span of only {span:.2g}, and so cuts off the mask {quote(mask.constant.name)}: "
                f"{softmax.label} gives weight to masked positions."
            )
            yield Finding(quantize, f"{quantize.label} {message}")
