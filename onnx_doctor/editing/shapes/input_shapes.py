"""Fixing, freeing and naming the axes of a model's inputs, with the declarations that follow from them."""

from collections.abc import Mapping, Sequence

from onnx import TensorShapeProto

from onnx_doctor.analysis.algebra.dims import ANONYMOUS, HIGHEST_RANK, LARGEST, PLACEHOLDER_NAMES
from onnx_doctor.analysis.algebra.input_axes import declared_shape, input_axes, may_be_batch
from onnx_doctor.analysis.value_facts import from_proto
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.names import FreshNames, require_storable
from onnx_doctor.editing.shapes.accepted_sizes import AcceptedSizes, require_free
from onnx_doctor.editing.shapes.axis_names import named_dims
from onnx_doctor.editing.shapes.freeing import FreedAxis, free_axes, require_apart
from onnx_doctor.editing.shapes.propagating import (
    forget_sizes,
    forget_unproved,
    replace_names,
    set_size,
    write_inferred,
)
from onnx_doctor.editing.shapes.reconciling.hazards import hazards_of, mend
from onnx_doctor.model.build import reindex
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.types import Size, read_type
from onnx_doctor.text.wording import counted, decode, listing, quote

Place = tuple[Declaration, int]
"""An axis of an input."""


def reshape_inputs(
    model: Model, sizes: Mapping[str, int], shapes: Mapping[str, Sequence[Size]]
) -> tuple[Model, list[str]]:
    """An axis that gets another number, or no name, is first freed under a name of its own."""
    before, accepted = _ports(model), AcceptedSizes(model)
    hazards = hazards_of(model)
    wanted = _wanted(model, sizes, shapes)
    freed, final = _name_freed(model, wanted)
    _declare(model, wanted)
    model = reindex(model)
    notes: list[str] = []
    if freed:
        model, notes = free_axes(model, freed)
        notes += require_free(model, {axis.name: axis.old for axis in freed if axis.old is not None}, final)
        notes += require_apart(model, freed)
        if final:
            replace_names(model, final)
            model = reindex(model)
    accepted.require_fitting(model)
    model, said = mend(model, lambda: [hazards])
    notes += said
    write_inferred(model)
    changed = [f"{port} is now {text}." for port, text in _ports(model).items() if text != before[port]]
    return reindex(model), (changed or ["The inputs have these shapes already."]) + notes


def _name_freed(model: Model, wanted: dict[Place, Size]) -> tuple[list[FreedAxis], dict[str, int | None]]:
    """Give a name in `wanted` to each axis that loses its number. Also returns what those names stand for.

    Axes share one if they go from one number to another together, or are batches that had one size.
    """
    fresh = FreshNames((decode(dim.dim_param) for dim in named_dims(model)), map(str, wanted.values()))
    interim: dict[tuple[int, Size, Place | None], str] = {}
    freed: dict[str, FreedAxis] = {}
    for (port, at), new in wanted.items():
        if not isinstance(old := _size(port, at), int):
            continue
        is_batch = may_be_batch(new if isinstance(new, str) else "", declared_shape(port), at)
        if not isinstance(name := new, str):
            if (key := (old, new, None if new or is_batch else (port, at))) not in interim:
                interim[key] = fresh(f"{port.name}.{at}")
            name = wanted[port, at] = interim[key]
        known = freed.get(name, FreedAxis(name, old, is_batch))
        freed[name] = FreedAxis(name, old if known.old == old else None, is_batch or known.is_batch)
    final = {name: new if isinstance(new, int) else None for (_, new, _), name in interim.items()}
    return list(freed.values()), final


def _ports(model: Model) -> dict[str, str]:
    return {
        f"{port.role.capitalize()} {quote(port.name)}": str(from_proto(port.proto.type))
        for port in (*model.graph.inputs, *model.graph.outputs)
        if port.proto and not (port.value and port.value.initializer and model.lists_weights_as_inputs)
    }


def _dims(port: Declaration) -> list[TensorShapeProto.Dimension]:
    return read_type(port.proto.type).dimensions if port.proto else []


