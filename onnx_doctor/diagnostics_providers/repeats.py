"""Entries of a list that share a key."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from onnx_doctor.model.editing import Editor

Entry = TypeVar("Entry")


def repeats(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    """Each group of two or more entries with one key, in order."""
    groups: dict[Hashable, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return [group for group in groups.values() if len(group) > 1]


def removal(field: Any, entries: Sequence[Message]) -> Callable[[Editor], None]:
    """A fix that takes those entries out of a repeated field."""

    def remove(editor: Editor) -> None:
        for entry in entries:
            editor.remove(field, entry)

    return remove


def removal_of_copies(field: Any, group: Sequence[Message]) -> Callable[[Editor], None] | None:
    """A fix that keeps the first of the group, if the others are identical to it."""
    return removal(field, group[1:]) if all(entry == group[0] for entry in group[1:]) else None
