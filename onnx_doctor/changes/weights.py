"""The constants of two models."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence

from onnx_doctor.changes.change import Change, label
from onnx_doctor.changes.constants import Stored, constants, is_setting
from onnx_doctor.changes.elements import difference, elements_text, hold_the_same, is_out_of_reach, lost_parts
from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.operands import Operands, Reader
from onnx_doctor.inspection.value_types import stored_type
from onnx_doctor.model.external import Obstacle
from onnx_doctor.model.index import Node, Subject, Value
from onnx_doctor.text.wording import counted, listing, quote

Progress = Callable[[int, int], object]
"""Takes the elements done and their total."""
_CHANGED = "has changed"


def weight_changes(
    matching: Matching,
    operands: Operands,
    explained: Container[Subject],
    *,
    values: bool,
    progress: Progress | None = None,
) -> Iterator[Change]:
    """The bytes are always compared. With `values`, a change also says how far the numbers have moved."""
    stored = operands.stored
    done, total = 0, sum(stored[after].size or 0 for _, after in operands.constants)
    lost: dict[str, list[Value]] = {}
    for (before, after), readers in operands.constants.items():
        old, new = stored[before], stored[after]
        is_folded = before in explained and after in explained
        if _form(old) == _form(new) and is_out_of_reach(old, new):
            lost.setdefault(_lost_file(old, new), []).append(after)
        elif text := _change_text(old, new, values and not is_folded):
            change = weight_change(after, text, readers)
            yield change._replace(is_measurable=text == _CHANGED, is_folded=is_folded)
        if progress:
            progress(done := done + (new.size or 0), total)
    for file, weights in lost.items():
        text = f"The values of {counted(len(weights), 'weight')} were not compared, as {file}."
        yield Change("weight", weights[0].location, text)
    for model, verb in ((matching.old, "is gone"), (matching.new, "is new")):
        for value, tensor in constants(model).items():
            is_told = value.consumers and is_setting(tensor)  # the change of its reader says enough
            if not operands.counterpart(value) and value.graph in matching.graphs and not is_told:
                change = weight_change(value, f"({stored_type(tensor)['text']}) {verb}", value.consumers)
                yield change._replace(is_folded=value in explained)


def _lost_file(old: Stored, new: Stored) -> str:
    side, (part, *_) = ("old", lost_parts(old)) if lost_parts(old) else ("new", lost_parts(new))
    location = part.external.location if part.external else ""
    is_missing = part.model.data_file(location) is Obstacle.INACCESSIBLE
    return (
        f"the {side} model's data file {quote(location)} {'is missing' if is_missing else 'cannot be used'}"
    )


def _change_text(old: Stored, new: Stored, values: bool) -> str | None:
    is_retyped = _form(old) != _form(new)
    if not is_retyped and hold_the_same(old, new):
        return None
    text = _CHANGED
    if is_retyped:
        text = f"was {stored_type(old)['text']}, and is now {stored_type(new)['text']}"
    are_comparable = old.dims == new.dims
    found = difference(old, new) if values and are_comparable else None
    extent = f": {found.describe(new.size)}" if found else ""
    is_shown = are_comparable or (is_setting(old) and is_setting(new))
    if is_shown and (before := elements_text(old)) and (after := elements_text(new)) and before != after:
        if old.dtype != new.dtype:
            return f"{text}: {before}, then {after}"
        return f"was {before}, and is now {after}{extent * (new.size != 1)}"
    return text + extent


def _form(tensor: Stored) -> object:
    return type(tensor), tensor.dtype, tensor.dims


def weight_change(value: Value, text: str, readers: Sequence[Reader]) -> Change:
    nodes = [label(reader) for reader in dict.fromkeys(readers) if isinstance(reader, Node)]
    read_by = f" Read by {listing(nodes)}." if nodes else ""
    noun = "Constant" if value.producer else "Initializer"
    return Change("weight", value.location, f"{noun} {quote(value.name)} {text}.{read_by}")
