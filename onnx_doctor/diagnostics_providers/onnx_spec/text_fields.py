"""Metadata keys, and the encoding of text."""

from collections.abc import Iterable, Iterator

from onnx_doctor.diagnostics_providers.declared_types import declared_types
from onnx_doctor.diagnostics_providers.notes import Notes, notes
from onnx_doctor.diagnostics_providers.repeats import removal_of_copies, repeats
from onnx_doctor.lint.checks import Finding, check
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.subjects import whole_model
from onnx_doctor.model.index import Function, Model, Target
from onnx_doctor.model.text import decode, listing, quote


@check("duplicate-metadata-keys", on=notes)
def duplicate_metadata_keys(note: Notes) -> Iterator[Finding]:
    if len(set(note.keys)) == len(note.keys):
        return
    entries = note.proto.metadata_props
    for group in repeats(entries, lambda entry: entry.key):
        values = listing(dict.fromkeys(quote(entry.value) for entry in group))
        message = f"The metadata key {quote(group[0].key)} occurs {len(group)} times, with {values}."
        severity = None if isinstance(note.target, Model) else "warning"  # `onnx.checker` looks no further
        yield Finding(note.target, message, fix=removal_of_copies(entries, group), severity=severity)


@check("invalid-utf8", on=whole_model)
def invalid_utf8(model: Model, context: Context) -> Iterator[Finding]:
    for target, what, text in _suspect_texts(context):
        if not _is_utf8(text):
            yield Finding(target, f"The {what} {quote(text)} is not UTF-8.")


def _is_utf8(text: str | bytes) -> bool:
    return not any("\udc80" <= character <= "\udcff" for character in decode(text))


def _suspect_texts(context: Context) -> Iterator[tuple[Target, str, str | bytes]]:
    """The text that is not plain ASCII, or that protobuf could not decode."""
    model = context.model
    for target, what, texts in _rare_texts(context):
        yield from ((target, what, text) for text in texts if isinstance(text, bytes))
    for graph in model.graphs:
        yield from ((value, "value name", name) for name, value in graph.values.items() if not name.isascii())
    for op_type, nodes in model.nodes_by_op.items():
        if not op_type.isascii():
            yield nodes[0], "operator name", op_type
    for node in model.nodes:
        if isinstance(name := node.proto.name, bytes):
            yield node, "node name", name
        for name in node.attributes:
            if not name.isascii():
                yield node, "attribute name", name
    for note in notes(context):
        texts = [note.doc_string, *note.keys, *note.values]
        if bytes in map(type, texts):
            yield from (
                (note.target, "doc string or metadata", text) for text in texts if isinstance(text, bytes)
            )


def _rare_texts(context: Context) -> Iterator[tuple[Target, str, Iterable[str | bytes]]]:
    model, proto = context.model, context.model.proto
    yield model, "producer", (proto.producer_name, proto.producer_version)
    yield model, "domain", (proto.domain, *(opset.domain for opset in proto.opset_import))
    for graph in model.graphs:
        yield graph, f"{graph.target_type} name", (graph.proto.name,)
        for entry in graph.value_info:
            if entry.value is None and entry.proto:
                yield entry, "value name", (entry.proto.name,)
        if isinstance(graph, Function):
            yield graph, "overload or attribute", (graph.proto.overload, *graph.proto.attribute)
            yield graph, "domain", (graph.proto.domain, *(opset.domain for opset in graph.proto.opset_import))
    for tensor in model.tensors:
        if tensor.owner.target_type != "value":
            yield tensor.owner, "tensor name", (tensor.proto.name,)
        if tensor.external:
            yield tensor.owner, "external data entry", (entry.value for entry in tensor.proto.external_data)
    for declared in declared_types(context):
        kind, layer = declared.layers[-1]
        if kind in ("tensor_type", "sparse_tensor_type"):
            names = [name for dim in layer.shape.dim for name in (dim.dim_param, dim.denotation)]
            yield declared.declarations[0], "dimension name", names
