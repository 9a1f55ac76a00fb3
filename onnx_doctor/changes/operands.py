"""What the nodes and outputs of one model read, beside what their counterparts read."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from onnx_doctor.changes.constants import Stored, constants
from onnx_doctor.changes.elements import difference
from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.pairing import both_ways, paired
from onnx_doctor.model.index import Declaration, Node, Value

Reader = Node | Declaration


class Operands:
    """Constants pair up through their readers, so one may have several counterparts."""

    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        self.stored: dict[Value, Stored] = constants(matching.old) | constants(matching.new)
        self.constants: dict[tuple[Value, Value], list[Reader]] = {}
        """For each old and new constant that stand in one place, the readers in the new model."""
        self.rewired: dict[Reader, list[int]] = {}
        """For a reader in the new model, the positions at which it reads something else."""
        self._replaced: dict[tuple[Value, Value], bool] = {}
        for reader, at, before, after in self._places():
            if before in self.stored and after in self.stored and not self._is_replaced(before, after):
                self.constants.setdefault((before, after), []).append(reader)
            elif not self._is_same(reader, at, before, after):
                self.rewired.setdefault(reader, []).append(at)
        self._pair_unread()
        self._counterparts = both_ways(self.constants)

    def counterpart(self, value: Value | None) -> Value | None:
        """Of any value, from either model."""
        return value and (self._matching.value(value) or self._counterparts.get(value))

    def _places(self) -> Iterator[tuple[Reader, int, Value | None, Value | None]]:
        nodes, ports = self._matching.nodes, self._matching.ports
        for graph in self._matching.new.graphs:
            for node in filter(nodes.__contains__, graph.nodes):
                for at, (before, after) in enumerate(zip_longest(nodes[node].inputs, node.inputs)):
                    yield node, at, before, after
            for port in filter(ports.__contains__, graph.outputs):
                yield port, 0, ports[port].value, port.value

    def _is_same(self, reader: Reader, at: int, before: Value | None, after: Value | None) -> bool:
        if before or after:
            return before is not None and after is not None and self._matching.value(before) is after
        if isinstance(reader, Declaration):
            return True
        return operand_name(reader, at) == operand_name(self._matching.nodes[reader], at)

    def _is_replaced(self, before: Value, after: Value) -> bool:
        """Whether `after` is another constant that the old model had too, and no new state of `before`."""
        if before.name == after.name:
            return False
        if (before, after) not in self._replaced:
            namesake = before.graph.find(after.name)
            self._replaced[before, after] = (
                namesake in self.stored
                and self._are_equal(namesake, after)
                and not self._are_equal(before, after)
            )
        return self._replaced[before, after]

    def _are_equal(self, before: Value, after: Value) -> bool:
        old, new = self.stored[before], self.stored[after]
        return (old.dtype, old.dims) == (new.dtype, new.dims) and not difference(old, new)

    def _pair_unread(self) -> None:
        """Constants that stand in no place in common go by their names, or by their readers and form."""
        taken = {value for pair in self.constants for value in pair}
        old, new, nodes = self._matching.old, self._matching.new, self._matching.nodes
        rest = ([value for value in constants(model) if value not in taken] for model in (old, new))

        def scope(value: Value) -> object:
            return value.graph if value.graph.model is old else self._matching.graphs.get(value.graph)

        def form(value: Value) -> object:
            tensor = self.stored[value]
            readers = value.consumers if value.graph.model is old else map(nodes.get, value.consumers)
            return scope(value), tensor.dtype, tensor.dims, frozenset(readers)

        pairs = paired(next(rest), next(rest), lambda value: (scope(value), value.name), form)
        self.constants.update((pair, []) for pair in pairs.items())


def operand_name(node: Node, at: int) -> str | bytes:
    """Empty for one that is omitted."""
    return node.proto.input[at] if at < len(node.inputs) else ""
