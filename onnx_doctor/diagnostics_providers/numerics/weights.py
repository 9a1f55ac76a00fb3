"""NaN, infinity and subnormal numbers in stored tensors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from onnx import TensorProto

from onnx_doctor.analysis.operators.table import CASTS, KEEPING_ALL
from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.analysis.structure.data_flow import final_uses
from onnx_doctor.lint.checks import check, needing
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES, dtype_name
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import quote

if TYPE_CHECKING:
    from onnx_doctor.diagnostics_providers.numerics.scanning.census import Census

_LAYERS = frozenset(
    {"MatMul", "Gemm", "Einsum", "Conv", "ConvTranspose", "RNN", "GRU", "LSTM", "PRelu"}
    | {f"{kind}Normalization" for kind in ("Batch", "Instance", "Layer", "Group", "RMS")}
    | {"QuantizeLinear", "DequantizeLinear"}
)
_SCALING = _LAYERS | {"Mul", "Div"}
_ARITHMETIC = _SCALING | {"Add", "Sub", "Sum", "Pow"}
_SELECTING = frozenset(
    {"Where", "Min", "Max", "Clip", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}
)
_MASKED_SHARE = 0.25
_CLAMPS = {0x7BFF: 65504, 0x70E2: 10000}
"""By their float16 bits: the limits of ONNX Runtime's converter and of onnxconverter-common."""


def _take_censuses(context: Context) -> list[Census]:
    from onnx_doctor.diagnostics_providers.numerics.scanning.census import FORMATS, Census

    constants = (node.constant for node in context.model.nodes_by_op.get("Constant", ()))
    dense = (each for each in dict.fromkeys([*context.model.tensors, *constants]) if isinstance(each, Tensor))
    return [Census(each) for each in dense if each.dtype in FORMATS and _is_weight(each)]


@needing("weights")
def _censuses(context: Context) -> list[Census]:
    return context.shared(_take_censuses)


def _is_weight(tensor: Tensor) -> bool:
    """In fill values, lookup keys and tree thresholds, NaN and infinity have a meaning."""
    owner = tensor.owner
    if not isinstance(owner, Node):
        return True
    if owner.domain == "ai.onnx.ml":
        return "weights" in tensor.role or "base_values" in tensor.role
    return not owner.is_op("ConstantOfShape")


def _value(tensor: Tensor) -> Value | None:
    owner = tensor.owner
    if isinstance(owner, Node) and owner.is_op("Constant") and owner.outputs:
        return owner.outputs[0]
    return owner if isinstance(owner, Value) else None


def _readers(tensor: Tensor) -> set[str]:
    """The operators that compute with it."""
    return {node.op_type for node, _ in final_uses(_value(tensor), KEEPING_ALL | CASTS)}


def _finding(census: Census, count: int, what: str) -> Finding:
    tensor, value = census.tensor, _value(census.tensor)
    label = f"constant {quote(value.name)}" if value and value.producer else tensor.label
    share = f"in {count:,} of its {census.size:,} {dtype_name(tensor.dtype)} values"
    return Finding(tensor.owner, f"The {label} is {what}{'' if census.size == 1 else ' ' + share}.")


@check("nan-weights", on=_censuses)
def nan_weights(census: Census) -> Iterator[Finding]:
    if not census.nans:
        return
    readers = _readers(census.tensor)
    is_fill = (
        not readers & _ARITHMETIC if census.size == 1 else census.nans == census.size and readers == {"Where"}
    )
    if not is_fill:
        yield _finding(census, census.nans, "NaN")


@check("infinite-weights", on=_censuses)
def infinite_weights(census: Census) -> Iterator[Finding]:
    if census.infinities and not _is_mask_or_bound(census):
        yield _finding(census, census.infinities, "infinite")


def _is_mask_or_bound(census: Census) -> bool:
    readers = _readers(census.tensor)
    all_negative = census.negative_infinities == census.infinities
    if readers & _LAYERS:
        return False
    if census.size == 1:
        return not _multiplies_a_mask(census.tensor) and (all_negative or not readers & _SCALING)
    if readers and readers <= _SELECTING:
        return True
    if readers & _SCALING:
        return False
    # An overflow hits a few of many trained values. A mask has no other values, or covers much.
    is_pattern = census.infinities + census.zeros == census.size
    is_large = census.infinities >= _MASKED_SHARE * census.size and len(census.tensor.dims) > 1
    return is_pattern or (all_negative and is_large)


def _multiplies_a_mask(tensor: Tensor) -> bool:
    """As in `(1 - mask) * -inf`, which is NaN wherever the mask lets a position through."""
    value = _value(tensor)
    return any(
        factor
        and factor is not value
        and (factor.producer.op_type in ("Sub", "Cast") if factor.producer else factor.is_input)
        for node in (value.consumers if value else ())
        if node.is_op("Mul")
        for factor in node.inputs
    )


@check("clamped-weights", on=_censuses)
def clamped_weights(census: Census) -> Iterator[Finding]:
    if not (limit := _CLAMPS.get(census.peak)):
        return
    readers = _readers(census.tensor)
    if census.at_peak + census.zeros == census.size:  # a mask, a bound, or the base of a position encoding
        is_clamped = limit == HALF.largest and bool(readers & (_LAYERS | {"Div", "Pow"}))
    else:
        is_table = readers & {"Add", "Sub", "Gather"} and census.at_peak < _MASKED_SHARE * census.size
        is_clamped = bool(readers & _LAYERS or (limit == HALF.largest and (is_table or readers & _SCALING)))
    if is_clamped:
        yield _finding(census, census.at_peak, f"at a float16 converter's limit of {limit:,}")


@check("subnormal-weights", on=_censuses)
def subnormal_weights(census: Census) -> Iterator[Finding]:
    dtype = census.tensor.dtype
    if dtype == TensorProto.FLOAT16 or DTYPES[dtype].bits == 8:
        # Widened to float32 they are normal numbers and cost no time, but they have lost precision.
        if census.size > 1 and 2 * census.subnormals > census.size - census.zeros:
            advice = "Keep this tensor in a wider type, or scale it up."
            yield _finding(census, census.subnormals, "subnormal")._replace(suggestion=advice)
    elif census.subnormals:
        yield _finding(census, census.subnormals, "subnormal")
