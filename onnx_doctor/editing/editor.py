"""Changes to an indexed model.

Only this module adds to, removes from or reorders a model's lists. An `Editor` holds such changes to
lists of messages until `commit`, so that the index stays true while a batch of fixes runs, and the
batch costs one pass over each list. Names and other fields change at once.

ONNX Runtime sorts nodes in its own way, and refuses a subgraph's value if an outer one of that name
then comes first. So any change to the nodes also gives such inner values names of their own.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from google.protobuf.message import Message
from onnx import AttributeProto, NodeProto, TensorProto, ValueInfoProto

from onnx_doctor.analysis.structure.namesakes import capturing_inputs, idle_shadows, later_namesakes
from onnx_doctor.analysis.structure.usage import Pruning, usage
from onnx_doctor.analysis.value_facts import Info, to_proto
from onnx_doctor.editing.names import FreshNames, Mention, mentions, names_in
from onnx_doctor.model.build import reindex
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Declaration, Graph, Model, Node, Value
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.model.wire import header
from onnx_doctor.text.wording import decode

Entry = TypeVar("Entry")


def append_copies(entries: Any, added: Iterable[Message]) -> None:
    """Add to the end of a repeated field at once. No `Editor` may have changes waiting for that field."""
    for message in added:
        entries.add().CopyFrom(message)  # `append` serializes, which fails at 2 GiB


def conversion(source: str, result: str, dtype: int, quantization: Sequence[str] = ()) -> NodeProto:
    """A Cast to that type. With a scale and a zero point, it quantizes to it, or dequantizes to a float."""
    if quantization:
        op_type = "DequantizeLinear" if dtype in FLOATS else "QuantizeLinear"
        return NodeProto(op_type=op_type, input=[source, *quantization], output=[result])
    to = AttributeProto(name="to", type=AttributeProto.INT, i=dtype)
    return NodeProto(op_type="Cast", input=[source], output=[result], attribute=[to])


class _ListEdit:
    def __init__(self, entries: Any) -> None:
        self.entries = entries
        self.removed: dict[int, Message] = {}
        self.added: list[tuple[Message | None, Message]] = []
        self.order: list[Message] = list(entries)

    def commit(self) -> None:
        # Sorting moves pointers, where deleting and inserting would copy subgraphs and take quadratic time.
        ranks = {id(entry): float(rank) for rank, entry in enumerate(self.order)}
        for successor, message in self.added:
            append_copies(self.entries, [message])
            self.order.append(self.entries[-1])  # an id is only good while its object lives
            ranks[id(self.order[-1])] = ranks[id(successor)] - 0.5 if successor else len(self.order)
        self.entries.sort(key=lambda entry: (id(entry) in self.removed, ranks[id(entry)]))
        del self.entries[len(self.entries) - len(self.removed) :]


class Editor:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._lists: dict[int, _ListEdit] = {}
        self._changes_nodes = False
        self._are_scopes_apart = False

    def _list(self, entries: Any) -> _ListEdit:
        if id(entries) not in self._lists:
            self._lists[id(entries)] = _ListEdit(entries)
        return self._lists[id(entries)]

    def _nodes(self, graph: Graph) -> _ListEdit:
        self._changes_nodes = True
        return self._list(graph.proto.node)

    def add(self, entries: Any, entry: Message) -> None:
        """Put a copy of `entry` at the end of the repeated field `entries`."""
        self._list(entries).added.append((None, entry))

    def remove(self, entries: Any, entry: Message) -> None:
        """Take `entry` out of the repeated field `entries`."""
        self._list(entries).removed[id(entry)] = entry

    def remove_node(self, node: Node) -> None:
        self._nodes(node.graph).removed[id(node.proto)] = node.proto

    def remove_initializer(self, tensor: Tensor | SparseTensor) -> None:
        assert isinstance(tensor.owner, Value)
        graph: Any = tensor.owner.graph.proto
        self.remove(
            graph.initializer if isinstance(tensor, Tensor) else graph.sparse_initializer, tensor.proto
        )

    def remove_declaration(self, entry: Declaration) -> None:
        """Remove a graph's input or output, or an entry of `value_info`."""
        assert entry.proto is not None, "a function's calls depend on its ports"
        self.remove(getattr(entry.graph.proto, entry.role), entry.proto)

    @cached_property
    def pruning(self) -> Pruning:
        """The readers that this batch has pruned so far."""
        return Pruning(usage(self.model).pinned)

    def forget(self, value: Value) -> None:
        """Remove what describes a value: its `value_info` and its quantization annotations."""
        graph: Any = value.graph.proto
        for declaration in value.declarations:
            if declaration.role == "value_info":
                self.remove_declaration(declaration)
        for annotation in self._annotations.get((value.graph, value.name), ()):
            self.remove(graph.quantization_annotation, annotation)

    @cached_property
    def _annotations(self) -> dict[tuple[Graph, str], list[Message]]:
        found: dict[tuple[Graph, str], list[Message]] = {}
        for graph in self.model.graphs:
            for annotation in getattr(graph.proto, "quantization_annotation", ()):
                found.setdefault((graph, decode(annotation.tensor_name)), []).append(annotation)
        return found

    @staticmethod
    def set_text(message: Message, field: str, text: str) -> None:
        """Set a string field. Unlike an assignment, this keeps bytes that are not UTF-8."""
        encoded = text.encode("utf-8", "surrogateescape")
        message.MergeFromString(
            header(message.DESCRIPTOR.fields_by_name[field].number, len(encoded)) + encoded
        )

    def add_node(self, graph: Graph, proto: NodeProto, before: Node | None = None) -> None:
        self._nodes(graph).added.append((before.proto if before else None, proto))

    def add_constant(
        self,
        graph: Graph,
        name: str,
        tensor: TensorProto,
        before: Node | None = None,
        node_name: str | None = None,
    ) -> None:
        """Define `name` by a Constant node, which any scope of any IR version can hold."""
        proto = NodeProto(op_type="Constant", output=[name], name=node_name)
        proto.attribute.add(name="value", type=AttributeProto.TENSOR, t=tensor)
        self.add_node(graph, proto, before)

    def add_initializer(self, tensor: TensorProto) -> None:
        """To the main graph. Unlike a Constant node before opset 9, it may hold integers."""
        graph = self.model.proto.graph
        self.add(graph.initializer, tensor)
        if self.model.lists_weights_as_inputs:
            declared = to_proto(Info("tensor", tensor.data_type, tuple(tensor.dims)))
            self.add(graph.input, ValueInfoProto(name=tensor.name, type=declared))

    def set_input(self, node: Node, position: int, name: str) -> None:
        """Operands that are missing before that position become omitted ones."""
        self._changes_nodes = True
        node.proto.input.extend([""] * (position + 1 - len(node.proto.input)))
        node.proto.input[position] = name

    def set_output(self, node: Node, position: int, name: str) -> None:
        self._changes_nodes = True
        node.proto.output[position] = name

    @staticmethod
    def truncate(names: Any, count: int) -> None:
        """Keep the first `count` of a node's inputs or outputs."""
        del names[count:]

    def reorder(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self.separate_scopes()  # afterwards, they would look like redefinitions
        self._nodes(graph).order = [node.proto for node in nodes]

    @cached_property
    def _fresh(self) -> FreshNames:
        nodes = (node.name for node in self.model.nodes)
        return FreshNames(nodes, *map(names_in, self.model.graphs), first_suffix=1)

    def fresh_name(self, stem: str) -> str:
        """`stem`, or `stem_1` and so on: a name that no value or node has, in any scope."""
        return self._fresh(stem.encode("utf-8", "replace").decode())

    @cached_property
    def _mentions(self) -> dict[Value, list[Mention]]:
        found: dict[Value, list[Mention]] = {}
        for mention in (each for graph in self.model.graphs for each in mentions(graph)):
            if mention.value and mention.name == mention.value.name:
                found.setdefault(mention.value, []).append(mention)
        return found

    def rename(self, value: Value, name: str) -> None:
        """Rename this definition wherever it is mentioned. Others of that name stay."""
        for mention in self._mentions[value]:
            mention.rename(name)

    def separate_scopes(self) -> int:
        """Rename each value of a subgraph that only the order keeps from an outer one. Returns how many."""
        if self._are_scopes_apart:
            return 0
        later = (each.inner for each in later_namesakes(self.model))
        values = dict.fromkeys([*later, *idle_shadows(self.model), *capturing_inputs(self.model)])
        self._are_scopes_apart = True
        for value in values:
            self.rename(value, self.fresh_name(value.name))
        return len(values)

    @staticmethod
    def rename_declaration(declaration: Declaration, name: str) -> None:
        """Rename this entry alone."""
        Mention.of(declaration).rename(name)

    def apply(self) -> None:
        """Apply what waits. After a change to the nodes, `commit` has to follow."""
        for edit in self._lists.values():
            edit.commit()
        self._lists.clear()

    def commit(self) -> Model:
        """Apply what waits, and index the result."""
        self.apply()
        model = reindex(self.model)
        return reindex(model) if self._changes_nodes and Editor(model).separate_scopes() else model


def repeats(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    """Each group of two or more entries with one key, in order."""
    groups: dict[Hashable, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return [group for group in groups.values() if len(group) > 1]


def removal(field: Any, entries: Sequence[Message]) -> Callable[[Editor], None]:
    """A fix that takes those entries out of a repeated field."""

    def remove(editor: Editor) -> None:
        for entry in entries:
            editor.remove(field, entry)

    return remove


def removal_of_copies(field: Any, group: Sequence[Message]) -> Callable[[Editor], None] | None:
    """A fix that keeps the first of the group, if the others are identical to it."""
    return removal(field, group[1:]) if all(entry == group[0] for entry in group[1:]) else None
