"""A graph's own fields, and its initializers."""

from collections.abc import Iterator
from functools import partial

from onnx_doctor.analysis.structure.versions import initialized_inputs
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, graphs, whole_model
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Graph, Model, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import quote


@check("empty-graph-name", on=graphs)
def empty_graph_name(graph: Graph) -> Iterator[Finding]:
    def name_it(editor: Editor) -> None:
        graph.proto.name = editor.fresh_name(graph.slot or "main_graph")

    if not graph.name:
        yield Finding(graph, "The graph has no name.", fix=name_it)


@check("empty-initializer-name", on=graphs)
def empty_initializer_name(graph: Graph) -> Iterator[Finding]:
    def name_it(value: Value, editor: Editor) -> None:
        editor.rename(value, editor.fresh_name("initializer"))

    for tensor in graph.initializers:
        if isinstance(value := tensor.owner, Value) and not value.name:
            # Up to IR 3, the new name would have to be an input too.
            fix = None if graph.model.lists_weights_as_inputs else partial(name_it, value)
            yield Finding(value, f"Initializer {value.index} has no name, so nothing can read it.", fix=fix)


@check("initializer-name-conflict", on=graphs)
def initializer_name_conflict(graph: Graph) -> Iterator[Finding]:
    if graph.owner and not graph.model.lists_weights_as_inputs:
        for port in initialized_inputs(graph):
            message = (
                f"{quote(port.name)} is both an input and an "
                f"initializer of a subgraph of {graph.owner.label}."
            )
            yield Finding(port, message)


@check("initializer-missing-const-value", on=whole_model)
def initializer_missing_const_value(model: Model) -> Iterator[Finding]:
    if not model.originals:
        return
    from onnx_doctor.storage.ir_bridge import lacks_value

    for graph in model.graphs:
        for tensor in graph.initializers:
            if isinstance(tensor, Tensor) and lacks_value(tensor):
                yield Finding(tensor.owner, f"The {tensor.label} has no const_value.")
