"""Breaches of the specification that show only while types and shapes are inferred."""

from collections.abc import Iterator

from onnx_doctor.analysis.operators.table import inferences
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.value_facts import Info, from_proto
from onnx_doctor.lint.checks import check, main_graph, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration, Graph, Model, Node
from onnx_doctor.model.types import declared_dims
from onnx_doctor.text.wording import quote


@check("missing-value-type", on=whole_model)
def missing_value_type(model: Model, context: Context) -> Iterator[Finding]:
    for frame in (frame for frames in context.analysis.frames.values() for frame in frames):
        for node in filter(_is_unknown, frame.skipped):
            if any(info and info.kind == "unknown" for info in frame.operands(node)):
                continue  # the gap starts further up
            for value in node.outputs:
                if value and value.consumers and frame.info(value).kind == "unknown":
                    yield Finding(
                        value, f"The type of {quote(value.name)} is not declared, and cannot be inferred."
                    )


def _is_unknown(node: Node) -> bool:
    is_known = node.function or signature_of(node) or inferences(node.domain, node.op_type)
    return not is_known and node.opset is not None


@check("graph-output-missing-type", on=main_graph)
def graph_output_missing_type(graph: Graph, context: Context) -> Iterator[Finding]:
    for port in graph.outputs:
        if port.proto and not port.proto.type.WhichOneof("value"):
            yield _undeclared(port, "type", context)


@check("graph-output-missing-shape", on=main_graph)
def graph_output_missing_shape(graph: Graph, context: Context) -> Iterator[Finding]:
    for port in graph.outputs:
        if (
            port.proto
            and from_proto(port.proto.type).kind.endswith("tensor")
            and declared_dims(port.proto.type) is None
        ):
            yield _undeclared(port, "shape", context)


def _undeclared(port: Declaration, lacking: str, context: Context) -> Finding:
    finding = Finding(port, f"Output {quote(port.name)} has no {lacking}.")
    proto, inferred = port.proto, context.analysis.info(port.value)
    if proto is None or context.options.bindings.narrows or not _is_complete(inferred):
        return finding
    declared = from_proto(proto.type)
    if declared.kind not in ("unknown", inferred.kind):
        return finding
    from onnx_doctor.editing.shapes.declarations import declaration_fix

    fix, is_unsafe = declaration_fix([(port, inferred._replace(dtype=declared.dtype or inferred.dtype))])
    return finding._replace(fix=fix, is_unsafe=is_unsafe)


def _is_complete(info: Info) -> bool:
    return info.type_string is not None and (info.kind != "tensor" or info.shape is not None)
