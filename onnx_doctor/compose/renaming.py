"""Renaming values and functions, everywhere that a model mentions them."""

from collections.abc import Iterable, Iterator, Mapping, MutableSequence
from typing import Any

from onnx import GraphProto

from onnx_doctor.compose.errors import CompositionError
from onnx_doctor.model.build import index_graph, side_graphs, training_graphs
from onnx_doctor.model.index import FunctionId, Graph, Model, Value
from onnx_doctor.model.tensors import SparseTensor
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import decode, quote

Renames = Mapping[str, str]


def require_storable(name: str) -> None:
    """Protobuf reads a name that is not UTF-8, but sets none."""
    if valid_unicode(name) != name:
        raise CompositionError(f"The name {quote(name)} is not UTF-8, so nothing new can refer to it.")


class FreshNames:
    def __init__(self, *taken: Iterable[str]) -> None:
        self._taken = set[str]().union(*taken)
        self._counts: dict[str, int] = {}

    def __call__(self, stem: str) -> str:
        """`stem`, or else `stem_2` and so on."""
        name = stem = valid_unicode(stem)
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name


def names_in(graph: Graph) -> Iterator[str]:
    """The value names that one scope brings in: what it defines, and what it mentions in vain."""
    yield from graph.values
    yield from (node.input_names[operand] for node, operand in graph.dangling)
    mentioned = [entry.name for entry in (*graph.outputs, *graph.value_info)]
    mentioned += [decode(getattr(holder, field)) for holder, field in _annotated(graph)]
    yield from (name for name in mentioned if name and graph.find(name) is None)


def value_names(model: Model) -> set[str]:
    """Those of the main graph, its subgraphs and `training_info`."""
    parts = (model, *map(index_graph, training_graphs(model)))
    return {name for part in parts for graph in part.main_scopes for name in names_in(graph)}


def rename_values(model: Model, outer: Renames, inner: Renames | None = None) -> None:
    """Rename the main graph's values by `outer`, and those of its subgraphs by `inner` if it is given.

    All renames happen at once, so two names can be swapped. The index is out of date afterwards.
    """
    for part in (model, *map(index_graph, training_graphs(model))):
        renamer = _Renamer(part.graph, outer, outer if inner is None else inner)
        for graph in part.main_scopes:
            renamer.rename(graph)
    for info in model.proto.training_info:
        for binding in (*info.initialization_binding, *info.update_binding):
            for field in ("key", "value"):
                if new := outer.get(decode(getattr(binding, field))):
                    setattr(binding, field, new)


class _Renamer:
    def __init__(self, main: Graph, outer: Renames, inner: Renames) -> None:
        self._main, self._outer, self._inner = main, outer, inner

    def rename(self, graph: Graph) -> None:
        for node in graph.nodes:
            self._list(node.proto.input, node.inputs)
            self._list(node.proto.output, node.outputs)
            for configuration in node.proto.device_configurations:
                for spec in configuration.sharding_spec:
                    self._field(spec, "tensor_name", graph.find(decode(spec.tensor_name)))
        for entry in (*graph.inputs, *graph.outputs, *graph.value_info):
            self._field(entry.proto, "name", entry.value or graph.find(entry.name))
        for tensor in graph.initializers:
            parts = (tensor.values, tensor.indices) if isinstance(tensor, SparseTensor) else (tensor,)
            for part in filter(None, parts):
                self._field(part.proto, "name", graph.find(tensor.name))
        for holder, field in _annotated(graph):
            self._field(holder, field, graph.find(decode(getattr(holder, field))))

    def _new(self, name: str | bytes, value: Value | None) -> str | None:
        return (self._inner if value and value.graph is not self._main else self._outer).get(decode(name))

    def _list(self, names: MutableSequence[str], values: list[Value | None]) -> None:
        for position, (name, value) in enumerate(zip(names[:], values, strict=True)):
            if name and (new := self._new(name, value)):
                names[position] = new

    def _field(self, holder: Any, field: str, value: Value | None) -> None:
        if (name := getattr(holder, field)) and (new := self._new(name, value)):
            setattr(holder, field, new)


def _annotated(graph: Graph) -> Iterator[tuple[Any, str]]:
    """Each message and field by which a quantization annotation names a value."""
    for annotation in graph.proto.quantization_annotation if isinstance(graph.proto, GraphProto) else ():
        yield annotation, "tensor_name"
        yield from ((entry, "value") for entry in annotation.quant_parameter_tensor_names)


def rename_functions(model: Model, names: Mapping[FunctionId, str]) -> None:
    """Rename local functions with their calls. A standard operator of the same name is no call."""
    if not names:
        return
    sides = [index_graph(graph, model.proto) for graph in side_graphs(model)]
    for node in model.nodes + [node for side in sides for graph in side.main_scopes for node in graph.nodes]:
        if node.function and node.function.id in names:
            node.proto.op_type = names[node.function.id]
    for function in model.functions:
        if function.id in names:
            function.proto.name = names[function.id]
