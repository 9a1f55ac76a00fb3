"""ONNX Runtime's operators for decoders that keep several residual streams side by side."""

from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import at_least
from onnx_doctor.analysis.operators.formulas import RMS_NORM, Work, per_element
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT, float_type
from onnx_doctor.analysis.operators.requirements import any_shape_of, quotient
from onnx_doctor.analysis.operators.standard.quantization import fits
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text, tensor
from onnx_doctor.text.wording import listing


class Streams(NamedTuple):
    tokens: Shape
    branches: Dim
    width: Dim


def _streams(op: Op) -> Streams | None:
    """The streams have an axis of their own, unless `num_branches` says that the last axis holds them all."""
    count = op.attribute("num_branches", 0)
    shape = op.at_least(0, 1 if count else 2)
    if shape is None or count < 0:
        return None
    if count:
        return Streams(
            shape[:-1], count, quotient(op, shape[-1], count, f"features of {op.label(0)}", "branches")
        )
    return Streams(shape[:-2], *shape[-2:])


def _one_shape_of(op: Op, position: int, *forms: Shape) -> None:
    wanted = listing(map(shape_text, dict.fromkeys(forms)), "or")
    message = f"needs the shape {wanted} for {op.label(position)}."
    if not any(fits(op.shape(position), form) for form in forms):
        op.fail(FaultKind.DIMENSION_MISMATCH, message)
    any_shape_of(op, position, forms, message)


def _check_gates(op: Op, position: int, streams: Streams) -> None:
    tokens, branches, width = streams
    forms = [(branches,), (branches, 1), (branches, width)]
    forms += [(branches * width,)] * bool(op.attribute("num_branches", 0))
    _one_shape_of(op, position, (), *((*tokens, *form) for form in forms))


allow(
    "BranchwiseRMSNorm",
    "HyperConnectionPreMix",
    "HyperConnectionPostMix",
    domain=MICROSOFT,
    num_branches=at_least(0),
)


@operator("BranchwiseRMSNorm", domain=MICROSOFT)
def branchwise_rms_norm(op: Op) -> Outputs:
    dtype, _ = float_type(op, 0), float_type(op, 1)
    if streams := _streams(op):
        _, branches, width = streams
        _one_shape_of(op, 1, (branches * width,), (branches, width), (width,))
    return tensor(op.shape(0), dtype)


cost("BranchwiseRMSNorm", domain=MICROSOFT)(per_element(RMS_NORM))


@operator("HyperConnectionPreMix", domain=MICROSOFT)
def pre_mix(op: Op) -> Outputs:
    dtype, _ = float_type(op, 0), float_type(op, 1)
    if streams := _streams(op):
        _check_gates(op, 1, streams)
    return tensor(streams and (*streams.tokens, streams.width), dtype)


cost("HyperConnectionPreMix", domain=MICROSOFT)(per_element(2))


@operator("HyperConnectionPostMix", domain=MICROSOFT)
def post_mix(op: Op) -> Outputs:
    dtype, _ = float_type(op, 0, 1), float_type(op, 2, 3)
    if streams := _streams(op):
        op.expect(1, (*streams.tokens, streams.width))
        _check_gates(op, 2, streams)
        op.expect(3, (*streams.tokens, streams.branches, streams.branches))
    return tensor(op.shape(0), dtype)


@cost("HyperConnectionPostMix", domain=MICROSOFT)
def post_mix_cost(op: Op) -> Work:
    size = op.input(0).size
    return Work(size * op.dim(3, -1) if op.has(3) else 0, 2 * size)
