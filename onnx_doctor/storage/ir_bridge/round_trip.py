"""What a trip through onnx-ir does to a proto, and how to keep only the changes that were meant."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import ValueInfoProto


def losses(original: Message, returned: Message) -> list[str]:
    """The fields that did not come back as they went, such as `graph.sparse_initializer`.

    A field that is set to its default says no more than one that is not set. `value_info` may
    come back in another order, or without entries that repeat something, which `carry_over` keeps.
    """
    return list(dict.fromkeys(_differences(original, returned, "")))


def _differences(original: Any, returned: Any, path: str) -> Iterator[str]:
    if original == returned:
        return
    if len(UnknownFieldSet(original)):
        yield f"unknown fields of {path.rstrip('.') or 'the model'}"
    for field in _set_fields(original, returned):
        if (pairs := _parts(field, original, returned)) is None:
            is_map = field.name == "type" and "map_type" in str(original)
            yield path + field.name + " (a map type)" * is_map
        for pair in pairs or ():
            yield from _differences(*pair, f"{path}{field.name}.")


def _parts(field: FieldDescriptor, original: Any, returned: Any) -> list[tuple[Any, Any]] | None:
    """The messages in that field that are still to be compared; None if the field itself differs."""
    ours, theirs = getattr(original, field.name), getattr(returned, field.name)
    if field.name == "value_info":
        by_name = {entry.name: entry for entry in theirs}
        return [(entry, by_name[entry.name]) for entry in ours if entry.name in by_name]
    if field.is_repeated and field.message_type:
        return list(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else None
    presence_counts = field.message_type or field.containing_oneof
    if presence_counts and original.HasField(field.name) != returned.HasField(field.name):
        return None
    if field.message_type:
        return [(ours, theirs)]
    return [] if ours == theirs or repr(ours) == repr(theirs) else None  # NaN is not equal to itself


def _set_fields(*messages: Message) -> list[FieldDescriptor]:
    return list({field: None for message in messages for field, _ in message.ListFields()})


def carry_over(target: Any, before: Any, after: Any) -> None:
    """Make in `target` the changes that lead from `before` to `after`, and no other.

    `before` is `target` after a trip without losses, so their lists run in step.
    """
    for field in _set_fields(before, after):
        name = field.name
        old, new, kept = getattr(before, name), getattr(after, name), getattr(target, name)
        if name == "value_info":
            continue
        if not field.is_repeated and not after.HasField(name):
            target.ClearField(name)
        elif old == new and (field.is_repeated or before.HasField(name)):
            continue
        elif field.message_type and field.is_repeated:
            _carry_over_list(kept, old, new)
        elif field.message_type:
            kept.SetInParent()
            carry_over(kept, old, new)
        elif field.is_repeated:
            kept[:] = new
        else:
            setattr(target, name, new)
    if hasattr(target, "value_info"):
        _carry_over_value_info(target, before, after)


def _carry_over_list(kept: Any, old: Any, new: Any) -> None:
    if len(old) == len(new):
        for entry, was, now in zip(kept, old, new, strict=True):
            if was != now:
                carry_over(entry, was, now)
        return
    untouched = {
        was.SerializeToString(): entry.SerializeToString() for entry, was in zip(kept, old, strict=True)
    }
    del kept[:]
    for content in (entry.SerializeToString() for entry in new):
        kept.add().MergeFromString(untouched.get(content, content))


def _carry_over_value_info(target: Any, before: Any, after: Any) -> None:
    old, new = _statements(before), _statements(after)
    changed = {name for name in (*old, *new) if old.get(name) != new.get(name)}
    if changed:
        entries = [entry for entry in target.value_info if entry.name not in changed]
        entries += [entry for entry in after.value_info if entry.name in changed]
        contents = [entry.SerializeToString() for entry in entries]
        del target.value_info[:]
        for content in contents:
            target.value_info.add().MergeFromString(content)


def _statements(scope: Any) -> dict[str, list[object]]:
    """By name, all that a graph or a function says about a value's type."""
    statements: dict[str, list[object]] = {}
    for entry in (*scope.value_info, *scope.input, *scope.output):
        if isinstance(entry, ValueInfoProto):
            statements.setdefault(entry.name, []).append(entry)
    for tensor in getattr(scope, "initializer", ()):
        statements.setdefault(tensor.name, []).append((tensor.data_type, tensor.dims[:]))
    return statements
