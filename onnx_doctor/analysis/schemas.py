"""onnx's operator schemas, how they changed from opset to opset, and where a node departs from its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from onnx import AttributeProto
from onnx.defs import C, OpSchema, SchemaError, get_schema, onnx_opset_version

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.model.attributes import VALUE_FIELDS, Attribute
from onnx_doctor.model.forms import nodes_where
from onnx_doctor.model.index import Model, Node
from onnx_doctor.model.memo import once_per_model

RUNTIME_DOMAINS = frozenset({"com.microsoft", "com.microsoft.nchwc"})
"""ONNX Runtime's own. They have one version, which it assumes where a model does not import them."""
_NEEDS_VALUE = frozenset(
    {AttributeProto.TENSOR, AttributeProto.SPARSE_TENSOR, AttributeProto.GRAPH, AttributeProto.TYPE_PROTO}
)


class Parameter(NamedTuple):
    """A formal input or output."""

    name: str
    variable: str
    """Its type variable, or else its one type."""
    types: frozenset[str]
    required: bool
    variadic: bool
    homogeneous: bool


@dataclass(eq=False)
class Signature:
    """One version of an operator, as onnx or a runtime defines it."""

    domain: str
    op_type: str
    version: int
    inputs: list[Parameter]
    outputs: list[Parameter]
    input_counts: range
    output_counts: range
    attribute_types: dict[str, int]
    required_attributes: list[str]
    takes_any_attribute: bool = False
    deprecated: bool = False

    @cached_property
    def schema(self) -> OpSchema:
        """onnx's own record. An operator that only a runtime defines has none."""
        return get_schema(self.op_type, self.version, self.domain)

    @cached_property
    def input_positions(self) -> dict[str, int]:
        return {formal.name: index for index, formal in enumerate(self.inputs)}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        values = {
            name: Attribute(entry.default_value).value for name, entry in self.schema.attributes.items()
        }
        return {name: value for name, value in values.items() if value is not None}

    def input(self, position: int) -> Parameter:
        return self.inputs[min(position, len(self.inputs) - 1)]

    def output(self, position: int) -> Parameter:
        return self.outputs[min(position, len(self.outputs) - 1)]

    def misfits(
        self, inputs: Sequence[object], outputs: Sequence[object], attribute_types: Mapping[str, int]
    ) -> Iterator[tuple[FaultKind, int, str]]:
        """Each departure of a call, with the position or attribute at fault. None is an omitted operand."""
        if len(inputs) not in self.input_counts:
            yield FaultKind.WRONG_INPUT_COUNT, 0, ""
        elif None in inputs:
            for position, operand in enumerate(inputs):
                if operand is None and self.input(position).required:
                    yield FaultKind.BLANK_REQUIRED_INPUT, position, ""
        if len(outputs) not in self.output_counts:
            yield FaultKind.WRONG_OUTPUT_COUNT, 0, ""
        elif None in outputs:
            for position, result in enumerate(outputs):
                if result is None and self.output(position).required:
                    yield FaultKind.EMPTY_VALUE_NAME, position, ""
        for name, actual in attribute_types.items():
            wanted = self.attribute_types.get(name)
            if wanted is None:
                if not self.takes_any_attribute and not name.startswith("__"):
                    yield FaultKind.UNKNOWN_ATTRIBUTE, 0, name
            elif actual != wanted:
                yield FaultKind.ATTRIBUTE_TYPE_MISMATCH, 0, name
        for name in self.required_attributes:
            if name not in attribute_types:
                yield FaultKind.MISSING_ATTRIBUTE, 0, name


def _from_schema(schema: OpSchema) -> Signature:
    output_counts = range(schema.min_output, schema.max_output + 1)
    if schema.name == "BatchNormalization":  # all of its optional outputs, or none
        output_counts = range(1, schema.max_output + 1, schema.max_output - 1)
    attributes = schema.attributes
    return Signature(
        schema.domain,
        schema.name,
        schema.since_version,
        inputs=[_parameter(formal) for formal in schema.inputs],
        outputs=[_parameter(formal) for formal in schema.outputs],
        input_counts=range(schema.min_input, schema.max_input + 1),
        output_counts=output_counts,
        attribute_types={name: attribute.type.value for name, attribute in attributes.items()},  # type: ignore[attr-defined]
        required_attributes=[name for name, attribute in attributes.items() if attribute.required],
        takes_any_attribute=schema.name == "LayerNormalization",  # not exposed by `OpSchema`
        deprecated=schema.deprecated,
    )


