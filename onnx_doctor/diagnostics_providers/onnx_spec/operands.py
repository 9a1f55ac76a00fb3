"""The number of a node's operands and results, and those that are left blank."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.schemas import Parameter, known_signature, opsets_where, signature_of
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.diagnostics_providers.onnx_spec.moved_attributes import moved_attributes
from onnx_doctor.diagnostics_providers.onnx_spec.schema_findings import schema_finding
from onnx_doctor.lint.checks import check, forms, misfits
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node
from onnx_doctor.text.wording import counted, listing


def _allowed(counts: range, formals: list[Parameter]) -> str:
    if formals and formals[-1].variadic:
        return f"at least {counts.start}"
    if not formals:
        return "none"
    numbers = listing(counts, "or") if len(counts) < 3 else f"{counts.start} to {counts[-1]}"
    return f"{numbers} ({', '.join(formal.name for formal in formals)})"


@check("wrong-input-count", on=misfits(FaultKind.WRONG_INPUT_COUNT))
def wrong_input_count(misfit: Fault) -> Iterator[Finding]:
    node, formal, count = misfit.node, known_signature(misfit.node), len(misfit.node.inputs)
    if count < formal.input_counts.start and moved_attributes(node, formal):
        return
    allowed = _allowed(formal.input_counts, formal.inputs)
    message = f"{node.label} has {counted(count, 'input')}, but at opset {node.opset} it takes {allowed}."
    if opsets := opsets_where(node, lambda other: count in other.input_counts):
        message += f" It takes {count} {opsets}."
    yield schema_finding(node, message)


@check("wrong-output-count", on=misfits(FaultKind.WRONG_OUTPUT_COUNT))
def wrong_output_count(misfit: Fault) -> Iterator[Finding]:
    node, formal, count = misfit.node, known_signature(misfit.node), len(misfit.node.outputs)
    allowed = _allowed(formal.output_counts, formal.outputs)
    message = f"{node.label} has {counted(count, 'output')}, but at opset {node.opset} it gives {allowed}."
    if opsets := opsets_where(node, lambda other: count in other.output_counts):
        message += f" It gives {count} {opsets}."
    yield schema_finding(node, message)


@check("wrong-output-count", on=forms(lambda node: not node.outputs))
def unconnected_node(node: Node) -> Iterator[Finding]:
    if not node.inputs and not node.function and signature_of(node) is None:
        yield Finding(node, f"{node.label} has neither inputs nor outputs.", "Remove the node.")


@check("blank-required-input", on=misfits(FaultKind.BLANK_REQUIRED_INPUT))
def blank_required_input(misfit: Fault) -> Iterator[Finding]:
    node, position = misfit.node, misfit.position
    formal = known_signature(misfit.node).input(position)
    message = f"{node.label} leaves input {position} ({formal.name}) blank, but it is required."
    if opsets := opsets_where(
        node, lambda other: position < len(other.inputs) and not other.inputs[position].required
    ):
        message += f" It is optional {opsets}."
    yield schema_finding(node, message)


@check("blank-required-input", on=lambda context: usage(context.model).blank_variadic_inputs)
def blank_variadic_input(blank: tuple[Node, int]) -> Iterator[Finding]:
    node, position = blank
    yield schema_finding(node, f"{node.label} leaves input {position} blank, but that is not optional.")
