"""What differs in any field of two models, found from protobuf's descriptors and not from a list of cases.

The other modules word the differences that people care about. This one finds the rest, so that two models
have no changes only if they hold the same, wherever their tensors keep their elements.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any

from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto

from onnx_doctor.changes.change import Change
from onnx_doctor.changes.elements import element_text, hold_the_same, is_out_of_reach
from onnx_doctor.changes.interface import type_of
from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.metadata import HEADER
from onnx_doctor.changes.pairing import paired
from onnx_doctor.model.index import Model, Subject
from onnx_doctor.model.payloads import MARKER
from onnx_doctor.model.tensors import DATA_FIELDS, Tensor
from onnx_doctor.text.wording import quote

_STORAGE = frozenset({*DATA_FIELDS, "external_data", "data_location"})
_NOTES = ("name", "doc_string", "metadata_props")
_SCOPE = (*_NOTES, "input", "output", "node", "value_info")
_WORDED_ELSEWHERE: dict[type, Container[str]] = {
    ModelProto: {*HEADER, "metadata_props", "ir_version", "opset_import", "graph", "functions"},
    GraphProto: {*_SCOPE, "initializer", "sparse_initializer"},
    FunctionProto: {*_SCOPE, "domain", "overload", "opset_import", "attribute", "attribute_proto"},
    NodeProto: {*_NOTES, "input", "output", "domain", "op_type", "overload", "attribute"},
}
_LARGE = (ModelProto, GraphProto, FunctionProto, TensorProto)
_MOST_TOLD = 100
"""For one thing. A graph in `training_info` can differ in every node."""


def other_field_changes(matching: Matching) -> Iterator[Change]:
    """In the fields of models, graphs, nodes and ports that no other module looks at."""
    old, new = matching.old, matching.new
    fields = _Fields(old, new)
    pairs: list[tuple[Any, Any]] = [(old, new)]
    pairs += [(matching.graphs[graph], graph) for graph in new.graphs if graph in matching.graphs]
    pairs += [(matching.nodes[node], node) for node in new.nodes if node in matching.nodes]
    for before, after in pairs:
        worded = _WORDED_ELSEWHERE[type(after.proto)]
        yield from _changes(after, fields.of_messages(before.proto, after.proto, "", worded))
    for port in (*new.graph.inputs, *new.graph.outputs):
        other = matching.ports.get(port)
        if other and other.proto and port.proto and type_of(other) == type_of(port):
            yield from _changes(port, fields.of_messages(other.proto.type, port.proto.type, "type"))


def field_changes(old: Model, new: Model) -> Iterator[Change]:
    """In every field. Things go by their names, so this is for models in which nothing else was found."""
    return _changes(new, _Fields(old, new).of_messages(old.proto, new.proto, ""))


def _changes(subject: Subject, clauses: Iterator[str]) -> Iterator[Change]:
    for clause in islice(clauses, _MOST_TOLD):
        yield Change("metadata", subject.location, f"{clause}.")


class _Fields:
    def __init__(self, old: Model, new: Model) -> None:
        self._models = old, new
        self._listed = {id(tensor.proto): tensor for model in (old, new) for tensor in model.tensors}

    def of_messages(self, old: Any, new: Any, path: str, skipped: Container[str] = ()) -> Iterator[str]:
        if not skipped and _are_plainly_equal(old, new):
            return
        if isinstance(new, TensorProto):
            skipped = _STORAGE
            yield from self._of_elements(old, new, path)
        for field in dict.fromkeys(field for side in (old, new) for field, _ in side.ListFields()):
            if field.name not in skipped:
                yield from self._of_field(old, new, field, f"{path}.{field.name}".removeprefix("."))
        if _unknown(UnknownFieldSet(old)) != _unknown(UnknownFieldSet(new)):
            yield f"Fields that this version of onnx does not know have changed{path and f' in {path}'}"

    def _of_elements(self, old: TensorProto, new: TensorProto, path: str) -> Iterator[str]:
        was, now = (
            self._listed.get(id(proto)) or Tensor.unlisted(proto, model)
            for proto, model in zip((old, new), self._models, strict=True)
        )
        if is_out_of_reach(was, now):
            yield f"The values in {path} were not compared, as their data file cannot be read"
        elif not hold_the_same(was, now):
            yield f"The values in {path} have changed"
        if not (was.external or now.external):  # so these entries say nothing of where the elements are
            entries = ([each for each in side.external_data if each.key != MARKER] for side in (old, new))
            yield from self._of_lists(next(entries), next(entries), f"{path}.external_data")

    def _of_field(self, old: Any, new: Any, field: Any, path: str) -> Iterator[str]:
        was, now = getattr(old, field.name), getattr(new, field.name)
        is_list = not isinstance(now, Message | str | bytes | int | float)
        # Elsewhere, a field that is not set means the same as its default.
        is_optional = not is_list and (field.message_type or field.containing_oneof)
        if is_optional and old.HasField(field.name) != new.HasField(field.name):
            yield f"The field {path} is {'new' if new.HasField(field.name) else 'gone'}"
        elif field.message_type:
            yield from self._of_lists(was[:], now[:], path) if is_list else self.of_messages(was, now, path)
        elif is_list and repr(was[:]) != repr(now[:]):
            yield f"The field {path} has changed"
        elif not is_list and repr(was) != repr(now):
            yield f"The field {path} was {element_text(was)}, and is now {element_text(now)}"

    def _of_lists(self, old: Sequence[Any], new: Sequence[Any], path: str) -> Iterator[str]:
        entries = [*old, *new]
        pairs = paired(range(len(old)), range(len(old), len(entries)), lambda at: _name(entries[at]))
        if [pairs[at] for at in sorted(pairs)] != sorted(pairs.values()):
            yield f"The entries of {path} have another order"
        taken = set(pairs.values())
        for at, entry in enumerate(entries):
            place = f"{path}[{quote(name) if (name := _name(entry)) else at - len(old) * (at >= len(old))}]"
            if at in pairs:
                yield from self.of_messages(entry, entries[pairs[at]], place)
            elif at not in taken:
                yield f"The entry {place} is {'gone' if at < len(old) else 'new'}"


def _are_plainly_equal(old: Message, new: Message) -> bool:
    """Equal bytes prove nothing where they hold the location of a data file."""
    if isinstance(new, _LARGE):
        return False
    encoded = old.SerializeToString()
    return encoded == new.SerializeToString() and b"location" not in encoded


def _name(entry: Any) -> str | bytes:
    if isinstance(entry, NodeProto):
        return entry.name or next(iter(entry.output), "")
    names = (getattr(entry, field, "") for field in ("name", "key", "domain"))
    return next((name for name in names if name and isinstance(name, str | bytes)), "")


def _unknown(fields: Any) -> list[Hashable]:
    return [
        (each.field_number, each.data if isinstance(each.data, int | bytes) else tuple(_unknown(each.data)))
        for each in fields
    ]
