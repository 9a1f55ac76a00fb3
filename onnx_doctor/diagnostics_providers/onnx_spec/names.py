"""Names that are given twice."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from onnx_doctor.analysis.structure.namesakes import Namesakes, later_namesakes
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.editing.editor import Editor, repeats
from onnx_doctor.lint.checks import check, functions, graphs, scopes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.equality import are_identical
from onnx_doctor.model.index import Graph, Node, Value
from onnx_doctor.text.wording import quote


def _origin(value: Value, seen_from: Graph) -> str:
    where = "" if value.graph is seen_from else " of an outer graph"
    if value.producer:
        return f"an output of {value.producer.label} (node {value.producer.index}{where})"
    return f"an {'input' if value.is_input else 'initializer'}{where}"


def _reassignments(graph: Graph, context: Context, wanted: Callable[[Value], bool]) -> Iterator[Finding]:
    """The node outputs that reuse the name of an earlier value that is `wanted`."""
    for value, earlier in graph.redefinitions:
        if value.producer and wanted(earlier):
            message = (
                f"{value.producer.label} writes {quote(value.name)}, "
                f"which is already {_origin(earlier, graph)}."
            )
            if earlier.graph is graph and (graph, value.name) in context.shared(_replaced_constants):
                message += " ONNX Runtime gives all readers the same one of the two, wherever they stand."
                yield Finding(value, message, "Remove the definition that is not meant, or rename it.")
                continue
            renamed = _value_to_rename(value, earlier, context)
            yield Finding(value, message, fix=partial(_rename, renamed) if renamed else None)


def _replaced_constants(context: Context) -> set[tuple[Graph, str]]:
    """The names whose definitions differ, but which ONNX Runtime takes all the same.

    It makes a Constant an initializer, which replaces an earlier one or becomes an input's default.
    """
    definitions: dict[tuple[Graph, str], list[Value]] = {}
    for graph in context.model.graphs:
        for value, earlier in graph.redefinitions:
            definitions.setdefault((graph, value.name), [earlier]).append(value)
    return {
        key
        for key, values in definitions.items()
        if all(value.producer is None or value.producer.is_op("Constant") for value in values)
        and not all(_is_same_constant(values[0], value) for value in values[1:])
    }


def _is_same_constant(first: Value, second: Value) -> bool:
    ours, theirs = first.constant, second.constant
    return bool(ours and theirs and not first.is_input and are_identical(ours, theirs))


def _value_to_rename(value: Value, earlier: Value, context: Context) -> Value | None:
    """Which of the two can take a new name, where it is plain which one each reader means."""
    graph = value.graph
    if graph.early_reads or earlier.graph.early_reads or value.name in usage(context.model).pinned:
        return None
    is_read = value.consumers or value.is_output
    if is_read and earlier.graph is graph and not earlier.consumers:
        return None  # every reader comes after both
    if not (graph.is_main and value.is_output):
        return value
    return earlier if earlier.producer else None


def _rename(value: Value, editor: Editor) -> None:
    editor.rename(value, editor.fresh_name(value.name))


@check("duplicate-value-name", on=graphs)
def duplicate_value_name(graph: Graph, context: Context) -> Iterator[Finding]:
    return _reassignments(graph, context, lambda earlier: bool(earlier.producer) and earlier.graph is graph)


@check("graph-ssa-violation", on=graphs)
def graph_ssa_violation(graph: Graph, context: Context) -> Iterator[Finding]:
    return _reassignments(graph, context, lambda earlier: not earlier.producer or earlier.graph is not graph)


@check("function-ssa-violation", on=functions)
def function_ssa_violation(function: Graph, context: Context) -> Iterator[Finding]:
    return _reassignments(function, context, lambda earlier: True)


@check("subgraph-variable-shadowing", on=graphs)
def subgraph_variable_shadowing(graph: Graph) -> Iterator[Finding]:
    for value, earlier in graph.redefinitions:
        if not value.producer and earlier.graph is not graph:
            role = "input" if value.is_input else "initializer"
            yield Finding(
                value, f"The {role} {quote(value.name)} of a subgraph hides {_origin(earlier, graph)}."
            )


def _one_per_value(context: Context) -> Iterable[Namesakes]:
    return {each.inner: each for each in later_namesakes(context.model)}.values()


@check("subgraph-name-reused", on=_one_per_value)
def subgraph_name_reused(namesakes: Namesakes) -> Iterator[Finding]:
    value, outer, _ = namesakes
    if value.producer:
        message = (
            f"{value.producer.label} writes {quote(value.name)} in a subgraph, "
            f"and later that is {_origin(outer, value.graph)}."
        )
        yield Finding(value, message, fix=partial(_rename, value))


@check("duplicate-node-name", on=scopes)
def duplicate_node_name(graph: Graph, context: Context) -> Iterator[Finding]:
    def rename(node: Node, editor: Editor) -> None:
        node.proto.name = editor.fresh_name(node.name)

    names = list(filter(None, graph.node_names))
    if len(set(names)) == len(names):
        return
    for group in repeats((node for node in graph.nodes if node.name), lambda node: node.name):
        # ONNX Runtime turns Constant nodes into initializers before it compares names.
        refused = set([node for node in group if not node.is_op("Constant")][1:])
        for node in group[1:]:
            message = f"{node.label} has the same name as node {group[0].index} ({group[0].op_type})."
            severity = usage(context.model).severity_at_run_time(graph) if node in refused else "info"
            yield Finding(node, message, fix=partial(rename, node), severity=severity)
