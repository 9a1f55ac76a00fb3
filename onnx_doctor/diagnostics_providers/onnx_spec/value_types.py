"""Declared types that leave something out."""

from collections.abc import Iterator
from functools import partial

from onnx import ValueInfoProto

from onnx_doctor.analysis.structure.declared_types import DeclaredType, declared_types
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, main_graph
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES
from onnx_doctor.model.index import Declaration, Graph
from onnx_doctor.model.types import TENSOR_KINDS, Type, read_type
from onnx_doctor.text.wording import quote


def _label(declaration: Declaration) -> str:
    role = "value" if declaration.role == "value_info" else declaration.role
    return f"{role} {quote(declaration.name)}"


@check("graph-input-missing-type", on=main_graph)
def graph_input_missing_type(graph: Graph) -> Iterator[Finding]:
    for port in graph.inputs:
        if port.proto and not port.proto.type.WhichOneof("value"):
            yield Finding(port, f"The {_label(port)} has no type.")


@check("graph-input-missing-shape", on=main_graph)
def graph_input_missing_shape(graph: Graph) -> Iterator[Finding]:
    for port in graph.inputs:
        declared = read_type(port.proto.type) if port.proto else Type()
        if declared.kind in TENSOR_KINDS and declared.shape is None:
            yield Finding(port, f"The {_label(port)} has no shape, not even a rank.")


@check("undefined-value-dtype", on=lambda context: declared_types(context.model))
def undefined_value_dtype(declared: DeclaredType, context: Context) -> Iterator[Finding]:
    if invalid := next((dtype for dtype in declared.dtypes if dtype and dtype not in DTYPES), None):
        for entry in declared.declarations:
            yield Finding(
                entry, f"The {_label(entry)} has the element type {invalid}, which onnx does not define."
            )
    elif 0 in declared.dtypes:
        yield from (_undefined(entry, context) for entry in declared.declarations if entry.value)


def _undefined(entry: Declaration, context: Context) -> Finding:
    def declare(proto: ValueInfoProto, dtype: int, editor: Editor) -> None:
        proto.type.tensor_type.elem_type = dtype

    fix = None
    if entry.proto and entry.proto.type.HasField("tensor_type") and entry.graph.root.is_main:
        inferred = context.analysis.info(entry.value)
        if inferred.kind == "tensor" and inferred.dtype in DTYPES:
            fix = partial(declare, entry.proto, inferred.dtype)
    message = f"The element type of the {_label(entry)} is UNDEFINED."
    return Finding(entry, message, fix=fix, severity="warning" if _is_overlooked(entry) else None)


def _is_overlooked(entry: Declaration) -> bool:
    """Whether onnx and ONNX Runtime get the type from elsewhere, and never read this entry."""
    if not entry.graph.root.is_main:
        return True
    if entry.role != "value_info" or entry.value is None:
        return False
    is_constant_node = entry.value.producer is not None and entry.value.producer.is_op("Constant")
    return is_constant_node or entry.value.is_input or entry.value.is_output


@check("incomplete-type", on=lambda context: declared_types(context.model))
def incomplete_type(declared: DeclaredType) -> Iterator[Finding]:
    *outer, inner = declared.layers
    if outer and inner.kind == "unknown":
        gap = f"does not say what its {outer[-1].kind} holds"
    elif inner.kind == "opaque" and not inner.proto.name:
        gap = "is opaque and has no name"
    else:
        return
    for entry in declared.declarations:
        if entry.graph.is_main and entry.role != "value_info":
            yield Finding(entry, f"The type of the {_label(entry)} {gap}.")
