"""The runtime's own operator schemas, read from the rows that the probe prints."""

import sys
from collections.abc import Iterator, Mapping

from onnx_doctor.analysis.schemas import Parameter, Signature
from onnx_doctor.targets.onnxruntime.release import Release
from onnx_doctor.targets.target import Operator
from onnx_doctor.targets.type_names import parse_types

_TAKE_ANY_ATTRIBUTE = frozenset(
    {"LayerNormalization", "SimplifiedLayerNormalization", "QOrderedLayerNormalization"}
    | {"BiasDropout", "BitmaskDropout", "BitmaskBiasDropout", "EPContext", "Snpe"}
    | {"Affine", "Crop", "DynamicSlice", "GivenTensorFill", "GRUUnit", "ImageScaler", "ParametricSoftplus"}
    | {"Scale", "ScaledTanh"}
)
"""The Python bindings do not expose this property of a schema."""


def runtime_signature(release: Release, operator: Operator, opset: int | None) -> Signature | None:
    """The operator as of that opset, or the newest. None if there is none, or it was removed."""
    row = release.schema(operator, opset)
    if row is None:
        return None
    domain, op_type, version, input_text, output_text, attributes, (least_inputs, least_outputs), types = row
    inputs, outputs = _parameters(input_text, types), _parameters(output_text, types)
    return Signature(
        domain,
        op_type,
        version,
        inputs,
        outputs,
        input_counts=_counts(least_inputs, inputs),
        output_counts=_counts(least_outputs, outputs),
        attribute_types={name: int(kind) for name, _, kind in _entries(attributes)},
        required_attributes=[name for name, mark, _ in _entries(attributes) if not mark],
        takes_any_attribute=op_type in _TAKE_ANY_ATTRIBUTE,
    )


def _entries(text: str) -> Iterator[tuple[str, str, str]]:
    """Name, mark and type. `?` marks optional, `+` variadic with one type, `*` variadic with any types."""
    for entry in filter(None, text.split(";")):
        marked, kind = entry.rsplit(":", 1)
        name = marked.rstrip("?+*")
        yield name, marked[len(name) :], kind


def _parameters(text: str, types: Mapping[str, str]) -> list[Parameter]:
    return [
        Parameter(
            name,
            variable,
            parse_types(types.get(variable, variable)),
            required=not mark,
            variadic=mark in ("+", "*"),
            homogeneous=mark != "*",
        )
        for name, mark, variable in _entries(text)
    ]


def _counts(least: int, formals: list[Parameter]) -> range:
    return range(least, sys.maxsize if formals and formals[-1].variadic else len(formals) + 1)
