"""What differs and changes no result: inner names, declarations, doc strings and metadata."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx_doctor.analysis.structure.free_text import notes
from onnx_doctor.changes.change import Change
from onnx_doctor.changes.counterparts import Counterparts
from onnx_doctor.changes.interface import type_of
from onnx_doctor.model.index import Function, Graph, Model, Node, Subject, Value
from onnx_doctor.text.wording import counted, decode, listing, quote

HEADER = ("producer_name", "producer_version", "domain", "model_version", "doc_string")
_DOC_STRING = "the doc string"

Instance = tuple[Subject, str]
"""A place in the new model, and a clause on what differs there."""


def metadata_changes(counterparts: Counterparts) -> Iterator[Change]:
    """What may differ on every node is one change, with a count and an example."""
    old, new = counterparts.matching.old, counterparts.matching.new
    yield from _header_changes(old, new)
    values = [value for graph in new.graphs for value in graph.values.values() if not _is_port(value)]
    named: tuple[tuple[str, Sequence[Graph | Node | Value]], ...] = (
        ("graph", [graph for graph in new.graphs if not isinstance(graph, Function)]),
        ("function", new.functions),
        ("node", new.nodes),
        ("value", values),
    )
    for noun, things in named:
        yield from _summed_up("Renamed {}", noun, [*_renamings(things, counterparts)])
    yield from _summed_up("Another declared type on {}", "value", [*_redeclarations(values, counterparts)])
    yield from _summed_up("Other doc strings or metadata in {}", "place", [*_note_changes(counterparts)])


def _summed_up(headline: str, noun: str, instances: list[Instance]) -> Iterator[Change]:
    if instances:
        subject, clause = instances[0]
        joint = ":" if len(instances) == 1 else ". For one,"
        yield Change(
            "metadata", subject.location, f"{headline.format(counted(len(instances), noun))}{joint} {clause}."
        )


def _header_changes(old: Model, new: Model) -> Iterator[Change]:
    before, after = _header(old), _header(new)
    for subject in before | after:
        was, now = (quote(side[subject]) if subject in side else "not set" for side in (before, after))
        if before.get(subject) != after.get(subject):
            text = "has changed" if was == now else f"was {was}, and is now {now}"
            yield Change("metadata", "model", f"The {subject} {text}.")


def _header(model: Model) -> dict[str, str]:
    fields = {name.replace("_", " "): getattr(model.proto, name) for name in HEADER}
    found = {
        name: str(value) if isinstance(value, int) else decode(value)
        for name, value in fields.items()
        if value
    }
    return found | {
        f"metadata {quote(entry.key)}": decode(entry.value) for entry in model.proto.metadata_props
    }


def _is_port(value: Value) -> bool:
    is_fed = value.is_input and (not value.initializer or value.is_overridable)
    return value.graph.is_main and (is_fed or value.is_output)


def _renamings(things: Sequence[Graph | Node | Value], counterparts: Counterparts) -> Iterator[Instance]:
    for thing in things:
        other = counterparts.of(thing)
        was_port = isinstance(other, Value) and _is_port(other)  # which is a matter of the interface
        if isinstance(other, type(thing)) and other.name != thing.name and not was_port:
            yield thing, f"{quote(other.name)} is now {quote(thing.name)}"


def _redeclarations(values: list[Value], counterparts: Counterparts) -> Iterator[Instance]:
    for value in values:
        other = counterparts.value(value)
        if other and (value.declarations or other.declarations):
            was, now = (
                type_of(each.declarations[0]) if each.declarations else "no type" for each in (other, value)
            )
            if was != now:
                yield value, f"{quote(value.name)} had {was}, and has {now}"


def _note_changes(counterparts: Counterparts) -> Iterator[Instance]:
    before, after = _notes(counterparts.matching.old), _notes(counterparts.matching.new)
    pairs = {subject: other for subject in after if (other := counterparts.of(subject))}
    pairs |= {
        subject: other for other in before if (subject := counterparts.of(other)) and subject not in pairs
    }
    for subject, other in pairs.items():
        was, now = before.get(other, {}), after.get(subject, {})
        if was != now:
            keys = [key for key in was | now if was.get(key) != now.get(key)]
            yield subject, f"{listing(keys, most=4)} {'has' if len(keys) == 1 else 'have'} changed"


def _notes(model: Model) -> dict[Subject, dict[str, list[str | bytes]]]:
    """A node's include those of its attributes and tensors."""
    found: dict[Subject, dict[str, list[str | bytes]]] = {}
    for note in notes(model):
        for key, text in (
            (_DOC_STRING, note.doc_string),
            *zip(map(quote, note.keys), note.values, strict=True),
        ):
            if note.subject is not model and (text or key != _DOC_STRING):
                found.setdefault(note.subject, {}).setdefault(key, []).append(text)
    return found