def _size(port: Declaration, at: int) -> Size:
    dim = _dims(port)[at]
    return _plain(dim.dim_value if dim.HasField("dim_value") else decode(dim.dim_param) or None)


def _plain(size: Size) -> Size:
    """None for the negative numbers and the placeholders that stand for any size."""
    return None if str(size).lower() in PLACEHOLDER_NAMES or (isinstance(size, int) and size < 0) else size


def _wanted(
    model: Model, sizes: Mapping[str, int], shapes: Mapping[str, Sequence[Size]]
) -> dict[Place, Size]:
    """The axes that change. A number for a named axis goes to all inputs that have the name."""
    wanted: dict[Place, Size] = {}
    ports = {port.name: port for port in model.graph.inputs}
    for name, shape in shapes.items():
        if name not in ports:
            raise _unknown("input", name, list(ports))
        _require_rank(ports[name], len(shape))
        wanted |= {(ports[name], at): _plain(_checked(size)) for at, size in enumerate(shape)}
    axes = {axis.label: axis for axis in input_axes(model).values()}
    for name, size in sizes.items():
        if name not in axes:
            raise _unknown("dynamic input dimension", name, list(axes))
        if not isinstance(_checked(size), int) or size < 0:
            raise EditError(f"The size of {quote(name)} must be a whole number of 0 or more.")
    for name, axis in axes.items():
        given = (sizes.get(name), *map(wanted.get, axis.places))
        numbers = sorted({size for size in given if isinstance(size, int)})
        if len(numbers) > 1:
            raise EditError(f"The dimension {quote(name)} cannot be both {listing(numbers)}.")
        for place in axis.places if numbers else ():
            if place not in wanted or (name in sizes and wanted[place] in (name, None)):
                wanted[place] = numbers[0]
    return {place: size for place, size in wanted.items() if size != _size(*place)}


def _checked(size: Size) -> Size:
    if isinstance(size, str):
        require_storable(size)
    if isinstance(size, bool) or size == "" or not isinstance(size, int | str | None):
        raise EditError(f"A size is a whole number, a name or None, not {size!r}.")
    if isinstance(size, int) and size > LARGEST:
        raise EditError(f"The size {size} does not fit in 64 bits.")
    return size


def _unknown(kind: str, name: str, known: list[str]) -> EditError:
    real = listing(map(quote, known), most=50) or "none"
    return EditError(f"The model has no {kind} named {quote(name)}. It has {real}.")


def _require_rank(port: Declaration, rank: int) -> None:
    """An input that declares no shape gets this rank."""
    assert port.proto
    declared = read_type(port.proto.type)
    if declared.kind != "tensor":
        raise EditError(f"Input {quote(port.name)} is no tensor, so it takes no shape.")
    if rank > HIGHEST_RANK:
        raise EditError(f"A shape may have {HIGHEST_RANK} axes, not {rank}.")
    if declared.shape is None:
        declared.proto.shape.CopyFrom(TensorShapeProto(dim=[{}] * rank))
    elif len(declared.shape) != rank:
        raise EditError(
            f"Input {quote(port.name)} is {from_proto(port.proto.type)}, so its shape needs "
            f"{counted(len(declared.shape), 'size')}, not {rank}."
        )


def _declare(model: Model, wanted: Mapping[Place, Size]) -> None:
    """Change the inputs, and take out of the other declarations what no longer holds."""
    successors: dict[str, Size] = {}
    parted, axes = set(), input_axes(model)
    numbered = {place for place, size in wanted.items() if isinstance(size, int)}
    forget_unproved(model, [name for name, axis in axes.items() if numbered.intersection(axis.places)])
    for name, axis in axes.items():
        news = {wanted.get(place, name) for place in axis.places}
        if len(news) > 1:
            parted.add(name)
        elif news != {name} and not name.startswith(ANONYMOUS):
            successors[name] = news.pop()
    forget_sizes(model, [port.value for port, at in wanted if isinstance(_size(port, at), int)])
    replace_names(model, dict.fromkeys(parted), in_inputs=False)
    replace_names(model, successors)
    for (port, at), size in wanted.items():
        set_size(_dims(port)[at], size)
