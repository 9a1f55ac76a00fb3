"""What exporters and editing tools leave behind, or leave out."""

from collections.abc import Iterator

from onnx import IR_VERSION

from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.analysis.structure.versions import needed_ir_version
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.opsets.imports import ir_version_fix
from onnx_doctor.lint.checks import check, nodes, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration, Graph, Model, Node
from onnx_doctor.text.wording import counted, quote


@check("orphan-value-info", on=whole_model)
def orphan_value_info(model: Model, context: Context) -> Iterator[Finding]:
    orphans = [entry for graph in model.graphs for entry in graph.value_info if _is_orphan(entry, context)]
    if not orphans:
        return

    def remove(editor: Editor) -> None:
        for entry in orphans:
            assert entry.proto
            editor.remove(entry.graph.proto.value_info, entry.proto)

    first, others = min(orphans, key=lambda entry: entry.position), len(orphans) - 1
    rest = f" The same goes for {counted(others, 'more entry', 'more entries')}." if others else ""
    message = f"value_info describes {quote(first.name)}, but no value has that name.{rest}"
    yield Finding(first, message, fix=remove)


def _is_orphan(entry: Declaration, context: Context) -> bool:
    model, graph = context.model, entry.graph
    if entry.value or not entry.name or not entry.proto or not usage(model).is_sound(graph):
        return False
    if (graph.root, entry.name) in context.shared(_defined_names) or entry.name in usage(model).pinned:
        return False
    # Before IR 10, the main graph described the values of a function, as `domain::function/value`.
    return not (model.functions and "::" in entry.name.partition("/")[0])


def _defined_names(context: Context) -> set[tuple[Graph, str]]:
    return {(graph.root, name) for graph in context.model.graphs for name in graph.values}


@check("ir-version-higher-than-needed", on=whole_model)
def ir_version_higher_than_needed(model: Model, context: Context) -> Iterator[Finding]:
    version, needed = model.proto.ir_version, needed_ir_version(context.model)
    if needed is not None and needed < version <= IR_VERSION:
        message = f"The IR version is {version}, but the model's opsets and features need only {needed}."
        yield Finding(model, message, fix=ir_version_fix(context.model))


@check("unnamed-node", on=nodes())
def unnamed_node(node: Node) -> Iterator[Finding]:
    def name_it(editor: Editor) -> None:
        node.proto.name = editor.fresh_name(f"{node.op_type}_{node.index}")

    if not node.proto.name:
        yield Finding(node, f"{node.op_type} (node {node.index}) has no name.", fix=name_it)
