"""Metadata keys, and the encoding of text."""

import re
from collections.abc import Container, Iterator
from itertools import chain, repeat
from typing import Any

from onnx_doctor.analysis.structure.declared_types import declared_types
from onnx_doctor.analysis.structure.free_text import Notes, notes
from onnx_doctor.editing.editor import removal_of_copies, repeats
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.forms import nodes_where
from onnx_doctor.model.index import Model, Subject
from onnx_doctor.text.wording import decode, listing, quote

Suspect = tuple[Subject, str, str | bytes]
"""A place, what the text is there, and text that may not be UTF-8."""

_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_COVERED = frozenset(
    {"doc_string", "metadata_props", "graph", "functions", "node", "input", "output", "value_info"}
    | {"initializer", "sparse_initializer"}
)
"""The fields of models, graphs and functions that `_names` and `_free_text` go through."""


@check("duplicate-metadata-keys", on=lambda context: notes(context.model))
def duplicate_metadata_keys(note: Notes) -> Iterator[Finding]:
    if len(set(note.keys)) == len(note.keys):
        return
    entries = note.proto.metadata_props
    for group in repeats(entries, lambda entry: entry.key):
        values = listing(dict.fromkeys(quote(entry.value) for entry in group))
        message = f"The metadata key {quote(group[0].key)} occurs {len(group)} times, with {values}."
        is_checked = isinstance(note.subject, Model)  # `onnx.checker` looks no further
        fix = removal_of_copies(entries, group)
        yield Finding(note.subject, message, fix=fix, severity=None if is_checked else "warning")


@check("invalid-utf8", on=whole_model)
def invalid_utf8(model: Model, context: Context) -> Iterator[Finding]:
    for subject, what, text in chain(_names(model), _free_text(context), _other_fields(context)):
        if _STRAY_BYTE.search(decode(text)):
            yield Finding(subject, f"The {what} {quote(text)} is not UTF-8.")


def _names(model: Model) -> Iterator[Suspect]:
    for graph in model.graphs:
        if not all(map(str.isascii, graph.values)):
            yield from ((value, "value name", name) for name, value in graph.values.items())
        yield from ((entry, "value name", entry.name) for entry in graph.value_info if entry.value is None)
        if bytes in map(type, graph.node_names):
            yield from zip(graph.nodes, repeat("node name"), graph.node_names)
    yield from ((nodes[0], "op_type", op_type) for op_type, nodes in model.nodes_by_op.items())
    for node in nodes_where(model, lambda node: not "".join(node.attributes).isascii()):
        yield from ((node, "attribute name", name) for name in node.attributes)
    for tensor in model.tensors:
        if tensor.owner.target_type != "value":
            yield tensor.owner, "tensor name", tensor.name
        for entry in tensor.proto.external_data if tensor.external else ():
            yield tensor.owner, "external data entry", entry.value


def _free_text(context: Context) -> Iterator[Suspect]:
    for note in notes(context.model):
        for text in (note.doc_string, *note.keys, *note.values):
            if isinstance(text, bytes):
                yield note.subject, "doc string" if text is note.doc_string else "metadata", text


def _other_fields(context: Context) -> Iterator[Suspect]:
    """The fields of which a model has few, found by reflection."""
    yield from _fields(context.model, context.model.proto, skipped=_COVERED)
    for graph in context.model.graphs:
        yield from _fields(graph, graph.proto, skipped=_COVERED)
    for declared in declared_types(context.model):
        first = declared.declarations[0]
        yield from _fields(first, first.proto.type) if first.proto else ()


def _fields(subject: Subject, message: Any, skipped: Container[str] = ()) -> Iterator[Suspect]:
    for field, stored in message.ListFields():
        if field.name in skipped or field.type not in (field.TYPE_STRING, field.TYPE_MESSAGE):
            continue
        for entry in [stored] if field.has_presence else stored:
            if field.type == field.TYPE_MESSAGE:
                yield from _fields(subject, entry)
            elif isinstance(entry, bytes):
                yield subject, field.name, entry
