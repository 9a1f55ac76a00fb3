"""Inputs and outputs that mislead a model's callers."""

from collections.abc import Iterator
from functools import partial

from onnx_doctor.analysis.algebra.dims import PLACEHOLDER_NAMES
from onnx_doctor.analysis.structure.constness import constants_among
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.analysis.structure.versions import initialized_inputs
from onnx_doctor.editing.editor import Editor, removal
from onnx_doctor.lint.checks import check, main_graph
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration, Graph, Value
from onnx_doctor.model.types import declared_dims
from onnx_doctor.text.wording import counted, listing, quote


@check("unused-input", on=main_graph)
def unused_input(graph: Graph, context: Context) -> Iterator[Finding]:
    def remove(port: Declaration, value: Value, editor: Editor) -> None:
        if port.proto:
            editor.remove(graph.proto.input, port.proto)
            editor.forget(value)

    if not usage(context.model).is_sound(graph):
        return
    for port in graph.inputs:
        value = port.value
        if value and port.name and not value.initializer and not usage(context.model).pruning.is_read(value):
            cause = "only unused nodes read it" if value.consumers else "no node reads it"
            fix = None if value.consumers else partial(remove, port, value)
            yield Finding(port, f"Callers must feed the input {quote(port.name)}, but {cause}.", fix=fix)


@check("initializer-listed-as-input", on=main_graph)
def initializer_listed_as_input(graph: Graph, context: Context) -> Iterator[Finding]:
    if graph.model.lists_weights_as_inputs:
        return
    if ports := [port for port in initialized_inputs(graph) if port.name not in usage(context.model).pinned]:
        message = (
            f"The inputs list {counted(len(ports), 'initializer')}, which a runtime then cannot "
            f"treat as constant: {listing(quote(port.name) for port in ports)}."
        )
        yield Finding(
            ports[0], message, fix=removal(graph.proto.input, [port.proto for port in ports if port.proto])
        )


@check("constant-output", on=main_graph)
def constant_output(graph: Graph, context: Context) -> Iterator[Finding]:
    if not usage(context.model).is_sound(graph):
        return
    constants = constants_among((port.value for port in graph.outputs), context.model)
    for port in graph.outputs:
        if port.value and port.value in constants and port.name not in usage(context.model).pinned:
            source = port.value.producer.label if port.value.producer else "an initializer"
            message = (
                f"The output {quote(port.name)}, from {source}, "
                "depends on no input: it is the same in every run."
            )
            yield Finding(port, message)


@check("placeholder-dimension-name", on=main_graph)
def placeholder_dimension_name(graph: Graph) -> Iterator[Finding]:
    axes: dict[str, list[tuple[Declaration, int]]] = {}
    for port in (*graph.inputs, *graph.outputs):
        for axis, dim in enumerate((port.proto and declared_dims(port.proto.type)) or ()):
            if isinstance(dim, str) and dim.lower() in PLACEHOLDER_NAMES:
                axes.setdefault(dim, []).append((port, axis))
    for name, places in axes.items():
        where = listing(f"axis {axis} of {quote(port.name)}" for port, axis in places)
        effect = ", which declares them equal" if len(places) > 1 else ""
        yield Finding(places[0][0], f"The placeholder {quote(name)} is the name of {where}{effect}.")


@check("no-graph-outputs", on=main_graph)
def no_graph_outputs(graph: Graph) -> Iterator[Finding]:
    if not graph.outputs:
        yield Finding(
            graph,
            "The graph has no outputs, so a run gives nothing.",
            gives_way_to="runtime-structure-refused",
        )
