"""Names: where a model mentions them, new ones, and renaming."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from onnx import GraphProto

from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.build import index_graph, side_graphs, training_graphs
from onnx_doctor.model.index import Declaration, FunctionId, Graph, Model, Node, Value
from onnx_doctor.model.tensors import SparseTensor
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import decode, quote

Renames = Mapping[str, str]


def require_storable(name: str) -> None:
    """Protobuf reads a name that is not UTF-8, but sets none."""
    if valid_unicode(name) != name:
        raise EditError(f"The name {quote(name)} is not UTF-8, so nothing new can refer to it.")


class FreshNames:
    def __init__(self, *taken: Iterable[str], first_suffix: int = 2) -> None:
        self._first_suffix = first_suffix
        self._taken = set[str]().union(*taken)
        self._counts: dict[str, int] = {}

    def __call__(self, stem: str) -> str:
        """`stem`, or else `stem` with the first free suffix, such as `stem_2`."""
        name = stem = valid_unicode(stem)
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, self._first_suffix - 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name


class Mention(NamedTuple):
    """One place that holds a value's name: a position in a list of names, or a field of a message."""

    holder: Any
    key: int | str
    value: Value | None
    """None if nothing has that name."""

    @classmethod
    def of(cls, entry: Declaration) -> "Mention":
        if entry.proto is None:
            return cls(getattr(entry.graph.proto, entry.role), entry.index, entry.value)
        return cls(entry.proto, "name", entry.value)

    @property
    def name(self) -> str:
        return decode(self.holder[self.key] if isinstance(self.key, int) else getattr(self.holder, self.key))

    def rename(self, name: str) -> None:
        if isinstance(self.key, int):
            self.holder[self.key] = name
        else:
            setattr(self.holder, self.key, name)


def mentions(graph: Graph) -> Iterator[Mention]:
    """Every place in one scope that names a value."""
    for node in graph.nodes:
        for names, values in ((node.proto.input, node.inputs), (node.proto.output, node.outputs)):
            yield from (Mention(names, position, value) for position, value in enumerate(values))
    yield from _side_mentions(graph)


def _side_mentions(graph: Graph) -> Iterator[Mention]:
    """All but the operands and results of nodes. All renaming goes by this list."""
    captured = {value.name: value for value in graph.captures}

    def find(name: str) -> Value | None:
        return graph.values.get(name) or captured.get(name) or graph.find(name)

    for node in graph.nodes if graph.model.annotated_nodes else ():
        for configuration in node.proto.device_configurations:
            own = {value.name: value for value in (*node.outputs, *node.inputs) if value}
            for spec in configuration.sharding_spec:
                name = decode(spec.tensor_name)
                yield Mention(spec, "tensor_name", own.get(name) or find(name))
    for entry in (*graph.inputs, *graph.outputs, *graph.value_info):
        yield Mention.of(entry)._replace(value=entry.value or find(entry.name))
    for tensor in graph.initializers:
        assert isinstance(tensor.owner, Value)
        yield Mention(
            (tensor.values if isinstance(tensor, SparseTensor) else tensor).proto, "name", tensor.owner
        )
        if isinstance(tensor, SparseTensor) and tensor.indices and tensor.indices.name:
            yield Mention(tensor.indices.proto, "name", tensor.owner)
    for holder, field in _annotated(graph):
        yield Mention(holder, field, find(decode(getattr(holder, field))))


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
    if not any(old != new for renames in (outer, inner or {}) for old, new in renames.items()):
        return
    for part in (model, *map(index_graph, training_graphs(model))):
        renames = {graph: outer if inner is None or graph.is_main else inner for graph in part.main_scopes}
        for graph in renames:
            _rename_in(graph, renames, outer)
    for info in model.proto.training_info:
        for binding in (*info.initialization_binding, *info.update_binding):
            for field in ("key", "value"):
                if new := outer.get(decode(getattr(binding, field))):
                    setattr(binding, field, new)


def _rename_in(graph: Graph, renames: Mapping[Graph, Renames], undefined: Renames) -> None:
    """`renames` goes by the scope that defines a value."""
    others = list(_side_mentions(graph))
    others += [Mention(node.proto.input, operand, None) for node, operand in graph.dangling]
    for node in _touched(graph, renames):  # a `Mention` for each operand would take three times as long
        for position, value in enumerate(node.inputs):
            if value and (new := renames[value.graph].get(value.name)):
                node.proto.input[position] = new
        for position, value in enumerate(node.outputs):
            if value and (new := renames[graph].get(value.name)):
                node.proto.output[position] = new
    for mention in others:
        chosen = renames[mention.value.graph] if mention.value else undefined
        if (name := mention.name) and (new := chosen.get(name)):
            mention.rename(new)


def _touched(graph: Graph, renames: Mapping[Graph, Renames]) -> Iterable[Node]:
    """The nodes that may name a renamed value. Where a graph on its own has few, they are looked up."""
    if len(renames) > 1 or graph.redefinitions or len(renames[graph]) > len(graph.nodes) // 4:
        return graph.nodes
    values = filter(None, map(graph.values.get, renames[graph]))
    return {node for value in values for node in (value.producer, *value.consumers) if node}


def follow_renames(model: Model, renames: Renames) -> None:
    """Bring the index up to date after `rename_values`, if that kept all different names different."""
    model.facts.clear()
    for graph in model.main_scopes:
        hidden = (earlier for _, earlier in graph.redefinitions if earlier.graph is graph)
        for value in (*graph.values.values(), *hidden):
            value.name = renames.get(value.name, value.name)
        for entry in (*graph.inputs, *graph.outputs, *graph.value_info):
            entry.name = renames.get(entry.name, entry.name)
        graph.values = {value.name: value for value in graph.values.values()}
        vars(graph).pop("location", None)


def _annotated(graph: Graph) -> Iterator[tuple[Any, str]]:
    """Each message and field by which a quantization annotation names a value."""
    for annotation in graph.proto.quantization_annotation if isinstance(graph.proto, GraphProto) else ():
        yield annotation, "tensor_name"
        yield from ((entry, "value") for entry in annotation.quant_parameter_tensor_names)


def rename_functions(model: Model, names: Mapping[FunctionId, str]) -> None:
    """Rename local functions with their calls. A standard operator of the same name is no call."""
    if not names:
        return
    sides = [index_graph(graph, model.proto, model.payloads) for graph in side_graphs(model)]
    for node in model.nodes + [node for side in sides for graph in side.main_scopes for node in graph.nodes]:
        if node.function and node.function.id in names:
            node.proto.op_type = names[node.function.id]
    for function in model.functions:
        if function.id in names:
            function.proto.name = names[function.id]
