"""The inputs and outputs of graphs and functions."""

from collections.abc import Iterator
from functools import partial

from onnx import NodeProto

from onnx_doctor.analysis.schemas import signature
from onnx_doctor.editing.editor import Editor, removal, repeats
from onnx_doctor.lint.checks import check, functions, graphs, main_graph, nodes, scopes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration, Function, Graph, Node
from onnx_doctor.text.wording import decode, quote


def _listed_again(ports: list[Declaration]) -> Iterator[tuple[Declaration, str]]:
    for first, *others in repeats((port for port in ports if port.name), lambda port: port.name):
        for port in others:
            yield port, f"{quote(port.name)} is both {port.role} {first.index} and {port.role} {port.index}."


@check("duplicate-graph-input", on=graphs)
@check("function-duplicate-inputs", on=functions)
def duplicate_input(graph: Graph) -> Iterator[Finding]:
    return (Finding(port, message) for port, message in _listed_again(graph.inputs))


@check("function-duplicate-outputs", on=functions)
def function_duplicate_outputs(function: Function) -> Iterator[Finding]:
    return (Finding(port, message) for port, message in _listed_again(function.outputs))


@check("duplicate-graph-output", on=main_graph)
def duplicate_graph_output(graph: Graph) -> Iterator[Finding]:
    for port, message in _listed_again(graph.outputs):
        yield Finding(port, message, fix=removal(graph.proto.output, [port.proto] if port.proto else []))


# The body of a Loop returns one value twice without harm.
@check("duplicate-graph-output", on=nodes("If", "Scan"))
def duplicate_subgraph_output(node: Node, context: Context) -> Iterator[Finding]:
    for subgraph in node.subgraphs:
        for port, message in _listed_again(subgraph.outputs):
            fix = partial(_add_identity, port) if port.value and _identity_takes(port, context) else None
            message += " ONNX Runtime can leave one of the two unfilled."
            yield Finding(port, message, "Pass the value through an Identity node.", fix)


@check("output-needs-identity", on=scopes)
def output_needs_identity(graph: Graph, context: Context) -> Iterator[Finding]:
    for port in graph.outputs:
        if port.value is None:
            continue
        if port.value.graph is not graph:
            message = (
                f"The subgraph returns {quote(port.name)}, a value of an outer graph, as its own output."
            )
        elif isinstance(graph, Function) and not port.value.producer:
            message = f"Function {quote(graph.name)} returns its input {quote(port.name)} as an output."
        else:
            continue
        yield Finding(
            port, message, fix=partial(_add_identity, port) if _identity_takes(port, context) else None
        )


def _identity_takes(port: Declaration, context: Context) -> bool:
    identity = signature("", "Identity", port.graph.opsets.get(""))
    type_string = context.analysis.info(port.value).type_string
    is_plain_name = port.name.isprintable()
    return is_plain_name and identity is not None and type_string in (None, *identity.inputs[0].types)


def _add_identity(port: Declaration, editor: Editor) -> None:
    # The name is read anew, since another fix of this batch may have changed it.
    outputs = port.graph.proto.output
    source = decode(port.proto.name if port.proto else str(outputs[port.index]))
    name = editor.fresh_name(source)
    editor.add_node(port.graph, NodeProto(op_type="Identity", input=[source], output=[name]))
    editor.rename_declaration(port, name)
