"""The inputs and outputs of two models."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import NOTHING, Info, from_proto, types_clash
from onnx_doctor.changes.change import Change
from onnx_doctor.changes.pairing import paired
from onnx_doctor.inspection.value_types import declared_type
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.text.wording import listing, quote

Pairs = Mapping[Declaration, Declaration]


def pair_ports(old: Model, new: Model) -> dict[Declaration, Declaration]:
    """By name. Of the rest, those that look the same or have the same place were renamed."""
    keys = (
        lambda port: port.name,
        lambda port: (_form(port), port.index),
        _form,
        lambda port: (_is_optional(port), port.index),
    )
    return paired(_inputs(old), _inputs(new), *keys) | paired(old.graph.outputs, new.graph.outputs, *keys)


def interface_changes(old: Analysis, new: Analysis, pairs: Pairs) -> Iterator[Change]:
    kept = set(pairs.values())
    sides = (_inputs(old.model), _inputs(new.model)), (old.model.graph.outputs, new.model.graph.outputs)
    for before, after in sides:
        for port in before:
            if port in pairs:
                yield from _port_changes(port, pairs[port], old, new)
            else:
                yield _change(port, "is gone", breaking=True)
        for port in after:
            if port not in kept:
                is_required = port.role == "input" and not _is_optional(port)
                need = ", and required" if is_required else ", and has a default" * _is_optional(port)
                yield _change(port, f"({type_of(port)}) is new{need}", breaking=is_required)
        yield from _order_changes([pairs[port] for port in before if port in pairs], after)


def _inputs(model: Model) -> list[Declaration]:
    """Those that a caller can feed."""
    ports = model.graph.inputs
    return [port for port in ports if not (port.value and port.value.initializer) or _is_optional(port)]


def _is_optional(port: Declaration) -> bool:
    return port.role == "input" and port.value is not None and port.value.is_overridable


def _declared(port: Declaration) -> Info:
    return from_proto(port.proto.type) if port.proto else NOTHING


def type_of(port: Declaration) -> str:
    """As it is written."""
    facts = port.proto and declared_type(port.proto.type)
    return facts["text"] if facts else "no type"


def _form(port: Declaration) -> Hashable:
    info = _declared(port)
    sizes = tuple(size if isinstance(size, int) else None for size in info.shape or ())
    return _is_optional(port), info.type_text, sizes


def _change(port: Declaration, text: str, *, breaking: bool) -> Change:
    return Change("interface", port.location, f"{port.role.title()} {quote(port.name)} {text}.", breaking)


def _port_changes(before: Declaration, after: Declaration, old: Analysis, new: Analysis) -> Iterator[Change]:
    if before.name != after.name:
        yield _change(after, f"was named {quote(before.name)}", breaking=True)
    if _is_optional(before) != _is_optional(after):
        text = "has a default now" if _is_optional(after) else "had a default, and is required now"
        yield _change(after, text, breaking=_is_optional(before))
    is_input = after.role == "input"
    breaks = _clash(_declared(before), _declared(after), is_input)
    was, now = old.info(before.value), new.info(after.value)
    if not (breaks or is_input) and _clash(was, now, is_input):
        yield _change(after, f"comes out as {now}, and came out as {was}", breaking=True)
    elif type_of(before) != type_of(after):
        yield _change(after, f"was {type_of(before)}, and is now {type_of(after)}", breaking=breaks)


def _clash(old: Info, new: Info, is_input: bool) -> bool:
    """Another type, rank or fixed size. An input also breaks by fixing what was open."""
    if types_clash(old, new):
        return True
    if old.element and new.element:
        return _clash(old.element, new.element, is_input)
    if old.shape is None or new.shape is None:
        return is_input and new.shape is not None
    return len(old.shape) != len(new.shape) or any(
        isinstance(now, int) and (was != now if isinstance(was, int) else is_input)
        for was, now in zip(old.shape, new.shape, strict=True)
    )


def _order_changes(kept: list[Declaration], ports: list[Declaration]) -> Iterator[Change]:
    """`kept` is in the old order. Inputs are fed by name, but outputs are mostly taken by position."""
    is_output = bool(kept) and kept[0].role == "output"
    order = ports if is_output else sorted(kept, key=lambda port: port.index)
    moved = [port for port, there in zip(kept, order, strict=False) if port is not there]
    if moved:
        places = listing(f"{quote(port.name)} is at {port.index}" for port in moved)
        text = f"The {moved[0].role}s have another order: {places}."
        yield Change("interface", moved[0].location, text, breaking=is_output)
