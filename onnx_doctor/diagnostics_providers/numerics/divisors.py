"""Divisions by zero, and guards against them that guard nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.diagnostics_providers.numerics.casts import constant_casts, is_erased
from onnx_doctor.lint.checks import check, needing, nodes, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.rule import Severity
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Node, Value
from onnx_doctor.text.wording import quote

_FAILS_AT_ZERO = {"Div": 1, "Reciprocal": 0, "Log": 0, "Sqrt": 0}
"""The operand that must not be zero."""


def _erased_values(context: Context) -> set[Value | None]:
    return {cast.op.node.outputs[0] for cast in constant_casts(context) if is_erased(cast)}


def _always_runs(op: Op, context: Context) -> bool:
    frames = context.analysis.unconditional.intersection(context.analysis.frames[op.node.graph])
    return any(frame.operands(op.node) == op.inputs for frame in frames)


@needing("Div", "Mod", "Reciprocal")
def _divisions(context: Context) -> Iterator[Op]:
    for op_types, position in ((("Div", "Mod"), 1), (("Reciprocal",), 0)):
        yield from context.ranges.constants.readers(
            nodes(*op_types)(context), position, lambda elements: 0 in elements
        )


@check("division-by-zero", on=_divisions)
def division_by_zero(op: Op, context: Context) -> Iterator[Finding]:
    node, position = op.node, _FAILS_AT_ZERO.get(op.node.op_type, 1)
    divisor = context.ranges.constants.operand(op, position)
    if not divisor or not divisor.extent.zeros or op.output().size == 0:
        return
    zeros, size = divisor.extent.zeros, divisor.extent.size
    which = "is zero" if zeros == size else f"is zero in {zeros:,} of its {size:,} elements"
    message = f"{node.label} divides by {quote(divisor.name)}, which {which}."
    if op.input(1).dtype in INTEGERS:
        severity: Severity = (
            "error" if _always_runs(op, context) and not _is_default(divisor.origin) else "warning"
        )
        yield Finding(node, f"{message} Integer division by zero fails.", severity=severity)
    elif node.inputs[position] not in context.shared(_erased_values) and not _spells_infinity(op):
        yield Finding(node, f"{message} The result is infinite or NaN.")


def _is_default(value: Value) -> bool:
    """Whether the caller may pass something else."""
    return value.is_overridable and value.graph.is_main


def _spells_infinity(op: Op) -> bool:
    """1/0, -1/0 and 0/0 are how some exporters write infinity and NaN."""
    return op.scalar(0) in (-1, 0, 1) and op.input(len(op.inputs) - 1).size == 1


@check("negative-variance", on=ops("BatchNormalization"))
def negative_variance(op: Op, context: Context) -> Iterator[Finding]:
    variance = context.ranges.constants.operand(op, 4) if len(op.node.outputs) == 1 else None
    epsilon = op.attribute("epsilon", 0.0)
    if not variance or epsilon < 0:
        return
    if variance.extent.low + epsilon < 0 or (variance.extent.zeros and not epsilon):
        message = (
            f"has a {'negative' if variance.extent.low < 0 else 'zero'} variance in {quote(variance.name)} "
            f"and an epsilon of {epsilon:g}, and divides by the root of their sum."
        )
        yield Finding(op.node, f"{op.node.label} {message}")


@needing(*_FAILS_AT_ZERO)
def _in_need_of_guards(context: Context) -> Iterable[Node]:
    has_half = any(tensor.dtype == TensorProto.FLOAT16 for tensor in context.model.tensors)
    return nodes(*_FAILS_AT_ZERO)(context) if has_half else ()


@check("vanished-epsilon", on=_in_need_of_guards)
def zero_guard(node: Node, context: Context) -> Iterator[Finding]:
    for op in context.analysis.ops(node):
        values = context.ranges.operand(op, _FAILS_AT_ZERO[node.op_type])
        if not (values.guard and values.guard.through and values.guard.number == 0 and values.low <= 0):
            continue
        guard, name = values.guard.through, quote(values.guard.constant.name)
        if node.op_type != "Sqrt" or guard.op_type == "Add":  # a bound of 0 before a root is meant as such
            yield Finding(guard, f"{guard.label} guards {node.label} with {name}, which is 0 in float16.")


@check("vanished-epsilon", on=ops("LayerNormalization", "RMSNormalization", "GroupNormalization"))
def epsilon_below_stash_type(op: Op) -> Iterator[Finding]:
    epsilon = op.attribute("epsilon", 0)
    if op.attribute("stash_type") == TensorProto.FLOAT16 and HALF.erases(epsilon):
        message = f"{op.node.label} computes in float16 (stash_type), where its epsilon {epsilon:.3g} is 0."
        yield Finding(op.node, message, "Set stash_type to float32, which is the default.")
