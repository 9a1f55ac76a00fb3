"""For anything in one model, the same thing in the other."""

from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.operands import Operands
from onnx_doctor.changes.pairing import both_ways, paired
from onnx_doctor.model.index import Declaration, Graph, Model, Node, Subject, Value


class Counterparts:
    def __init__(self, matching: Matching, operands: Operands) -> None:
        self.matching = matching
        self.value = operands.counterpart
        self._stale = both_ways(
            pair
            for graph in filter(matching.graphs.__contains__, matching.old.graphs)
            for pair in _pair_stale(graph, matching.graphs[graph]).items()
        )

    def of(self, subject: Subject) -> Subject | None:
        if isinstance(subject, Model):
            return self.matching.new if subject is self.matching.old else self.matching.old
        if isinstance(subject, Graph):
            return self.matching.graphs.get(subject)
        if isinstance(subject, Node):
            return self._node(subject)
        return self.value(subject) if isinstance(subject, Value) else self._declaration(subject)

    def _node(self, node: Node) -> Node | Value | None:
        """That of a Constant node may be an initializer."""
        if other := self.matching.nodes.get(node):
            return other
        constant = self.value(next(iter(node.outputs), None))
        return constant and (constant.producer or constant)

    def _declaration(self, declaration: Declaration) -> Declaration | None:
        if other := self.matching.ports.get(declaration) or self._stale.get(declaration):
            return other
        value = self.value(declaration.value)
        entries = value.declarations if value else ()
        return next((entry for entry in entries if entry.role == declaration.role), None)


def _pair_stale(old: Graph, new: Graph) -> dict[Declaration, Declaration]:
    """The entries of `value_info` that describe no value."""
    before, after = ([entry for entry in graph.value_info if not entry.value] for graph in (old, new))
    return paired(before, after, lambda entry: entry.name, lambda entry: entry.index)
