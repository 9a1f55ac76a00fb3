"""Taking a model to an older opset, one version of each operator at a time.

onnx's converter has few ways down, and some of them change results. So `lowering_steps` has its own.
"""

from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.schemas import misfits_of, signature_of
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.opsets.lowering_steps import step_down
from onnx_doctor.editing.opsets.rewritten_node import RewrittenNode, UnconvertibleError
from onnx_doctor.editing.prune import prune_operands
from onnx_doctor.model.index import Model, Node, Value, canonical_domain
from onnx_doctor.text.wording import counted, printable

OLDEST_OPSET = 9


def lower(model: Model, target: int) -> Model:
    editor, facts = Editor(model), InvariantFacts(model)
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
        lowered = RewrittenNode(node, target, facts, editor)
        try:
            _lower(lowered)
        except UnconvertibleError as error:
            stuck.append((lowered.version, node, str(error)))
            continue
        if lowered.apply():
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


def _lower(lowered: RewrittenNode) -> None:
    if signature_of(lowered.node) is None:
        raise UnconvertibleError("onnx does not know this operator")
    if any(misfits_of(lowered.node)):
        raise UnconvertibleError("it does not fit its schema, as `onnx-doctor check` shows")
    while lowered.version > lowered.target:
        step_down(lowered)
