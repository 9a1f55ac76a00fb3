"""Changes to an indexed model.

Additions, removals and moves wait for `commit`, so that the index stays true while a batch of fixes
runs, and the batch costs one pass over each list. Other fields are set on the protos directly.
"""

from collections.abc import Callable, Container, Sequence
from functools import cached_property
from typing import Any

from google.protobuf.message import Message
from onnx import NodeProto

from onnx_doctor.analysis.structure.usage import Pruning
from onnx_doctor.model.build import reindex
from onnx_doctor.model.index import Declaration, Graph, Model, Node, Value
from onnx_doctor.model.tensors import SparseTensor
from onnx_doctor.model.wire import header
from onnx_doctor.text.wording import decode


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
            self.entries.append(message)
            self.order.append(self.entries[-1])  # an id is only good while its object lives
            ranks[id(self.order[-1])] = ranks[id(successor)] - 0.5 if successor else len(self.order)
        self.entries.sort(key=lambda entry: (id(entry) in self.removed, ranks[id(entry)]))
        del self.entries[len(self.entries) - len(self.removed) :]


class Editor:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._lists: dict[int, _ListEdit] = {}
        self._suffixes: dict[str, int] = {}
        self._pruning: Pruning | None = None

    def _list(self, entries: Any) -> _ListEdit:
        if id(entries) not in self._lists:
            self._lists[id(entries)] = _ListEdit(entries)
        return self._lists[id(entries)]

    def remove(self, entries: Any, entry: Message) -> None:
        """Take `entry` out of the repeated field `entries`."""
        self._list(entries).removed[id(entry)] = entry

    def prune(self, node: Node, kept: Container[str]) -> None:
        """Remove a node that nothing reads, and all that only fed it, short of the names in `kept`."""
        self._pruning = self._pruning or Pruning(kept)
        for gone in self._pruning.drop(node):
            self.remove(gone.graph.proto.node, gone.proto)
            for value in filter(None, gone.outputs):
                self.forget(value)

    def forget(self, value: Value) -> None:
        """Remove what describes a value: its `value_info` and its quantization annotations."""
        graph: Any = value.graph.proto
        for declaration in value.declarations:
            if declaration.role == "value_info" and declaration.proto is not None:
                self.remove(graph.value_info, declaration.proto)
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
        self._list(graph.proto.node).added.append((before.proto if before else None, proto))

    def reorder(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self._list(graph.proto.node).order = [node.proto for node in nodes]

    @cached_property
    def _names(self) -> set[str]:
        names = {node.name for node in self.model.nodes}
        for graph in self.model.graphs:
            names.update(graph.values, (entry.name for entry in (*graph.outputs, *graph.value_info)))
            names.update(node.input_names[operand] for node, operand in graph.dangling)
        return names

    def fresh_name(self, stem: str) -> str:
        """`stem`, or `stem_1` and so on: a name that no value or node has, in any scope."""
        name = stem = stem.encode("utf-8", "replace").decode()
        while name in self._names:
            self._suffixes[stem] = self._suffixes.get(stem, 0) + 1
            name = f"{stem}_{self._suffixes[stem]}"
        self._names.add(name)
        return name

    def rename(self, value: Value, name: str) -> None:
        """Rename this definition, with its readers and declarations. Others of that name stay."""
        if value.producer:
            value.producer.proto.output[value.index] = name
        if tensor := value.initializer:
            (tensor.values if isinstance(tensor, SparseTensor) else tensor).proto.name = name
        for node in dict.fromkeys(value.consumers):
            for operand, read in enumerate(node.inputs):
                if read is value:
                    node.proto.input[operand] = name
        for declaration in value.declarations:
            self.rename_declaration(declaration, name)

    @staticmethod
    def rename_declaration(declaration: Declaration, name: str) -> None:
        """Rename this entry alone."""
        if declaration.proto is None:
            getattr(declaration.graph.proto, declaration.role)[declaration.index] = name
        else:
            declaration.proto.name = name

    def commit(self) -> Model:
        """Apply what waits, and index the result."""
        for edit in self._lists.values():
            edit.commit()
        self._lists.clear()
        return reindex(self.model)


def removal(field: Any, entries: Sequence[Message]) -> Callable[[Editor], None]:
    """A fix that takes those entries out of a repeated field."""

    def remove(editor: Editor) -> None:
        for entry in entries:
            editor.remove(field, entry)

    return remove


def removal_of_copies(field: Any, group: Sequence[Message]) -> Callable[[Editor], None] | None:
    """A fix that keeps the first of the group, if the others are identical to it."""
    return removal(field, group[1:]) if all(entry == group[0] for entry in group[1:]) else None
