"""Attributes that a node should not have, lacks, or has twice."""

from collections.abc import Iterator

from onnx import AttributeProto

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.schemas import known_signature, opsets_where, versions
from onnx_doctor.diagnostics_providers.onnx_spec.moved_attributes import input_for, moved_attributes
from onnx_doctor.diagnostics_providers.onnx_spec.schema_findings import schema_finding
from onnx_doctor.editing.editor import removal_of_copies, repeats
from onnx_doctor.lint.checks import check, forms, misfits
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node
from onnx_doctor.text.wording import listing, quote


@check("unknown-attribute", on=misfits(FaultKind.UNKNOWN_ATTRIBUTE))
def unknown_attribute(misfit: Fault) -> Iterator[Finding]:
    node, formal, name = misfit.node, known_signature(misfit.node), misfit.attribute
    if not name or name in moved_attributes(node, formal):
        return
    if opsets := opsets_where(node, lambda other: name in other.attribute_types):
        hint = f"It has that attribute {opsets}."
    elif name in formal.input_positions:
        hint = f"That is its input {formal.input_positions[name]}."
    else:
        hint = f"It takes {listing(map(quote, sorted(formal.attribute_types)), most=16) or 'none'}."
    yield schema_finding(node, f"{node.label} takes no attribute {quote(name)} at opset {node.opset}. {hint}")


@check("unknown-attribute", on=forms(lambda node: "" in node.attributes))
def unnamed_attribute(node: Node) -> Iterator[Finding]:
    yield Finding(node, f"{node.label} has an attribute without a name.")


@check("missing-attribute", on=misfits(FaultKind.MISSING_ATTRIBUTE))
def missing_attribute(misfit: Fault) -> Iterator[Finding]:
    node, name = misfit.node, misfit.attribute
    if name in node.attributes:
        kind = AttributeProto.AttributeType.Name(node.attributes[name].proto.type)
        yield Finding(
            node, f"The attribute {quote(name)} of {node.label} has the type {kind}, but holds none."
        )
        return
    formal_input = input_for(node, name)
    positions = [other.input_positions.get(formal_input) for other in versions(node.domain, node.op_type)]
    if any(
        position is not None and len(known_signature(misfit.node).inputs) <= position < len(node.inputs)
        for position in positions
    ):
        return  # it is given as the input that it later became, which `wrong-input-count` says
    message = f"{node.label} lacks the attribute {quote(name)}, which is required at opset {node.opset}."
    if opsets := opsets_where(node, lambda other: name not in other.required_attributes):
        message += f" It is not {opsets}."
    yield schema_finding(node, message)


@check("duplicate-attribute", on=forms(lambda node: len(node.proto.attribute) > len(node.attributes)))
def duplicate_attribute(node: Node) -> Iterator[Finding]:
    entries = node.proto.attribute
    for group in repeats(entries, lambda attribute: attribute.name):
        message = f"{node.label} has the attribute {quote(group[0].name)} {len(group)} times."
        yield Finding(node, message, fix=removal_of_copies(entries, group))


referring_nodes = forms(lambda node: any(attribute.reference for attribute in node.attributes.values()))


@check("ref-attr-outside-function", on=referring_nodes)
def ref_attr_outside_function(node: Node) -> Iterator[Finding]:
    for name, attribute in node.attributes.items():
        if attribute.reference and node.graph.root.is_main:
            message = (
                f"The attribute {quote(name)} of {node.label} refers to {quote(attribute.reference)}, "
                "but the node is in no function."
            )
            yield Finding(node, message)
