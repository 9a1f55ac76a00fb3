"""The sizes for which PyTorch's dynamo exporter says that its trace holds.

It lists them under its own symbols, as `{s23: VR[0, int_oo], s27: VR[0, 32]}`, and then renames the axes. Two
things tie a symbol to an axis: the list follows the order of the inputs, and a symbol's number is a hash of
its place. The text is the model's, so whatever does not add up gives no range.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onnx import StringStringEntryProto

from onnx_doctor.analysis.algebra.input_axes import Axis, input_axes
from onnx_doctor.analysis.sizes.patterns import Pattern
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.text.wording import decode

_RANGES = "pkg.torch.export.ExportedProgram.range_constraints"
_ARGUMENT = "pkg.torch.onnx.original_node_name"
_RANGE = re.compile(r": VR\[(-?[0-9]{1,19}|-int_oo), ([0-9]{1,19}|int_oo)\](?:, |\}\Z)")
_SYMBOL = re.compile(r"\bs[0-9]+\b")
_LONGEST_TEXT = 1 << 16
"""Room for some 3,000 symbols, where the cache of a large language model has a few hundred."""
_ASSUMED_LEAST = 2
"""PyTorch traces as if no size were 0 or 1, and lets those through all the same."""
_ENDLESS = 1 << 62
_ANY = Pattern(0)


class _Entry(NamedTuple):
    size: str
    """A symbol, or a formula of symbols."""
    sizes: Pattern


@once_per_model
def traced_ranges(model: Model) -> dict[str, Pattern]:
    """By symbol, the axes of the inputs that the record bounds. Other sizes may run, and be wrong."""
    entries = _entries(_metadata(model.graph.proto.metadata_props, _RANGES))
    if all(entry.sizes == _ANY for entry in entries):
        return {}
    found = {axis.name: _range_of(axis, near, entries) for axis, near in _candidates(model, entries)}
    return {name: sizes for name, sizes in found.items() if sizes != _ANY}


def _metadata(entries: Sequence[StringStringEntryProto], key: str) -> str:
    return next((decode(entry.value) for entry in entries if entry.key == key), "")


def _entries(text: str) -> list[_Entry]:
    """Without the symbols for sizes that depend on data, which no input has."""
    if len(text) > _LONGEST_TEXT or not text.startswith("{"):
        return []
    *fields, rest = _RANGE.split(text[1:])
    triples = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    entries = [_Entry(size, _pattern(low, high)) for size, low, high in triples if _SYMBOL.search(size)]
    return [] if rest or any(": " in entry.size for entry in entries) else entries


def _pattern(low: str, high: str) -> Pattern:
    least = 0 if low == "-int_oo" or int(low) <= _ASSUMED_LEAST else int(low)
    greatest = _ENDLESS if high == "int_oo" else int(high)
    return Pattern(least, greatest if greatest < _ENDLESS else None) if max(least, 1) <= greatest else _ANY


def _candidates(model: Model, entries: list[_Entry]) -> Iterator[tuple[Axis, list[_Entry]]]:
    """Each axis, with the entries that may be its own by their order. No entries, if the inputs were edited.

    The first place of an axis has an entry. A later one may have one too, and so may a formula's symbol.
    """
    axes = list(input_axes(model).values())
    places = sorted((port.index, at) for axis in axes for port, at in axis.places)
    number = {place: count for count, place in enumerate(places)}
    formulas = " ".join(entry.size for entry in entries if not _SYMBOL.fullmatch(entry.size))
    spare, optional = len(entries) - len(axes), len(places) - len(axes) + len(set(_SYMBOL.findall(formulas)))
    for count, axis in enumerate(axes):
        port, at = axis.places[0]
        earlier = number[port.index, at] - count
        first, last = count + max(0, spare - (optional - earlier)), count + min(spare, earlier)
        yield axis, entries[first : last + 1] if 0 <= spare <= optional else []


def _range_of(axis: Axis, near: list[_Entry], entries: list[_Entry]) -> Pattern:
    """Where several entries may be its own, the range that holds them all."""
    symbol = _symbol_at(*axis.places[0])
    if named := next((entry for entry in entries if entry.size == symbol), None):
        return named.sizes if named in near or not near else _ANY
    ends = [entry.sizes.greatest for entry in near]
    greatest = max(filter(None, ends)) if ends and all(ends) else None
    return Pattern(min((entry.sizes.least for entry in near), default=0), greatest)


def _symbol_at(port: Declaration, at: int) -> str:
    """PyTorch's name for that size, if the input is a plain argument and no other size took the name."""
    from hashlib import sha256

    argument = _metadata(port.proto.metadata_props if port.proto else (), _ARGUMENT) or port.name
    return f"s{int(sha256(f'L[{argument!r}].size()[{at}]'.encode()).hexdigest(), 16) % 100}"
