"""A node against the runtime's own schema, which it checks even in a branch that is never taken."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx import AttributeProto

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.schemas import Parameter, Signature
from onnx_doctor.targets.onnxruntime.release import Release
from onnx_doctor.targets.target import Refusal
from onnx_doctor.targets.type_names import type_choice, type_name
from onnx_doctor.targets.uses import Outline, Use
from onnx_doctor.text.suggestions import closest
from onnx_doctor.text.wording import counted, domain_name, quote

_EXTENSIONS = "Install onnxruntime-extensions and pass its library to `register_custom_ops_library`."
_LIBRARY_ADVICE = {
    "ai.onnx.contrib": _EXTENSIONS,
    "com.microsoft.extensions": _EXTENSIONS,
    "trt.plugins": "Run it with TensorRT, or export the model without the plug-in.",
    "org.pytorch.aten": "Export without the ATen fallback, so that the operator is translated to ONNX.",
}


def unknown_operator(use: Use, release: Release) -> Refusal:
    """Why the runtime has no schema for the node."""
    domain, op_type = use.operator
    if versions := release.schema_versions(use.operator):
        earlier = [version for version in versions if use.opset is None or version <= use.opset]
        reason = f"it was removed in opset {earlier[-1]}" if earlier else f"it arrives in opset {versions[0]}"
        text = f"does not exist at opset {use.opset} in {release}: {reason}."
        return Refusal(text, rule="operator-version-unsupported", is_echo=True)
    if domain in _LIBRARY_ADVICE or (domain not in release.opsets and not domain.startswith("ai.onnx.")):
        text = f"is in the domain {quote(domain)}, which {release} can only run with a separate library."
        return Refusal(text, _LIBRARY_ADVICE.get(domain), rule="custom-operator-needs-library", is_echo=True)
    nearest = closest(op_type, release.operators(domain), cutoff=0.85)
    text = f"is not among the operators of {release} in the domain {quote(domain_name(domain))}."
    suggestion = f"Did you mean {nearest}?" if nearest else None
    return Refusal(text, suggestion, rule="operator-unsupported", is_echo=True)


def bound(
    formals: Sequence[Parameter], actuals: Sequence[Outline | None]
) -> Iterator[tuple[Parameter, Outline]]:
    """Each operand or result that is given, with its formal parameter."""
    for position, info in enumerate(actuals if formals else ()):
        if info:
            yield formals[min(position, len(formals) - 1)], info


def schema_breach(use: Use, schema: Signature, release: Release) -> Refusal | None:
    for misfit in schema.misfits(use.inputs, use.outputs, dict(use.attribute_types)):
        text = f"{_misfit_text(use, schema, *misfit)} in {release}."
        return Refusal(text, rule="runtime-schema-violation", is_echo=True)
    return _type_breach(use, schema, release)


def _misfit_text(use: Use, schema: Signature, kind: FaultKind, position: int, attribute: str) -> str:
    match kind:
        case FaultKind.WRONG_INPUT_COUNT:
            return _count_text("input", len(use.inputs), schema.input_counts)
        case FaultKind.WRONG_OUTPUT_COUNT:
            return _count_text("output", len(use.outputs), schema.output_counts)
        case FaultKind.BLANK_REQUIRED_INPUT:
            return f"omits the input {schema.input(position).name}, which is required"
        case FaultKind.EMPTY_VALUE_NAME:
            return f"omits the output {schema.output(position).name}, which is required"
        case FaultKind.UNKNOWN_ATTRIBUTE:
            return f"has the attribute {quote(attribute)}, which the operator does not have"
        case FaultKind.ATTRIBUTE_TYPE_MISMATCH:
            types = dict(use.attribute_types)[attribute], schema.attribute_types[attribute]
            actual, formal = (AttributeProto.AttributeType.Name(each).lower() for each in types)
            return f"has the attribute {quote(attribute)} as {actual}, but it must be {formal}"
        case _:
            return f"lacks the attribute {quote(attribute)}, which is required"


def _count_text(noun: str, count: int, allowed: range) -> str:
    if count < allowed.start:
        return f"has {counted(count, noun)}, but needs at least {allowed.start}"
    return f"has {counted(count, noun)}, but can have at most {allowed.stop - 1}"


def _type_breach(use: Use, schema: Signature, release: Release) -> Refusal | None:
    typed = [
        (formal, name) for formal, info in bound(schema.inputs, use.inputs) if (name := info.type_string)
    ]
    results = [
        (each, name) for each, info in bound(schema.outputs, use.outputs) if (name := info.type_string)
    ]
    for formal, actual in (*typed, *results):
        if actual not in formal.types:
            allowed = type_choice(formal.types)
            text = f"has {type_name(actual)} for {formal.name}, where {release} allows {allowed}."
            return Refusal(text, rule="typestr-not-in-schema", is_echo=True)
    first: dict[str, tuple[Parameter, str]] = {}
    for formal, actual in typed:
        other, expected = first.setdefault(formal.variable, (formal, actual))
        if formal.homogeneous and actual != expected:
            text = (
                f"has {type_name(expected)} for {other.name} and {type_name(actual)} for {formal.name}, "
                f"but {release} needs one type {formal.variable} for both."
            )
            return Refusal(text, rule="node-type-inconsistent", is_echo=True)
    return None
