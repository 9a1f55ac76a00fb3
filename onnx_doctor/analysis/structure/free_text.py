"""Doc strings and metadata, wherever a model holds them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from onnx_doctor.model.index import Model, Subject
from onnx_doctor.model.memo import once_per_model


class Notes(NamedTuple):
    """The free text of one message. Text that is not UTF-8 comes as `bytes`."""

    subject: Subject
    proto: Any
    doc_string: str | bytes
    keys: list[str | bytes]
    values: list[str | bytes]


@once_per_model
def notes(model: Model) -> list[Notes]:
    """Of every message that has any."""
    found = []
    for subject, proto in _holders(model):
        if entries := proto.metadata_props:
            entries = entries[:]
            keys, values = [entry.key for entry in entries], [entry.value for entry in entries]
            found.append(Notes(subject, proto, proto.doc_string, keys, values))
        elif proto.doc_string:
            found.append(Notes(subject, proto, proto.doc_string, [], []))
    for node in model.nodes:
        for attribute in node.attributes.values():
            if attribute.proto.doc_string:
                found.append(Notes(node, attribute.proto, attribute.proto.doc_string, [], []))
    return found


def _holders(model: Model) -> Iterator[tuple[Subject, Any]]:
    yield model, model.proto
    for graph in model.graphs:
        yield graph, graph.proto
        for declaration in (*graph.inputs, *graph.outputs, *graph.value_info):
            if declaration.proto is not None:
                yield declaration, declaration.proto
    for node in model.annotated_nodes:
        yield node, node.proto
    for tensor in model.tensors:
        if tensor.has_notes:
            yield tensor.owner, tensor.proto
