"""A graph's own fields."""

from collections.abc import Iterator

from onnx_doctor.lint.checks import Finding, check
from onnx_doctor.lint.subjects import graphs
from onnx_doctor.model.editing import Editor
from onnx_doctor.model.index import Graph


@check("empty-graph-name", on=graphs)
def empty_graph_name(graph: Graph) -> Iterator[Finding]:
    def name_it(editor: Editor) -> None:
        graph.proto.name = editor.fresh_name(graph.slot or "main_graph")

    if not graph.name:
        yield Finding(graph, "The graph has no name.", fix=name_it)
