"""New names for a model's ports, and for its axes."""

from collections.abc import Collection, Mapping

from onnx_doctor.analysis.algebra.parsing import with_names
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.names import FreshNames, rename_values, require_storable, value_names
from onnx_doctor.editing.shapes.axis_names import expressions_among, named_dims, symbols_among
from onnx_doctor.model.build import reindex
from onnx_doctor.model.index import Model
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import decode, listing, quote


def rename_ports(model: Model, renames: Mapping[str, str]) -> tuple[Model, list[str]]:
    """All at once, so that two names can be swapped. An inner value gives way to a port."""
    ports = dict.fromkeys(port.name for port in (*model.graph.inputs, *model.graph.outputs))
    _require_known(renames, ports, "input or output")
    owners: dict[str, str] = {}
    for name in ports:
        if (other := owners.setdefault(new := renames.get(name, name), name)) != name:
            raise EditError(f"{quote(other)} and {quote(name)} would both be called {quote(new)}.")
    taken = value_names(model)
    fresh = FreshNames(taken, renames.values())
    aside = {new: fresh(new) for new in renames.values() if new in taken}
    outer = {name: new for name, new in aside.items() if name not in ports}
    rename_values(model, {**outer, **renames}, aside)
    notes = [f"Renamed {quote(old)} to {quote(new)}." for old, new in renames.items()]
    notes += [f"The inner value {quote(old)} is now {quote(new)}." for old, new in outer.items()]
    return reindex(model), notes


def rename_dims(model: Model, renames: Mapping[str, str]) -> tuple[Model, list[str]]:
    """A name that is taken says that the two axes are equal, and is refused where they are not."""
    names = {decode(dim.dim_param) for dim in named_dims(model)}
    known = names | symbols_among(names, expressions_among(names))
    _require_known(renames, sorted(known), "dimension")
    joins = len({renames.get(name, name) for name in known}) < len(known)
    before = _conflicts(model) if joins else {}
    respell_dims(model, renames)
    model = reindex(model)
    if joins and (conflicts := [text for place, text in _conflicts(model).items() if place not in before]):
        raise EditError(f"One name would stand for two sizes. {conflicts[0]}")
    return model, [f"Renamed the dimension {quote(old)} to {quote(new)}." for old, new in renames.items()]


def respell_dims(model: Model, renames: Mapping[str, str]) -> None:
    """In every declaration, also inside expressions such as `past + seq`."""
    dims = list(named_dims(model, functions=True))
    expressions = expressions_among({decode(dim.dim_param) for dim in dims})
    for dim in dims:
        name = decode(dim.dim_param)
        new = renames.get(name) or (with_names(name, renames) if name in expressions else name)
        if new != name:
            dim.dim_param = valid_unicode(new)


def _conflicts(model: Model) -> dict[str, str]:
    faults = analyse(model).faults.get(FaultKind.DIMENSION_NAME_CONFLICT, ())
    return {fault.subject.location: fault.text for fault in faults}


def _require_known(renames: Mapping[str, str], known: Collection[str], kind: str) -> None:
    for old, new in renames.items():
        if old not in known:
            real = listing(map(quote, known), most=50) or "none"
            raise EditError(f"The model has no {kind} named {quote(old)}. It has {real}.")
        if not new:
            raise EditError(f"The new name for {quote(old)} is empty.")
        require_storable(new)
