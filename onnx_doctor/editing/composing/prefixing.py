"""Putting a prefix on names, by category."""

from collections.abc import Collection, Iterator, MutableMapping
from typing import NamedTuple

from onnx_doctor.analysis.schemas import signature
from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.editor import repeats
from onnx_doctor.editing.names import (
    rename_functions,
    rename_values,
    require_storable,
    value_names,
)
from onnx_doctor.model.index import FunctionId, Model
from onnx_doctor.model.tensors import SparseTensor
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import quote


class Categories(NamedTuple):
    """What gets the prefix. Inputs and outputs are the main graph's; those of a subgraph are edges."""

    nodes: bool | None = True
    edges: bool | None = True
    inputs: bool | None = True
    outputs: bool | None = True
    initializers: bool | None = True
    value_infos: bool | None = True
    functions: bool | None = True


def prefix_model(
    model: Model,
    prefix: str,
    categories: Categories,
    name_map: MutableMapping[str, str] | None = None,
    keep: Collection[str] = (),
) -> dict[str, str]:
    """Edit the proto, and return the values' new names. Nothing has changed if it raises.

    What `name_map` already holds applies too: it is how a subgraph learns of renames around it.
    """
    require_storable(prefix)
    chosen = {
        name: prefix + valid_unicode(name) for name in _chosen(model, categories) if name and name not in keep
    }
    renames = {**(name_map or {}), **chosen}
    _require_distinct(value_names(model), renames)
    functions = _function_names(model, prefix) if categories.functions else {}
    rename_functions(model, functions)
    rename_values(model, renames)
    for graph in model.main_scopes if categories.nodes else ():
        for node in graph.nodes:
            node.proto.name = (name := node.name) and prefix + valid_unicode(name)
    if name_map is not None:
        name_map.update(chosen)
    return renames


def _chosen(model: Model, categories: Categories) -> Iterator[str]:
    """A port goes by the switch for ports alone, whatever else it is: a caller depends on its name."""
    ports = {port.name: bool(categories.inputs) for port in model.graph.inputs}
    for port in model.graph.outputs:
        ports[port.name] = ports.get(port.name, True) and bool(categories.outputs)
    yield from (name for name, wanted in ports.items() if wanted)
    yield from (name for name in _inner_names(model, categories) if name not in ports)


def _inner_names(model: Model, categories: Categories) -> Iterator[str]:
    for graph in model.main_scopes:
        for name, value in graph.values.items():
            if categories.initializers if value.initializer else categories.edges:
                yield name
                if isinstance(value.initializer, SparseTensor) and value.initializer.indices:
                    yield value.initializer.indices.name
        if categories.value_infos:
            yield from (entry.name for entry in graph.value_info)


def _require_distinct(names: set[str], renames: dict[str, str]) -> None:
    if len({renames.get(name, name) for name in names}) == len(names):
        return
    (one, other, *_), *_ = repeats(sorted(names), lambda name: renames.get(name, name))
    raise CompositionError(
        f"{quote(one)} and {quote(other)} would both be called {quote(renames.get(one, one))}. "
        "Choose another prefix, or rename both."
    )


def _function_names(model: Model, prefix: str) -> dict[FunctionId, str]:
    names = {
        function.id: prefix + valid_unicode(function.name) for function in model.functions if function.name
    }
    for (domain, old, _), new in names.items():
        calls = model.nodes_by_op.get(new, ())
        taken = signature(domain, new, model.opsets.get(domain)) or any(n.is_op(new, domain) for n in calls)
        if taken and new != old:
            raise CompositionError(
                f"Function {quote(old)} would be called {quote(new)}, like an operator. "
                "Choose another prefix."
            )
    return names
