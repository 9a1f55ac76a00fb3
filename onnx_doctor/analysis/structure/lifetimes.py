"""When each value of a scope is needed for the last time. It takes neither shapes nor weights."""

from typing import NamedTuple

from onnx_doctor.model.index import Graph, Node, Value


class Step(NamedTuple):
    """What is over once a node has run. Outputs of the scope and captured values are never listed."""

    released: list[Value]
    """Results of other nodes that it is the last to read."""
    inputs: list[Value]
    """The caller's inputs that it is the last to read."""
    weights: list[Value]
    """The initializers that it is the last to read."""
    unused: list[Value]
    """Its own results that nothing reads."""


def lifetimes(graph: Graph) -> dict[Node, Step]:
    """A step per node, in the order of a run. A read inside a subgraph counts for the subgraph's owner."""
    steps = {node: Step([], [], [], []) for node in graph.order}
    last_use: dict[Value, Node] = {}
    read: set[Value] = set()
    for node in steps:
        reads = node.reads
        read.update(reads)
        # Results count as a use so that, in a cycle, nothing ends before it is made.
        for value in (*reads, *node.outputs):
            if value and value.graph is graph:
                last_use[value] = node
    kept = {port.value for port in graph.outputs}
    for value, node in last_use.items():
        if value in kept:
            continue
        step = steps[node]
        if value.producer:
            (step.released if value in read else step.unused).append(value)
        else:
            (step.weights if value.initializer else step.inputs).append(value)
    return steps
