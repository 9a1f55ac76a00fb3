"""A node against the runtime's own schema, which it checks even in a branch that is never taken."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence

from onnx import AttributeProto

from onnx_doctor.targets.onnxruntime.release import Parameter, Release, Schema
from onnx_doctor.targets.target import Refusal, type_choice, type_name
from onnx_doctor.targets.uses import Outline, Use
from onnx_doctor.text.wording import counted, quote

_EXTENSIONS = "Install onnxruntime-extensions and pass its library to `register_custom_ops_library`."
_LIBRARY_ADVICE = {
    "ai.onnx.contrib": _EXTENSIONS,
    "com.microsoft.extensions": _EXTENSIONS,
    "trt.plugins": "Run it with TensorRT, or export the model without the plug-in.",
    "org.pytorch.aten": "Export without the ATen fallback, so that the operator is translated to ONNX.",
}
_TAKE_ANY_ATTRIBUTE = frozenset(
    {"LayerNormalization", "SimplifiedLayerNormalization", "QOrderedLayerNormalization"}
    | {"BiasDropout", "BitmaskDropout", "BitmaskBiasDropout", "EPContext", "Snpe"}
    | {"Affine", "Crop", "DynamicSlice", "GivenTensorFill", "GRUUnit", "ImageScaler", "ParametricSoftplus"}
    | {"Scale", "ScaledTanh"}
)
"""The Python bindings do not expose this property of a schema."""


def unknown_operator(use: Use, release: Release) -> Refusal:
    """Why the runtime has no schema for the node."""
    domain, op_type = use.operator
    if versions := release.schema_versions(use.operator):
        earlier = [version for version in versions if use.opset is None or version <= use.opset]
        reason = f"it was removed in opset {earlier[-1]}" if earlier else f"it arrives in opset {versions[0]}"
        text = f"does not exist at opset {use.opset} in {release}: {reason}."
        return Refusal("operator-version-unsupported", text, echo=True)
    if domain in _LIBRARY_ADVICE or (domain not in release.opsets and not domain.startswith("ai.onnx.")):
        text = f"is in the domain {quote(domain)}, which {release} can only run with a separate library."
        return Refusal("custom-operator-needs-library", text, _LIBRARY_ADVICE.get(domain), echo=True)
    nearest = difflib.get_close_matches(op_type[:100], release.operators(domain), n=1, cutoff=0.85)
    text = f"is not among the operators of {release} in the domain {quote(domain or 'ai.onnx')}."
    return Refusal(
        "operator-unsupported", text, f"Did you mean {nearest[0]}?" if nearest else None, echo=True
    )


def bound(
    formals: Sequence[Parameter], actuals: Sequence[Outline | None]
) -> Iterator[tuple[Parameter, Outline]]:
    """Each operand or result that is given, with its formal parameter."""
    for position, info in enumerate(actuals if formals else ()):
        if info:
            yield formals[min(position, len(formals) - 1)], info


def schema_breach(use: Use, schema: Schema, release: Release) -> Refusal | None:
    misfits = (
        *_port_misfits("input", schema.inputs, schema.least_inputs, use.inputs),
        *_port_misfits("output", schema.outputs, schema.least_outputs, use.outputs),
        *_attribute_misfits(use, schema),
    )
    if misfits:
        return Refusal("runtime-schema-violation", f"{misfits[0]} in {release}.", echo=True)
    return _type_breach(use, schema, release)


def _port_misfits(
    noun: str, formals: Sequence[Parameter], least: int, actuals: Sequence[Outline | None]
) -> Iterator[str]:
    if len(actuals) < least:
        yield f"has {counted(len(actuals), noun)}, but needs at least {least}"
    elif len(actuals) > len(formals) and not (formals and formals[-1].variadic):
        yield f"has {counted(len(actuals), noun)}, but can have at most {len(formals)}"
    for formal, info in zip(formals, actuals, strict=False):
        if info is None and not formal.mark:
            yield f"omits the {noun} {formal.name}, which is required"


def _attribute_misfits(use: Use, schema: Schema) -> Iterator[str]:
    given = dict(use.attribute_types)
    for name, kind in given.items():
        wanted = schema.attribute_types.get(name)
        if wanted is None:
            if not name.startswith("__") and use.operator[1] not in _TAKE_ANY_ATTRIBUTE:
                yield f"has the attribute {quote(name)}, which the operator does not have"
        elif kind != wanted:
            actual, formal = (AttributeProto.AttributeType.Name(each).lower() for each in (kind, wanted))
            yield f"has the attribute {quote(name)} as {actual}, but it must be {formal}"
    for name in schema.required_attributes:
        if name not in given:
            yield f"lacks the attribute {quote(name)}, which is required"


def _type_breach(use: Use, schema: Schema, release: Release) -> Refusal | None:
    typed = [
        (formal, name) for formal, info in bound(schema.inputs, use.inputs) if (name := info.type_string)
    ]
    results = [
        (each, name) for each, info in bound(schema.outputs, use.outputs) if (name := info.type_string)
    ]
    for formal, actual in (*typed, *results):
        if actual not in (allowed := schema.types(formal.variable)):
            text = (
                f"has {type_name(actual)} for {formal.name}, where {release} allows {type_choice(allowed)}."
            )
            return Refusal("typestr-not-in-schema", text, echo=True)
    first: dict[str, tuple[Parameter, str]] = {}
    for formal, actual in typed:
        other, expected = first.setdefault(formal.variable, (formal, actual))
        if formal.mark != "*" and actual != expected:
            text = (
                f"has {type_name(expected)} for {other.name} and {type_name(actual)} for {formal.name}, "
                f"but {release} needs one type {formal.variable} for both."
            )
            return Refusal("node-type-inconsistent", text, echo=True)
    return None
