"""Removing a node or a port, with whatever only it needed."""

from collections.abc import Collection

from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.index import Declaration, Function, Model, Node, Value
from onnx_doctor.text.wording import decode, quote


def prune_node(node: Node, editor: Editor) -> None:
    """Remove a node that nothing reads, and all that only fed it."""
    for gone in editor.pruning.drop(node):
        editor.remove_node(gone)
        for value in filter(None, gone.outputs):
            editor.forget(value)


def prune_operands(model: Model, names: Collection[str]) -> Model:
    """Remove the values of these names that a change has left unread, and all that only fed them."""
    if any(earlier.graph is graph for graph in model.graphs for _, earlier in graph.redefinitions):
        return model  # a runtime may read a definition that seems unread
    editor = Editor(model)
    values = [value for graph in model.graphs for value in graph.values.values()]
    was_read = {value for value in values if value.initializer and editor.pruning.is_read(value)}
    for value in values:
        if value.name in names and value.producer and editor.pruning.is_idle(value.producer):
            prune_node(value.producer, editor)
    for value in values:
        is_left = (value.name in names or value in was_read) and not editor.pruning.is_read(value)
        if value.initializer and is_left and not value.is_overridable:
            editor.remove_initializer(value.initializer)
            editor.forget(value)
            if value.is_input:
                editor.remove_declaration(value.declarations[0])
    return editor.commit()


def prune_ports(
    model: Model, ports: Collection[Declaration], feeding: Collection[Declaration], *, sweep: bool
) -> tuple[Model, set[Value]]:
    """Keep `ports`, and the values of the ports in `feeding`, which the other graph reads.

    With `sweep`, what none of them needs is removed. Also returns the values that are still read.
    """
    graph, editor = model.graph, Editor(model)
    roots = [port.value for port in (*(each for each in graph.outputs if each in ports), *feeding)]
    if not sweep:
        roots += [value for node in graph.nodes for value in node.outputs]
    needed, nodes = upstream(roots)
    for port in graph.inputs:
        if port not in ports and not _must_stay(port, needed):
            editor.remove_declaration(port)
    described = {entry.name for entry in (*graph.inputs, *graph.value_info)}
    for port in graph.outputs:
        if port.proto and port not in ports:
            editor.remove_declaration(port)
            if (
                port.value in needed
                and port.name not in described
                and not (port.value and port.value.initializer)
            ):
                described.add(port.name)
                editor.add(graph.proto.value_info, port.proto)
    if sweep:
        _sweep(editor, needed | {port.value for port in ports if port.value}, nodes)
    return editor.commit(), needed


def _must_stay(port: Declaration, needed: set[Value]) -> bool:
    """A needed input that was not chosen is refused, unless an initializer stands in for it."""
    if port.value is None or port.value not in needed:
        return False
    if port.value.initializer is None:
        raise EditError(f"The outputs depend on input {quote(port.name)}, which is not among the inputs.")
    return port.graph.model.lists_weights_as_inputs


def _sweep(editor: Editor, needed: set[Value], nodes: set[Node]) -> None:
    graph = editor.model.graph
    proto = editor.model.proto.graph
    kept = {value.name for value in needed} | {name for node in nodes for name in node.output_names}
    for annotation in list(proto.quantization_annotation):
        if decode(annotation.tensor_name) in kept:
            kept.update(decode(entry.value) for entry in annotation.quant_parameter_tensor_names)
        else:
            editor.remove(proto.quantization_annotation, annotation)
    for node in graph.nodes:
        if node not in nodes:
            editor.remove_node(node)
    for tensor in graph.initializers:
        if tensor.name not in kept:
            editor.remove_initializer(tensor)
    for entry in graph.value_info:
        if entry.name not in kept:
            editor.remove_declaration(entry)
    for function in _called(graph.nodes) - _called(nodes):
        editor.remove(editor.model.proto.functions, function.proto)


def _called(nodes: Collection[Node]) -> set[Function]:
    called: set[Function] = set()
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        waiting += [inner for subgraph in node.subgraphs for inner in subgraph.nodes]
        if node.function and node.function not in called:
            called.add(node.function)
            waiting += node.function.calls
    return called
