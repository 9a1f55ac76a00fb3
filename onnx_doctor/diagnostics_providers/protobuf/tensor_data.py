"""A tensor's data, against its type and dims. A tensor gets one finding: that of its first fault."""

from collections.abc import Callable, Iterator
from functools import partial

from onnx import TensorProto

from onnx_doctor.lint.checks import check, tensors
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES, dtype_name
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import counted, listing

_SIX_BIT = (TensorProto.FLOAT6E2M3, TensorProto.FLOAT6E3M2)
_BIT_PATTERNS = frozenset({TensorProto.FLOAT16, TensorProto.BFLOAT16, *_SIX_BIT})
"""The types for which loaders refuse an `int32_data` entry that is wider than an element."""


def _typed(tensor: Tensor) -> str:
    return f"{dtype_name(tensor.dtype)} {tensor.shape_text}"


def _invalid_dims(tensor: Tensor) -> str | None:
    if tensor.size is not None:
        return None
    fault = "one is negative" if min(tensor.dims) < 0 else "their product does not fit in 64 bits"
    return f"has the dims {tensor.shape_text}, and {fault}"


def _invalid_segment(tensor: Tensor) -> str | None:
    if tensor.stored_size is not None:
        return None
    begin, end = (
        getattr(tensor.proto.segment, name) if tensor.proto.segment.HasField(name) else "unset"
        for name in ("begin", "end")
    )
    return (
        f"has a segment from {begin} to {end}, which is no part of its {counted(tensor.size or 0, 'element')}"
    )


def _external_with_data(tensor: Tensor) -> str | None:
    if tensor.external and tensor.filled:
        return f"is marked as external, but also has data in {listing(tensor.filled)}"
    return None


def _strings_as_bytes(tensor: Tensor) -> str | None:
    if tensor.dtype == TensorProto.STRING and (tensor.external or "raw_data" in tensor.filled):
        return f"holds strings in {'external data' if tensor.external else 'raw_data'}, not in string_data"
    return None


def _empty_with_data(tensor: Tensor) -> str | None:
    if tensor.stored_size == 0 and tensor.filled:
        return (
            f"has the dims {tensor.shape_text} and so no elements, but has data in {listing(tensor.filled)}"
        )
    return None


def _several_fields(tensor: Tensor) -> str | None:
    if len(tensor.filled) > 1:
        return f"has data in more than one field: {listing(tensor.filled)}"
    if tensor.filled and "raw_data" not in tensor.filled and tensor.proto.HasField("raw_data"):
        return f"has data in {listing(tensor.filled)}, but also an empty raw_data, which loaders read instead"
    return None


def _no_data(tensor: Tensor) -> str | None:
    if tensor.stored_size and not tensor.filled and not tensor.external:
        unmarked = " It has external_data entries, but its data_location is not EXTERNAL"
        return f"is {_typed(tensor)}, but has no data" + (
            f".{unmarked}" if tensor.proto.external_data else ""
        )
    return None


def _wrong_field(tensor: Tensor) -> str | None:
    right = DTYPES[tensor.dtype].field
    wrong = [field for field in tensor.filled if field not in ("raw_data", right)]
    return f"is {dtype_name(tensor.dtype)}, which belongs in {right}, not in {wrong[0]}" if wrong else None


def _wrong_size(tensor: Tensor) -> str | None:
    for field, length in tensor.filled.items():
        if length != (needed := tensor.entries_needed(field)):
            held = counted(length, "byte") if field == "raw_data" else counted(length, "entry", "entries")
            return f"has {held} in {field}, but {_typed(tensor)} takes {needed:,}"
    return None


_FAULTS: dict[str, Callable[[Tensor], str | None]] = {
    "invalid-tensor-dims": _invalid_dims,
    "invalid-tensor-segment": _invalid_segment,
    "externally-stored-tensor-has-data": _external_with_data,
    "string-data-in-raw-data": _strings_as_bytes,
    "zero-element-tensor-has-data": _empty_with_data,
    "multi-value-field-tensor": _several_fields,
    "tensor-without-data": _no_data,
    "tensor-data-field-mismatch": _wrong_field,
    "tensor-data-size-mismatch": _wrong_size,
}


def _first_faults(context: Context) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {}
    for tensor in tensors(_is_suspect)(context):
        for rule_name, describe in _FAULTS.items():
            if fault := describe(tensor):
                found.setdefault(rule_name, []).append(Finding(tensor.owner, f"The {tensor.label} {fault}."))
                break
    return found


def _is_suspect(tensor: Tensor) -> bool:
    if tensor.dtype not in DTYPES:  # that is `undefined-tensor-dtype`
        return False
    return bool(tensor.external) or tensor.filled != {"raw_data": tensor.entries_needed("raw_data")}


def _faults_of(rule_name: str, context: Context) -> list[Finding]:
    return context.shared(_first_faults).get(rule_name, [])


for _rule_name in _FAULTS:
    check(_rule_name, on=partial(_faults_of, _rule_name))(lambda finding: [finding])


@check("invalid-tensor-segment", on=tensors(lambda tensor: tensor.stored_size not in (None, tensor.size)))
def partial_tensor(tensor: Tensor) -> Iterator[Finding]:
    message = (
        f"The {tensor.label} holds a segment of {tensor.stored_size:,} of its {tensor.size:,} elements. "
        "Neither onnx nor ONNX Runtime loads segments."
    )
    yield Finding(tensor.owner, message, severity="warning")


@check("invalid-element-bits", on=tensors(lambda tensor: tensor.dtype in _BIT_PATTERNS))
def invalid_element_bits(tensor: Tensor, context: Context) -> Iterator[Finding]:
    if tensor.external or not tensor.filled:
        return
    bits, name = DTYPES[tensor.dtype].bits, dtype_name(tensor.dtype)
    if tensor.field == "raw_data" and (used := (tensor.size or 0) * bits % 8):
        *_, last = (chunk[-1] for chunk in tensor.encoded_chunks())
        if last >> used:
            yield Finding(
                tensor.owner, f"The {tensor.label} is {name}, and the padding of its last byte is not 0."
            )
    elif tensor.field == "int32_data" and (bits == 6 or context.options.weights or not tensor.payloads):
        for part in tensor.typed_parts("int32_data"):
            entries = part.int32_data[:] or [0]
            if wide := [entry for entry in (min(entries), max(entries)) if entry >> bits]:
                fault = f"has {wide[0]:,} in int32_data, which is not the {bits} bits of a {name}"
                yield Finding(tensor.owner, f"The {tensor.label} {fault}.")
                return
