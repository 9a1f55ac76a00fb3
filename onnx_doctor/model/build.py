"""Indexing a model, or a graph that stands outside one or outside its index.

A name resolves as it would in a run from top to bottom: to the latest definition before the reader,
in the innermost scope that has one. Failing that it resolves to a later definition, which is an
early read, or else it dangles.
"""

import gc
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from onnx import (
    IR_VERSION,
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    SparseTensorProto,
    TensorProto,
    TrainingInfoProto,
)

from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.index import Declaration, Function, Graph, Model, Node, Value, canonical_domain
from onnx_doctor.model.payloads import Payloads
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import decode, quote

_NESTED = frozenset({"t", "g", "sparse_tensor", "tensors", "graphs", "sparse_tensors"})
_WORTH_COLLECTING = 20_000
_FIELDS = NodeProto.DESCRIPTOR.fields_by_name
_INPUT, _OUTPUT, _ATTRIBUTE = _FIELDS["input"], _FIELDS["output"], _FIELDS["attribute"]
_NAME, _OP_TYPE, _DOMAIN = _FIELDS["name"], _FIELDS["op_type"], _FIELDS["domain"]
_ANNOTATIONS = frozenset(_FIELDS[name] for name in ("doc_string", "metadata_props", "device_configurations"))

Unresolved = list[tuple[str, Node | Declaration, int]]
"""Name, reader and operand position."""


class _Holder(NamedTuple):
    """Stands in for a `ModelProto` around a graph. A real one would copy the graph, weights and all."""

    graph: GraphProto
    opset_import: Sequence[OperatorSetIdProto] = ()
    functions: Sequence[FunctionProto] = ()
    training_info: Sequence[TrainingInfoProto] = ()
    ir_version: int = IR_VERSION


def index_model(
    proto: ModelProto,
    *,
    payloads: Payloads | None = None,
    snapshot: Snapshot | None = None,
    folder: Path | None = None,
) -> Model:
    model = Model(proto, payloads or {}, snapshot, folder)
    _fill(model)
    return model


def reindex(model: Model) -> Model:
    """A fresh index of a model whose proto was edited."""
    return index_model(model.proto, payloads=model.payloads, snapshot=model.snapshot, folder=model.folder)


def copy_of(model: Model) -> Model:
    """One that can be edited without a change to `model`. Weights that were left on disk are shared."""
    proto = ModelProto()
    proto.CopyFrom(model.proto)
    return index_model(proto, payloads=dict(model.payloads), snapshot=model.snapshot, folder=model.folder)


def dismantle(model: Model) -> None:
    """Cut the links of an outdated index, so that whoever still holds a part does not keep it all alive.

    `reindex` still works on it.
    """
    is_large = len(model.nodes) + len(model.tensors) > _WORTH_COLLECTING
    for node in model.nodes:
        node.inputs, node.outputs = [], []
    for graph in model.graphs:
        graph.nodes, graph.initializers, graph.value_info, graph.values = [], [], [], {}
    model.nodes, model.tensors, model.nodes_by_op, model.facts = [], [], {}, {}
    model.annotated_nodes = []
    if is_large:
        gc.collect()


def index_graph(
    graph: GraphProto, around: ModelProto | None = None, payloads: Payloads | None = None
) -> Model:
    """Index the graph itself, so that edits reach it. What it reads from outside dangles.

    `around` lends it opsets and functions. A graph from a skeleton needs that model's `payloads`.
    """
    holder = _Holder(graph, around.opset_import, around.functions) if around else _Holder(graph)
    return index_model(cast(ModelProto, holder), payloads=payloads)


@cache
def empty_model() -> Model:
    """For reading a tensor that belongs to no model."""
    return index_model(ModelProto())


def graphs_in(attribute: AttributeProto) -> list[GraphProto]:
    return [attribute.g, *attribute.graphs] if attribute.HasField("g") else list(attribute.graphs)


def training_graphs(model: Model) -> list[GraphProto]:
    return [
        getattr(info, field)
        for info in model.proto.training_info
        for field in ("initialization", "algorithm")
        if info.HasField(field)
    ]


def side_graphs(model: Model) -> list[GraphProto]:
    """The graphs that the index leaves out: those of `training_info`, and the defaults of functions."""
    defaults = (each for function in model.functions for each in function.proto.attribute_proto)
    return training_graphs(model) + [graph for each in defaults for graph in graphs_in(each)]


