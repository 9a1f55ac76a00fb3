"""What else falls away when a node that nothing reads is dropped."""

from collections import Counter
from collections.abc import Container

from onnx_doctor.model.index import Node, Value


class Pruning:
    """Counts the readers that are gone. It changes nothing in the model."""

    def __init__(self, kept: Container[str]) -> None:
        self.kept = kept
        """Names that count as read, whatever the index says."""
        self.dropped: set[Node] = set()
        self._released: Counter[Value] = Counter()

    def is_read(self, value: Value) -> bool:
        readers = len(value.consumers) - self._released[value]
        return readers > 0 or value.name in self.kept or readers + _exits(value) > 0

    def is_idle(self, node: Node) -> bool:
        """Whether it has results and none is read. A node without any can only be there for an effect."""
        return any(node.outputs) and not any(value and self.is_read(value) for value in node.outputs)

    def drop(self, node: Node) -> list[Node]:
        """Drop the node, those inside it, and those that only they read from. Returns the newly dropped."""
        gone, waiting = [], [node]
        while waiting:
            node = waiting.pop()
            if node in self.dropped:
                continue
            self.dropped.add(node)
            gone.append(node)
            released = [value for value in node.inputs if value]
            for subgraph in node.subgraphs:
                waiting += subgraph.nodes
                released += [port.value for port in subgraph.outputs if port.value]
            self._released.update(released)
            producers = {value.producer: None for value in released if not self.is_read(value)}
            waiting += [producer for producer in producers if producer and self.is_idle(producer)]
        return gone


def _exits(value: Value) -> int:
    return sum(declaration.role == "output" for declaration in value.declarations)
