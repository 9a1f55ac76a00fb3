"""The attributes of two nodes, or the defaults of two functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from onnx import TypeProto

from onnx_doctor.changes.constants import Stored
from onnx_doctor.changes.elements import difference, element_text, elements_text
from onnx_doctor.changes.fingerprints import contents
from onnx_doctor.inspection.value_types import stored_type
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.index import Graph
from onnx_doctor.model.types import read_type, type_text
from onnx_doctor.text.wording import bracketed, quote

_MOST_SHOWN = 12


def attribute_changes(
    old: Mapping[str, Attribute],
    new: Mapping[str, Attribute],
    old_defaults: Mapping[str, Any],
    new_defaults: Mapping[str, Any],
) -> Iterator[str]:
    """A clause for each one that differs. Spelling out a default, or leaving it out, is no change."""
    for name in {**old, **new, **{name: None for name in old_defaults if name in new_defaults}}:
        before, after = old.get(name), new.get(name)
        was = before.value if before else old_defaults.get(name)
        now = after.value if after else new_defaults.get(name)
        if _are_equal(before, after) if before and after else was is not None and was == now:
            continue
        texts = _text(before, was), _text(after, now)
        if texts[0] != texts[1]:
            yield f"{quote(name)} was {texts[0]}, and is now {texts[1]}"
        else:
            yield f"{quote(name)} has changed{_extent(was, now)}"


def _are_equal(old: Attribute, new: Attribute) -> bool:
    return contents(old) == contents(new) and not any(map(difference, old.tensors, new.tensors))


def _text(attribute: Attribute | None, value: Any) -> str:
    if attribute and attribute.reference:
        return f"the function's {quote(attribute.reference)}"
    if value is None:
        return "empty" if attribute else "not set"
    if not isinstance(value, list):
        return _item_text(value)
    return (
        f"{len(value):,} values"
        if len(value) > _MOST_SHOWN
        else bracketed(map(_item_text, value), _MOST_SHOWN)
    )


def _item_text(item: object) -> str:
    if isinstance(item, Stored):
        return f"{stored_type(item)['text']} {elements_text(item) or ''}".rstrip()
    if isinstance(item, TypeProto):
        return type_text(read_type(item))
    return "a graph" if isinstance(item, Graph) else element_text(item)


def _extent(was: Any, now: Any) -> str:
    """For values that are too long to show."""
    if isinstance(was, Stored) and isinstance(now, Stored) and (found := difference(was, now)):
        return f": {found.describe(now.size)}"
    if isinstance(was, list) and isinstance(now, list) and len(was) > _MOST_SHOWN:
        changed = sum(repr(one) != repr(other) for one, other in zip(was, now, strict=False))
        return f" in {changed:,} of {len(now):,} values"
    return ""
