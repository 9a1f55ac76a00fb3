"""Operations that give NaN or infinity on unusual data: 0/0, and functions outside their domains."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import UNCHANGING
from onnx_doctor.analysis.ranges.interval import Range
from onnx_doctor.analysis.ranges.patterns import LAYERS, exponent_of, operator_of
from onnx_doctor.analysis.structure.data_flow import ARITHMETIC, followers, source
from onnx_doctor.lint.checks import check, nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.repeats import check_habit
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Node, Value

_AFFINE = UNCHANGING | ARITHMETIC
_KEEPING_ZERO = UNCHANGING | {"Abs", "Div", "Mul", "Neg", "Pow", "Sqrt"}
_TOTALS = {
    **dict.fromkeys(("ReduceL1", "ReduceL2", "ReduceSumSquare"), "a norm"),
    "ReduceSum": "a sum",
    "ReduceMean": "a mean",
    "ReduceMax": "a maximum",
}
_DIVIDING = ("Div", "Reciprocal", "Pow")
_REPAIRING = frozenset({"IsInf", "IsNaN", "Where"})


def _is_repaired(node: Node) -> bool:
    """Whether a node soon after it may replace what went wrong."""
    return any(operator_of(reader) in _REPAIRING for reader in followers(node, _AFFINE))


def _first_op(node: Node, context: Context) -> Op | None:
    """None unless it computes floating-point numbers."""
    return next((op for op in context.analysis.ops(node) if op.output().dtype in FLOATS), None)


def _divisor(node: Node) -> Value | None:
    if node.op_type == "Pow":
        return node.inputs[0] if (exponent_of(node) or 0) < 0 else None
    return node.inputs[-1] if node.inputs else None


def _kind_of_total(node: Node | None) -> str | None:
    """What to call its result, if that is 0 for a blank or constant input."""
    op_type = operator_of(node)
    if node and op_type in ("Add", "Sub"):
        parts = [operator_of(source(operand)) for operand in node.inputs]
        if parts == ["ReduceMax", "ReduceMin"]:
            return "a spread"
        is_hypotenuse = op_type == "Add" and all(exponent_of(source(each)) == 2 for each in node.inputs)
        return "a norm" if is_hypotenuse else None
    return _TOTALS.get(op_type)


@check_habit("unguarded-division", needs=_DIVIDING)
def unguarded_divisions(context: Context) -> Iterator[Finding]:
    for node in nodes(*_DIVIDING)(context):
        total = source(divisor := _divisor(node), _KEEPING_ZERO)
        if not (total and (kind := _kind_of_total(total)) and _first_op(node, context)):
            continue
        if context.ranges.of(divisor).may_be_zero and _may_vanish(total, context) and not _is_repaired(node):
            yield Finding(
                node, f"{node.label} divides by {kind} from {total.label}, with nothing to keep it from 0."
            )


def _may_vanish(total: Node, context: Context) -> bool:
    """Constants do not, nor do sizes. Of the other integers, only a count of flags is known to."""
    operand = context.analysis.info(total.inputs[0] if total.inputs else None)
    if operand.data is not None or (total.inputs and total.inputs[0] and total.inputs[0].constant):
        return False
    return operand.dtype in FLOATS or total.op_type == "ReduceSum"


@check("atan-of-quotient", on=nodes("Atan"))
def atan_of_quotient(node: Node, context: Context) -> Iterator[Finding]:
    quotient = source(node.inputs[0]) if node.inputs else None
    if not (quotient and quotient.is_op("Div") and (op := _first_op(quotient, context))):
        return
    y, x = (context.ranges.operand(op, position) for position in (0, 1))
    is_guarded = x.guard or operator_of(source(quotient.inputs[1])) == "Where"
    if y.may_be_zero and x.may_be_zero and not is_guarded and not _looks_for_nan(quotient):
        message = f"takes the angle of {op.name(0)} over {op.name(1)}, which is NaN where both are 0."
        yield Finding(node, f"{node.label} {message}")


def _looks_for_nan(quotient: Node) -> bool:
    """The Where nodes that pick the quadrant do not: they compare with Less and Greater."""
    for reader in followers(quotient, _AFFINE | {"Atan", "Where"}):
        condition = source(reader.inputs[0], UNCHANGING | {"And", "Not", "Or"}) if reader.inputs else None
        if reader.is_op("IsNaN") or (reader.is_op("Where") and operator_of(condition) == "Equal"):
            return True
    return False


_DOMAINS = {
    "Log": Range(0, inf),
    "Sqrt": Range(0, inf),
    "Acos": Range(-1, 1),
    "Asin": Range(-1, 1),
    "Atanh": Range(-1, 1),
    "Acosh": Range(1, inf),
}
_SIGNED = frozenset(
    {"Cos", "Elu", "Erf", "Gelu", "HardSwish", "LeakyRelu", "LogSoftmax", "Selu", "Sin", "Softsign", "Tanh"}
    | {f"{kind}Normalization" for kind in ("Group", "Instance", "Layer")}
)
_FLOORED = frozenset({"Abs", "Clip", "HardSigmoid", "Max", "Mul", "Pow", "Relu", "Sigmoid", "Softmax"})
_COSINES = LAYERS | {"Div", "ReduceSum"}
_MARGIN = 1e-3
"""Wider than the room that ranges leave for rounding."""


def _fills_its_range(origin: Node, context: Context) -> bool:
    """Whether data gets near the bounds of its result, which otherwise only say what is not known."""
    op_type = operator_of(origin)
    if op_type not in _SIGNED | _FLOORED | LAYERS or not (op := _first_op(origin, context)):
        return False
    if op_type in LAYERS:
        weight = context.ranges.constants.operand(op, 1)
        return weight is not None and weight.extent.low < 0 < weight.extent.high
    return op_type in _SIGNED or context.ranges.result(op).low > -inf


def _cancels(origin: Node, context: Context) -> bool:
    """As the mean of squares less the square of the mean does, or a distance that is multiplied out."""
    if operator_of(origin) not in ("Add", "Sub") or not all(map(source, origin.inputs)):
        return False
    return any(context.ranges.of(operand).low >= 0 for operand in origin.inputs)


def _departure(node: Node, origin: Node, context: Context) -> str | None:
    domain, operand = _DOMAINS[node.op_type], node.inputs[0]
    is_cosine = domain.high == 1 and operator_of(origin) in _COSINES
    is_difference = node.op_type == "Sqrt" and _cancels(origin, context)
    if not (is_cosine or is_difference or _fills_its_range(origin, context)):
        return None
    values = context.ranges.of(operand)
    if is_difference and values.guard:
        return None
    if values.low < domain.low - _MARGIN:
        return f"below {domain.low:g}, where the result is NaN"
    if values.high > domain.high + _MARGIN:
        return f"above {domain.high:g}, where the result is NaN"
    is_clamped = any(operator_of(reader) in ("Clip", "Exp", "Max") for reader in followers(node, _AFFINE))
    if node.op_type == "Log" and values.low <= 0 and not (values.guard or is_clamped):
        return "0, where the result is minus infinity"
    return None


@check("outside-domain", on=nodes(*_DOMAINS))
def outside_domain(node: Node, context: Context) -> Iterator[Finding]:
    origin = source(node.inputs[0], _AFFINE) if node.inputs else None
    if not (origin and (departure := _departure(node, origin, context))):
        return
    if (op := _first_op(node, context)) and not _is_repaired(node):
        values, domain = context.ranges.operand(op, 0), _DOMAINS[node.op_type]
        is_certain = values.high < domain.low or values.low > domain.high
        message = f"takes {op.name(0)} from {origin.label}, which {'is always' if is_certain else 'can be'}"
        yield Finding(
            node, f"{node.label} {message} {departure}.", severity="warning" if is_certain else None
        )
