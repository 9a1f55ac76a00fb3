"""Values that need a name and have none."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from onnx_doctor.analysis.schemas import Parameter, signature_of
from onnx_doctor.editing.editor import Editor, removal
from onnx_doctor.lint.checks import check, scopes
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.forms import nodes_where
from onnx_doctor.model.index import Declaration, Graph, Model, Node
from onnx_doctor.model.memo import once_per_model


@check("empty-value-name", on=scopes)
def unnamed_declaration(graph: Graph) -> Iterator[Finding]:
    def name_it(port: Declaration, editor: Editor) -> None:
        editor.rename_declaration(port, editor.fresh_name("input"))

    for port in graph.inputs:
        if not port.name:
            yield Finding(
                port, f"Input {port.index} has no name.", fix=partial(name_it, port), severity="error"
            )
    for entry in graph.value_info:
        if not entry.name and entry.proto:
            fix = removal(graph.proto.value_info, [entry.proto])
            yield Finding(entry, f"Entry {entry.index} of value_info has no name.", fix=fix)


class _Blank(NamedTuple):
    """A result that is left out, though it is not optional."""

    node: Node
    position: int
    formal: Parameter

    @property
    def label(self) -> str:
        return f"Output {self.position} ({self.formal.name}) of {self.node.label}"

    def name_it(self, editor: Editor, port: Declaration | None = None) -> None:
        name = editor.fresh_name(f"{self.node.name or self.node.op_type}_output_{self.position}")
        editor.set_output(self.node, self.position, name)
        if port:
            editor.rename_declaration(port, name)


@once_per_model
def _nodes_with_blanks(model: Model) -> dict[Graph, list[Node]]:
    found: dict[Graph, list[Node]] = {}
    for node in nodes_where(model, lambda node: None in node.outputs):
        found.setdefault(node.graph, []).append(node)
    return found


def _blanks(graph: Graph) -> Iterator[_Blank]:
    for node in _nodes_with_blanks(graph.model).get(graph, ()):
        if (formal := signature_of(node)) and len(node.outputs) in formal.output_counts:
            for position, value in enumerate(node.outputs):
                if value is None and ((result := formal.output(position)).required or result.variadic):
                    yield _Blank(node, position, result)


@check("empty-value-name", on=scopes)
def unnamed_result(graph: Graph) -> Iterator[Finding]:
    blanks, ports = list(_blanks(graph)), [port for port in graph.outputs if not port.name]
    if len(blanks) == len(ports) == 1:
        (blank,), (port,) = blanks, ports
        message = (
            f"{blank.label} has no name, and neither has output {port.index} of the {graph.target_type}."
        )
        yield Finding(port, message, fix=partial(blank.name_it, port=port), severity="error")
        return
    for port in ports:
        yield Finding(port, f"Output {port.index} has no name, so nothing produces it.", severity="error")
    for blank in blanks:
        # The readers of a node's only result lost its name too, and a new one would make it look unused.
        fix = blank.name_it if any(blank.node.outputs) and not ports else None
        message = f"{blank.label} has no name, but it is not optional."
        yield Finding(blank.node, message, fix=fix, severity="error" if blank.formal.required else None)
