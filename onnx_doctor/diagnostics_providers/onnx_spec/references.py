"""Names that nothing defines, and names that are read before they are produced."""

from collections.abc import Iterator
from functools import cached_property

from onnx_doctor.lint.checks import check, functions, graphs, scopes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Function, Graph, Node, Value
from onnx_doctor.text.suggestions import Speller
from onnx_doctor.text.wording import counted, decode, listing, quote

MOST_GUESSES = 200
"""Past so many missing names the cause is no typo, and guessing would take most of the run."""


class _Hints:
    def __init__(self, context: Context) -> None:
        self._graphs = context.model.graphs
        self._spellers: dict[Graph, Speller] = {}
        self._guesses = 0

    @cached_property
    def _anywhere(self) -> dict[tuple[Graph, str], Value]:
        return {(graph.root, name): value for graph in self._graphs for name, value in graph.values.items()}

    def explain(self, name: str, graph: Graph, reader: Node | None = None) -> str:
        """A sentence to end a message about a name that `graph` cannot see, or nothing."""
        if hidden := self._anywhere.get((graph.root, name)):
            return f" The value of that name at {hidden.location} is in another scope."
        self._guesses += 1
        if self._guesses > MOST_GUESSES:
            return ""
        guesses, scope = [], graph
        while True:
            if scope not in self._spellers:
                self._spellers[scope] = Speller(scope.values)
            guesses.append(self._spellers[scope].nearest(name, but=reader.output_names if reader else ()))
            if scope.parent is None:
                break
            scope = scope.parent
        nearest = Speller(filter(None, guesses)).nearest(name)
        return f" Did you mean {quote(nearest)}?" if nearest else ""


@check("unknown-node-input", on=scopes, needs=["loose end"])
def unknown_node_input(graph: Graph, context: Context) -> Iterator[Finding]:
    readers: dict[str | bytes, dict[Node, None]] = {}
    for node, operand in graph.dangling:
        readers.setdefault(node.proto.input[operand], {})[node] = None
    for name, (first, *others) in readers.items():
        subject = (
            f"{first.label} and {counted(len(others), 'other node')} read"
            if others
            else f"{first.label} reads"
        )
        hint = context.shared(_Hints).explain(decode(name), graph, first)
        yield Finding(first, f"{subject} {quote(name)}, which is no input, initializer or node output.{hint}")


@check("graph-output-not-produced", on=graphs, needs=["loose end"])
@check("function-output-not-produced", on=functions, needs=["loose end"])
def output_not_produced(graph: Graph, context: Context) -> Iterator[Finding]:
    for port in graph.outputs:
        if port.name and port.value is None:
            hint = context.shared(_Hints).explain(port.name, graph)
            kind = "function" if isinstance(graph, Function) else "graph"
            yield Finding(
                port, f"Nothing produces the output {quote(port.name)} of {kind} {quote(graph.name)}.{hint}"
            )


@check("unsorted-graph-nodes", on=graphs, needs=["loose end"])
@check("unsorted-function-nodes", on=functions, needs=["loose end"])
def unsorted_nodes(graph: Graph) -> Iterator[Finding]:
    cycle_of = {node: number for number, cycle in enumerate(graph.cycles) for node in cycle}
    early = [
        (reader, value.name, value.producer)
        for reader, value in graph.early_reads
        if value.producer and cycle_of.get(reader, -1) != cycle_of.get(value.producer, -2)
    ]
    if not early:
        return
    reader, name, producer = early[0]
    message = (
        f"{reader.label} (node {reader.index}) reads {quote(name)} "
        f"before {producer.label} (node {producer.index}) produces it."
    )
    if (count := len({reader for reader, _, _ in early})) > 1:
        message += f" In all, {count:,} nodes come too early."
    # Where a name has two definitions, the order decides which one a node reads.
    is_sortable = not graph.cycles and not any(value.producer for value, _ in graph.redefinitions)
    yield Finding(
        graph, message, fix=(lambda editor: editor.reorder(graph, graph.order)) if is_sortable else None
    )


@check("graph-cycle", on=scopes, needs=["loose end"])
def graph_cycle(graph: Graph) -> Iterator[Finding]:
    for cycle in graph.cycles:
        members = set(cycle)
        links = {value.name: None for node in cycle for value in node.reads if value.producer in members}
        through = listing(map(quote, links))
        if len(cycle) == 1:
            yield Finding(cycle[0], f"{cycle[0].label} reads its own result {through}.")
        else:
            labels = listing(node.label for node in cycle)
            yield Finding(
                cycle[0], f"{labels} depend on one another through {through}, so none can run first."
            )
