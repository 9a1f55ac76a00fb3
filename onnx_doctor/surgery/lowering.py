"""Taking a model to an older opset, one version of each operator at a time.

onnx's converter has few ways down, and some of them change results. So `lowering_steps` has its own.
"""

from onnx import NodeProto

from onnx_doctor.analysis.schemas import misfits_of, signature_of
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.prune import prune_operands
from onnx_doctor.model.index import Model, Node, Value, canonical_domain
from onnx_doctor.surgery.draft import Draft, NoWayDownError
from onnx_doctor.surgery.known import Known
from onnx_doctor.surgery.lowering_steps import step_down
from onnx_doctor.text.wording import counted, printable

OLDEST_OPSET = 9


def lower(model: Model, target: int) -> Model:
    editor, known = Editor(model), Known(model)
    stuck: list[tuple[int, Node, str]] = []
    operands: list[Value | None] = []
    for node in model.nodes:
        formal = signature_of(node)
        if (
            node.domain
            or node.function
            or (node.opset or 0) <= target
            or (formal and formal.version <= target)
        ):
            continue
        draft = Draft(node, target, known, editor)
        try:
            _lower(draft)
        except NoWayDownError as error:
            stuck.append((draft.version, node, str(error)))
            continue
        if replacement := draft.replacement():
            _replace(node, replacement, editor)
            operands += node.inputs
    if stuck:
        lowest, node, reason = max(stuck, key=lambda each: each[0])
        others = f" In all, {counted(len(stuck), 'node')} cannot go to opset {target}." * (len(stuck) > 1)
        place = printable(f"{node.label} at {node.location}")
        raise EditError(f"{place} cannot go below opset {lowest}: {reason}.{others}")
    for imports in (model.proto.opset_import, *(each.opset_import for each in model.proto.functions)):
        for entry in imports:
            if not canonical_domain(entry.domain):
                entry.version = min(entry.version, target)
    return prune_operands(editor.commit(), {value.name for value in operands if value})


def _lower(draft: Draft) -> None:
    if signature_of(draft.node) is None:
        raise NoWayDownError("onnx does not know this operator")
    if any(misfits_of(draft.node)):
        raise NoWayDownError("it does not fit its schema, as `onnx-doctor check` shows")
    while draft.version > draft.target:
        step_down(draft)


def _replace(node: Node, replacement: list[NodeProto], editor: Editor) -> None:
    for proto in replacement:
        editor.add_node(node.graph, proto, before=node)
    editor.remove_node(node)
