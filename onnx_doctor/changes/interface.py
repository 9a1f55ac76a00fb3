"""The inputs and outputs of two models."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, symbol_name, symbols
from onnx_doctor.analysis.algebra.input_axes import input_axes, is_generated
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import NOTHING, Info, from_proto, types_clash
from onnx_doctor.changes.change import Change
from onnx_doctor.changes.pairing import paired
from onnx_doctor.inspection.value_types import declared_type
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.text.wording import listing, quote

Pairs = Mapping[Declaration, Declaration]
_axes = once_per_model(input_axes)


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
    declared, inferred = (
        (_declared(before), _declared(after)),
        (old.info(before.value), new.info(after.value)),
    )
    swap = ", with its axes in another order"
    is_swapped = _are_swapped(*declared, old.model, new.model)
    breaks = is_swapped or _clash(*declared, is_input) or (not is_input and _is_fixed(*declared, inferred[0]))
    if not (breaks or is_input):
        comes_swapped = _are_swapped(*inferred, old.model, new.model)
        if comes_swapped or _clash(*inferred, is_input) or _comes_fixed(*inferred):
            text = f"comes out as {inferred[1]}{swap * comes_swapped}, and came out as {inferred[0]}"
            yield _change(after, text, breaking=True)
            return
    if is_swapped or type_of(before) != type_of(after):
        text = f"was {type_of(before)}, and is now {type_of(after)}{swap * is_swapped}"
        yield _change(after, text, breaking=breaks)


def _sizes(old: Info, new: Info) -> list[tuple[Dim, Dim]]:
    """Side by side. None unless both have one rank."""
    if old.element and new.element:
        return _sizes(old.element, new.element)
    return list(zip(old.shape or (), new.shape or (), strict=True)) if old.rank == new.rank else []


def _is_fixed(old: Info, new: Info, old_inferred: Info) -> bool:
    """Whether an open axis of an output is now declared with a size, other than one that it always had."""
    always = {at for at, (was, now) in enumerate(_sizes(old_inferred, new)) if was == now}
    return any(
        isinstance(now, int) and not isinstance(was, int) and at not in always
        for at, (was, now) in enumerate(_sizes(old, new))
    )


def _comes_fixed(old: Info, new: Info) -> bool:
    """Whether an axis that followed the sizes of the inputs no longer does."""
    return any(
        isinstance(now, int) and not isinstance(was, int) and was is not UNKNOWN
        for was, now in _sizes(old, new)
    )


def _are_swapped(old: Info, new: Info, old_model: Model, new_model: Model) -> bool:
    """Whether a dynamic axis has left its place for that of another."""
    pairs = [
        (_meaning(was, old_model), _meaning(now, new_model))
        for was, now in _sizes(old, new)
        if not isinstance(was, int) and not isinstance(now, int)
    ]
    moved = [(was, now) for was, now in pairs if was != now]
    return bool({was for was, _ in moved if was} & {now for _, now in moved})


def _meaning(size: Dim, model: Model) -> Hashable:
    """A name that an exporter made up may be another axis's next time, so its place in the inputs counts."""
    if size is UNKNOWN or not any(map(is_generated, symbols(size))):
        return None if size is UNKNOWN else str(size)
    axis = _axes(model).get(symbol_name(size) or "")
    return axis and (axis.places[0][0].name, axis.places[0][1])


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
