"""Running a model a few nodes at a time, so that any value can be looked at, or replaced."""

from collections import ChainMap, Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.model.index import Node, Value
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.programs import Programs, Slot
from onnx_doctor.running.runner import Runner

_NODES_PER_STEP = 32
"""All of their results are in memory at once. A step costs about as much as ten small nodes."""


class _Slots(Mapping[Value, Slot]):
    """Each value under its own name."""

    def __init__(self, values: Collection[Value]) -> None:
        self._values = values

    def __contains__(self, value: object) -> bool:
        return value in self._values

    def __getitem__(self, value: Value) -> Slot:
        return Slot(value.name)

    def __iter__(self) -> Iterator[Value]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class NodeError(ModelError):
    """The first node that the runtime refuses or fails in."""

    def __init__(self, node: Node, error: ModelError, operands: Mapping[Value, Any]) -> None:
        super().__init__(str(error), error.is_at_load)
        self.node = node
        self.operands = {value: operands[value] for value in node.reads if value in operands}
        """Those that are no constants."""


class Stepper:
    """One run. It holds a value only until its last reader has run, and no constant at all."""

    def __init__(
        self, programs: Programs, runner: Runner, feed: Mapping[str, Any], outputs: Collection[Value] = ()
    ) -> None:
        """With `outputs`, it runs only what those need."""
        self._programs, self._runner = programs, runner
        graph, tags = programs.model.graph, value_tags(programs.model)
        self._outputs = set(outputs or (port.value for port in graph.outputs if port.value))
        self.arrays = {
            port.value: feed[port.name] for port in graph.inputs if port.value and port.name in feed
        }
        """The values that are still to be read. Replace one to go on with another array."""
        _, needed = upstream(self._outputs)
        self.nodes = [
            node
            for node in graph.order
            if node in needed
            and any(each in self._outputs or tags.get(each) != "constant" for each in node.outputs if each)
        ]
        self._waiting = set(self.nodes)
        self._unread = Counter(value for node in self.nodes for value in node.reads)

    def peek(self, nodes: Collection[Node], instead: Mapping[Value, Any] | None = None) -> dict[Value, Any]:
        """The results of these nodes, and of those before them that have not run. Nothing is kept."""
        known = ChainMap(dict(instead or {}), self.arrays)
        ends = [value for node in nodes for value in node.outputs if value]
        starts, between = self._programs.cone(ends, known)
        results = [
            value
            for node in between
            if node in self._waiting
            for value in node.outputs
            if value and (self._unread[value] or value in self._outputs)
        ]
        program = self._programs.part(_Slots(results), _Slots(known))
        feed = {value.name: known[value] for value in starts if value in known}
        arrays = self._runner.run([program], feed, keep=False)
        return {value: arrays[value.name] for value in results}

    def advance(self, nodes: Collection[Node]) -> dict[Value, Any]:
        """Like `peek`, and the run goes on from there. Raises `NodeError`."""
        try:
            results = self.peek(nodes)
        except ModelError as error:
            raise self._first_failure(nodes, error) from None
        self._keep(results)
        return results

    def _keep(self, results: Mapping[Value, Any]) -> None:
        for value, array in results.items():
            self._programs.note(value, array)
            if self._unread[value]:
                self.arrays[value] = array
        done = {value.producer for value in results if value.producer}
        self._waiting -= done
        for value in (value for node in done for value in node.reads):
            self._unread[value] -= 1
            if not self._unread[value]:
                self.arrays.pop(value, None)

    def _first_failure(self, nodes: Collection[Node], error: ModelError) -> NodeError:
        _, between = self._programs.cone(
            [value for node in nodes for value in node.outputs if value], self.arrays
        )
        waiting = [node for node in between if node in self._waiting]
        for node in waiting:
            try:
                self._keep(self.peek([node]))
            except ModelError as own:
                return NodeError(node, own, self.arrays)
        return NodeError(waiting[-1], error, self.arrays)

    def trace(self) -> Iterator[tuple[Value, Any]]:
        """Every value that is no constant, in the order of the nodes. Raises `NodeError`."""
        for start in range(0, len(self.nodes), _NODES_PER_STEP):
            yield from self.advance(self.nodes[start : start + _NODES_PER_STEP]).items()