def _fill(model: Model) -> None:
    for root in (model.graph, *model.functions):
        for _, reader, operand in _fill_graph(root):
            if isinstance(reader, Node):
                reader.graph.dangling.append((reader, operand))
    for function in model.functions:
        function.defaults = _attributes(function.proto.attribute_proto, function)
    _link_calls(model)
    for node in model.nodes_by_op.get("Constant", ()):
        node.constant = _value_of(node) if node.is_op("Constant") else None


def _value_of(constant: Node) -> Tensor | SparseTensor | None:
    stored = constant.attribute("value") or constant.attribute("sparse_value")
    if isinstance(stored, Tensor | SparseTensor):
        return stored
    for attribute in constant.attributes.values():
        if attribute.name.startswith("value") and (proto := attribute.as_tensor()):
            return Tensor(proto, constant.graph.model, constant, _attribute_role(attribute.name))
    return None


def _fill_graph(graph: Graph) -> Unresolved:
    graph.model.graphs.append(graph)
    _fill_sources(graph)
    unresolved = _fill_nodes(graph)
    for index, entry in enumerate(graph.proto.output[:]):
        output = Declaration(graph, "output", index, entry)
        graph.outputs.append(output)
        if value := graph.find(output.name):
            _connect(value, output, 0)
        else:
            unresolved.append((output.name, output, 0))
    for index, entry in enumerate(graph.proto.value_info):
        declaration = Declaration(graph, "value_info", index, entry)
        graph.value_info.append(declaration)
        if value := graph.values.get(declaration.name):
            value.declare(declaration)
    return _resolve_early_reads(graph, unresolved)


def _fill_sources(graph: Graph) -> None:
    for index, entry in enumerate(graph.proto.input[:]):
        port = Declaration(graph, "input", index, entry)
        _define(Value(port.name, graph, None, index)).declare(port)
        graph.inputs.append(port)
    if not isinstance(graph.proto, GraphProto):
        return
    protos: list[TensorProto | SparseTensorProto] = [
        *graph.proto.initializer,
        *graph.proto.sparse_initializer,
    ]
    for index, proto in enumerate(protos):
        name = decode(proto.name if isinstance(proto, TensorProto) else proto.values.name)
        value = graph.values.get(name)
        if value is None and name and graph.parent is None:
            value = graph.values[name] = Value(name, graph, None, index)
        elif value is None or value.initializer is not None:
            value = _define(Value(name, graph, None, index))
        value.initializer = _tensor(proto, graph.model, value, "initializer")
        graph.initializers.append(value.initializer)


def _fill_nodes(graph: Graph) -> Unresolved:
    """This loop is much of a big model's check, so the usual cases are spelled out in it."""
    model, values, is_root = graph.model, graph.values, graph.parent is None
    unresolved: Unresolved = []
    operators: dict[str | bytes, tuple[str, list[Node]]] = {}
    for index, proto in enumerate(graph.proto.node[:]):
        # Asking a message for an empty list costs 350 bytes for as long as the message is held.
        fields: dict[object, Any] = dict(proto.ListFields())
        reads, writes = fields.pop(_INPUT, ())[:], fields.pop(_OUTPUT, ())[:]
        if (stored := fields.pop(_OP_TYPE, "")) not in operators:
            op_type = sys.intern(decode(stored))
            operators[stored] = op_type, model.nodes_by_op.setdefault(op_type, [])
        op_type, alike = operators[stored]
        node = Node(proto, graph, index, op_type, list(map(values.get, reads)))
        graph.nodes.append(node)
        model.nodes.append(node)
        alike.append(node)
        for value in node.inputs:
            if value:
                value.consumers.append(node)
        if not all(node.inputs):
            unresolved += _connect_others(node, reads)
        if len(fields) > (_NAME in fields):
            unresolved += _fill_details(node, fields)
        if is_root and len(writes) == 1 and (name := writes[0]) not in values and type(name) is str and name:
            value = values[name] = Value(name, graph, node, 0)
            node.outputs = [value]
        else:
            node.outputs = [
                _define(Value(decode(name), graph, node, at)) if name else None
                for at, name in enumerate(writes)
            ]
    return unresolved


def _connect_others(node: Node, names: Sequence[str | bytes]) -> Unresolved:
    """The operands that its own graph has not defined under that very name so far."""
    unresolved: Unresolved = []
    for at, name in enumerate(map(decode, names)):
        if name and node.inputs[at] is None:
            if value := node.graph.find(name):
                _connect(value, node, at)
            else:
                unresolved.append((name, node, at))
    return unresolved


