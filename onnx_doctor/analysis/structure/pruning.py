"""What else falls away when a node that nothing reads is dropped."""

from collections.abc import Container

from onnx_doctor.model.index import Node, Value


class Pruning:
    """Counts the readers that are gone. It changes nothing in the model."""

    def __init__(self, kept: Container[str]) -> None:
        self.kept = kept
        """Names that count as read, whatever the index says."""
        self.dropped: set[Node] = set()
        self._readers: dict[Value, int] = {}
        self._read_results: dict[Node, int] = {}

    def is_read(self, value: Value) -> bool:
        if value not in self._readers:
            exits = sum(declaration.role == "output" for declaration in value.declarations)
            self._readers[value] = len(value.consumers) + exits + (value.name in self.kept)
        return self._readers[value] > 0

    def is_idle(self, node: Node) -> bool:
        """Whether it has results and none is read. A node without any can only be there for an effect."""
        if node not in self._read_results:
            self._read_results[node] = sum(self.is_read(value) for value in node.outputs if value)
        return not self._read_results[node] and any(node.outputs)

    def drop(self, node: Node) -> list[Node]:
        """Drop the node, those inside it, and those that only they read from. Returns the newly dropped."""
        gone, waiting = [], [node]
        while waiting:
            node = waiting.pop()
            if node in self.dropped:
                continue
            self.dropped.add(node)
            gone.append(node)
            released = list(node.inputs)
            for subgraph in node.subgraphs:
                waiting += subgraph.nodes
                released += [port.value for port in subgraph.outputs]
            waiting += [idle for value in released if value and (idle := self._release(value))]
        return gone

    def _release(self, value: Value) -> Node | None:
        """Take one reader from the value. Returns its producer, if that leaves it idle."""
        producer = value.producer
        if not self.is_read(value) or (producer and self.is_idle(producer)):
            return None
        self._readers[value] -= 1
        if producer is None or self._readers[value]:
            return None
        self._read_results[producer] -= 1
        return producer if self.is_idle(producer) else None
