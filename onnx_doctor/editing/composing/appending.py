"""Adding what the second of two protos holds to the first, once their names agree."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import Message
from onnx import GraphProto, ModelProto

from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.editor import append_copies
from onnx_doctor.editing.names import FreshNames
from onnx_doctor.model.index import Model, canonical_domain
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import decode, listing, quote

_GRAPH_LISTS = ("node", "input", "output", "initializer", "sparse_initializer", "value_info")


def append_graph(
    graph: GraphProto, other: GraphProto, new_name: str | None, new_doc: str | None
) -> list[str]:
    name, other_name, doc, other_doc = (
        valid_unicode(text) for text in (graph.name, other.name, graph.doc_string, other.doc_string)
    )
    for field in _GRAPH_LISTS:
        append_copies(getattr(graph, field), getattr(other, field))
    _copy_missing(other.quantization_annotation, graph.quantization_annotation)
    # PyTorch describes each exported program here, so any two of its exports differ.
    notes = _merge_metadata(graph, other, "graph", rename=True)
    carry_unknown_fields(graph, other)
    graph.name = f"{name}_{other_name}" if new_name is None else new_name
    described = f"Graph combining {name} and {other_name}\n" + "\n\n".join((name, doc, other_name, other_doc))
    graph.doc_string = described if new_doc is None else new_doc
    return notes


def append_header(first: Model, second: Model, *, rename: bool) -> list[str]:
    model, other = first.proto, second.proto
    for opset in other.opset_import:
        if (domain := canonical_domain(opset.domain)) not in first.opsets:
            first.opsets[domain] = second.opsets[domain]
            append_copies(model.opset_import, [opset])
            model.opset_import[-1].version = second.opsets[domain]
    configurations = {each.name: each for each in model.configuration}
    for each in other.configuration:
        if configurations.get(each.name, each) != each:
            raise CompositionError(
                f"The models have different device configurations named {quote(each.name)}."
            )
    _copy_missing(other.configuration, model.configuration)
    if other.doc_string and other.doc_string != model.doc_string:
        model.doc_string = "\n\n".join(
            valid_unicode(doc) for doc in (model.doc_string, other.doc_string) if doc
        )
    return _merge_metadata(model, other, "model", rename=rename)


def _merge_metadata(holder: Any, other: Any, kind: str, *, rename: bool) -> list[str]:
    known = {entry.key: entry.value for entry in holder.metadata_props}
    fresh = FreshNames(decode(entry.key) for entry in (*holder.metadata_props, *other.metadata_props))
    moved = []
    for entry in other.metadata_props:
        if known.get(entry.key) == entry.value:
            continue
        if entry.key in known and not rename:
            raise CompositionError(
                f"The models have different values for the metadata key {quote(entry.key)}: "
                f"{quote(known[entry.key])} and {quote(entry.value)}."
            )
        if entry.key in known:
            entry.key = fresh(decode(entry.key))
            moved.append(quote(entry.key))
        append_copies(holder.metadata_props, [entry])
    return [f"Kept the second {kind}'s differing metadata as {listing(moved)}."] if moved else []


def carry_unknown_fields(holder: Message, other: Message) -> None:
    for field, _ in other.ListFields():
        other.ClearField(field.name)
    holder.MergeFrom(other)


def _copy_missing(entries: Iterable[Message], into: Any) -> None:
    present = {entry.SerializeToString() for entry in into}
    append_copies(into, (entry for entry in entries if entry.SerializeToString() not in present))


def stamp(
    model: ModelProto,
    producer_name: str | None,
    producer_version: str | None,
    domain: str | None,
    version: int | None,
) -> None:
    fields = {"producer_name": producer_name, "producer_version": producer_version, "domain": domain}
    for field, value in {**fields, "model_version": version}.items():
        if value is None:
            model.ClearField(field)
        else:
            setattr(model, field, value)
