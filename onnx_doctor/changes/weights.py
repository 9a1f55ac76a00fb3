"""The constants of two models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from onnx_doctor.changes.change import Change, label
from onnx_doctor.changes.constants import Stored, constants, is_setting
from onnx_doctor.changes.elements import difference, elements_text, is_readable
from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.operands import Operands, Reader
from onnx_doctor.inspection.value_types import stored_type
from onnx_doctor.model.index import Node, Value
from onnx_doctor.text.wording import listing, quote

Progress = Callable[[int, int], object]
"""Takes the elements done and their total."""


def weight_changes(
    matching: Matching, operands: Operands, *, values: bool, progress: Progress | None = None
) -> Iterator[Change]:
    """Without `values`, only the elements of what is no learned weight are compared."""
    stored = operands.stored
    done, total = 0, sum(stored[after].size or 0 for _, after in operands.constants)
    for (before, after), readers in operands.constants.items():
        if text := _change_text(stored[before], stored[after], values):
            yield _change(after, text, readers)
        if values and progress:
            progress(done := done + (stored[after].size or 0), total)
    for model, verb in ((matching.old, "is gone"), (matching.new, "is new")):
        for value, tensor in constants(model).items():
            is_told = value.consumers and is_setting(tensor)  # the change of its reader says enough
            if not operands.counterpart(value) and value.graph in matching.graphs and not is_told:
                yield _change(value, f"({stored_type(tensor)['text']}) {verb}", value.consumers)


def _change_text(old: Stored, new: Stored, values: bool) -> str | None:
    was, now = (stored_type(old)["text"], stored_type(new)["text"]) if _form(old) != _form(new) else ("", "")
    retyped = was and f"was {was}, and is now {now}"
    are_settings = is_setting(old) and is_setting(new)
    if not (values or are_settings):
        return retyped
    if not (is_readable(old) and is_readable(new)):
        side = "new" if is_readable(old) else "old"
        is_known = not values or not (is_readable(old) or is_readable(new) or old.proto != new.proto)
        return retyped or (None if is_known else f"was not compared, as its {side} values cannot be read")
    found = difference(old, new) if old.dims == new.dims else None
    if not (found or retyped):
        return None
    if are_settings and (before := elements_text(old)) and (after := elements_text(new)) and before != after:
        return (
            f"was {before}, and is now {after}"
            if old.dtype == new.dtype
            else f"{retyped}: {before}, then {after}"
        )
    return f"{retyped or 'has changed'}: {found.describe(new.size)}" if found else retyped


def _form(tensor: Stored) -> object:
    return type(tensor), tensor.dtype, tensor.dims


def _change(value: Value, text: str, readers: Sequence[Reader]) -> Change:
    nodes = [label(reader) for reader in dict.fromkeys(readers) if isinstance(reader, Node)]
    read_by = f" Read by {listing(nodes)}." if nodes else ""
    noun = "Constant" if value.producer else "Initializer"
    return Change("weight", value.location, f"{noun} {quote(value.name)} {text}.{read_by}")