def _parameter(formal: OpSchema.FormalParameter) -> Parameter:
    options = OpSchema.FormalParameterOption
    return Parameter(
        formal.name,
        formal.type_str,
        frozenset(formal.types),
        formal.option == options.Single,
        formal.option == options.Variadic,
        formal.is_homogeneous,
    )


@lru_cache(maxsize=4096)
def signature(domain: str, op_type: str, opset: int | None) -> Signature | None:
    """The operator as of that opset; None if onnx has none."""
    if opset is None or not (domain.isascii() and op_type.isascii()):
        return None
    try:
        return _from_schema(get_schema(op_type, max(0, min(opset, 2**31 - 1)), domain))
    except SchemaError:
        return None


def signature_of(node: Node) -> Signature | None:
    return signature(node.domain, node.op_type, node.graph.opsets.get(node.domain))


def known_signature(node: Node) -> Signature:
    """For a node that is known to have one, such as a node that departs from it."""
    formal = signature_of(node)
    assert formal
    return formal


@lru_cache(maxsize=256)
def first_signature(domain: str, op_type: str) -> Signature | None:
    """The operator as it was introduced, or as soon after as it is not deprecated."""
    if signature(domain, op_type, 2**31) is None:
        return None
    versions = (signature(domain, op_type, opset) for opset in range(1, onnx_opset_version() + 1))
    return next((formal for formal in versions if formal and not formal.deprecated), None)


@once_per_model
def all_misfits(model: Model) -> list[Fault]:
    nodes = nodes_where(model, lambda node: any(misfits_of(node)))
    return [misfit for node in nodes for misfit in misfits_of(node)]


def misfits_of(node: Node, formal: Signature | None = None) -> Iterator[Fault]:
    """Where the node departs from its operator's signature. The analysis leaves such a node alone."""
    formal = formal or signature_of(node)
    if formal is None or formal.deprecated:
        return
    stored_types: dict[str, int] = {}
    for name, attribute in node.attributes.items():
        kind = attribute.type
        if attribute.filled:
            if VALUE_FIELDS.get(kind) not in attribute.filled:  # it holds something else than it says
                kind = AttributeProto.UNDEFINED
        elif kind in _NEEDS_VALUE and kind == formal.attribute_types.get(name) and not attribute.reference:
            yield Fault(FaultKind.MISSING_ATTRIBUTE, node, attribute=name)
        stored_types[name] = kind
    # An input that names no known value is given all the same.
    inputs = [name or None for name in node.proto.input] if None in node.inputs else node.inputs
    for fault_kind, position, name in formal.misfits(inputs, node.outputs, stored_types):
        yield Fault(fault_kind, node, position=position, attribute=name)


LATEST_OPSETS: dict[str, int] = {domain: last for domain, (_, last) in C.schema_version_map().items()}
"""For each standard domain, the newest opset that the installed onnx knows."""


@lru_cache(maxsize=1024)
def versions(domain: str, op_type: str) -> list[Signature]:
    """Each version of an operator, oldest first."""
    found: list[Signature] = []
    opset = LATEST_OPSETS.get(domain, 0)
    while opset > 0 and (formal := signature(domain, op_type, opset)):
        found.insert(0, formal)
        opset = formal.version - 1
    return found


def opsets_where(node: Node, holds: Callable[[Signature], bool]) -> str | None:
    """The nearest opsets in which that holds of the node's operator: `from opset 11`, `before opset 7`."""
    history, own = versions(node.domain, node.op_type), node.opset or 0
    for formal in history:
        if formal.version > own and not formal.deprecated and holds(formal):
            return f"from opset {formal.version}"
    for formal, successor in zip(history[-2::-1], history[::-1], strict=False):
        if successor.version <= own and holds(formal):
            return f"before opset {successor.version}"
    return None