def _fill_details(node: Node, fields: Mapping[object, Any]) -> Unresolved:
    if _DOMAIN in fields:
        node.domain = canonical_domain(fields[_DOMAIN])
    if not _ANNOTATIONS.isdisjoint(fields):
        node.graph.model.annotated_nodes.append(node)
    if _ATTRIBUTE in fields:
        node.attributes = _attributes(fields[_ATTRIBUTE][:], node)
    return [each for subgraph in node.subgraphs for each in _fill_graph(subgraph)] if node.subgraphs else []


def _define(value: Value) -> Value:
    graph = value.graph
    if value.name:
        if earlier := graph.find(value.name):
            graph.redefinitions.append((value, earlier))
        graph.values[value.name] = value
    return value


def _connect(value: Value, reader: Node | Declaration, operand: int) -> Node | Declaration:
    """Record the read, and return the reader or the node around it that is in the value's graph."""
    if isinstance(reader, Node):
        reader.inputs[operand] = value
        value.consumers.append(reader)
    else:
        value.declare(reader)
    while reader.graph is not value.graph and reader.graph.owner:
        reader.graph.captures[value] = None
        reader = reader.graph.owner
    return reader


def _resolve_early_reads(graph: Graph, unresolved: Unresolved) -> Unresolved:
    remaining = []
    for name, reader, operand in unresolved:
        if value := graph.values.get(name):
            outermost = _connect(value, reader, operand)
            if isinstance(outermost, Node):
                graph.early_reads.append((outermost, value))
        else:
            remaining.append((name, reader, operand))
    return remaining


def _attributes(protos: Iterable[AttributeProto], owner: Node | Function) -> dict[str, Attribute]:
    attributes = {}
    for proto in protos:
        attribute = Attribute(proto)
        attributes[attribute.name] = attribute
        if not _NESTED.isdisjoint(attribute.filled):
            _fill_nested(attribute, owner)
    return attributes


def _fill_nested(attribute: Attribute, owner: Node | Function) -> None:
    model = owner.graph.model if isinstance(owner, Node) else owner.model
    if attribute.filled == ("t",):  # as in every Constant
        attribute.tensors = (_tensor(attribute.proto.t, model, owner, _attribute_role(attribute.name)),)
        return
    tensors: list[Tensor | SparseTensor] = []
    graphs: list[Graph] = []
    for field in attribute.filled:
        if field not in _NESTED:
            continue
        stored, is_list = getattr(attribute.proto, field), field.endswith("s")
        for index, proto in enumerate(stored if is_list else [stored]):
            slot = f"{attribute.name}/{index}" if is_list else attribute.name
            if not isinstance(proto, GraphProto):
                tensors.append(_tensor(proto, model, owner, _attribute_role(slot)))
            elif isinstance(owner, Node):  # a function's default graph has no scope until it is used
                graphs.append(Graph(proto, model, owner, slot, len(owner.subgraphs) + len(graphs)))
    attribute.tensors, attribute.graphs = tuple(tensors), tuple(graphs)
    if isinstance(owner, Node):
        owner.subgraphs += attribute.graphs


@lru_cache(maxsize=256)
def _attribute_role(slot: str) -> str:
    return f"attribute {quote(slot)}"


def _tensor(
    proto: TensorProto | SparseTensorProto, model: Model, owner: Value | Node | Function, role: str
) -> Tensor | SparseTensor:
    if isinstance(proto, TensorProto):
        model.tensors.append(Tensor(proto, model, owner, role))
        return model.tensors[-1]
    sparse = SparseTensor(proto, model, owner, f"sparse {role}")
    model.sparse_tensors.append(sparse)
    model.tensors += [part for part in (sparse.values, sparse.indices) if part]
    return sparse


def _link_calls(model: Model) -> None:
    functions = {function.id: function for function in reversed(model.functions)}
    for name in dict.fromkeys(function.name for function in model.functions):
        for node in model.nodes_by_op.get(name, ()):
            function = functions.get((node.domain, name, decode(node.proto.overload)))
            if function and not _is_standard(node):
                node.function = function
                function.callers.append(node)
                if isinstance(node.graph.root, Function):
                    node.graph.root.calls.append(node)


def _is_standard(node: Node) -> bool:
    """Whether onnx has an operator for the node. That wins over a local function of the same name."""
    from onnx.defs import has

    if not (node.domain.isascii() and node.op_type.isascii()):
        return False
    return has(node.op_type, max(0, min(node.opset or 0, 2**31 - 1)), node.domain)
