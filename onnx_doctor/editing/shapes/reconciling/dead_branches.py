"""An If that has only one branch through which a run can get."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from onnx import NodeProto

from onnx_doctor.analysis.inference.branches import stopping_faults
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.frames import Frame, walk
from onnx_doctor.analysis.inference.policy import AS_BOTH
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.names import names_in
from onnx_doctor.editing.prune import prune_operands
from onnx_doctor.model.index import Graph, Model, Node, Value
from onnx_doctor.text.wording import quote


def remove_dead_branches(model: Model, unwanted: Collection[Node]) -> tuple[Model, list[str]]:
    """The outermost of those that hold one of these nodes. Says which."""
    main = reading(model, AS_BOTH, use_defaults=False).main
    choices = list(_choices(main, {node.graph for node in unwanted}))
    notes = [_note(node, dead) for node, _, dead in choices]
    return inline_branches(
        model, {node: live.graph for node, live, _ in choices}
    ) if choices else model, notes


def inline_branches(model: Model, taken: Mapping[Node, Graph]) -> Model:
    """Each of these Ifs gives way to that branch."""
    inliner, operands = _Inliner(model), {value.name for node in taken for value in node.reads}
    for node, branch in taken.items():
        inliner.inline(node, branch)
    return prune_operands(inliner.editor.commit(), operands)


def _choices(main: Frame, unwanted: set[Graph]) -> Iterator[tuple[Node, Frame, Frame]]:
    """Each If with its live and its dead branch. One in a function may go another way in each call."""
    stops, decided = stopping_faults(main), set[Node | None]()
    for frame, _, _ in walk(
        main, lambda inner: inner.graph.root.is_main and inner.graph.owner not in decided
    ):
        for node, branches in frame.inner.items():
            passable = [each for each in branches if each.runs or (each.runs is None and not stops[each])]
            if node.is_op("If") and node not in frame.skipped and len(passable) == 1:
                (dead,) = (each for each in branches if each not in passable)
                if any(visit.frame.graph in unwanted for visit in walk(dead)):
                    decided.add(node)
                    yield node, passable[0], dead


def _note(node: Node, dead: Frame) -> str:
    side = "then" if node.attributes["then_branch"].proto.g is dead.graph.proto else "else"
    removed = f"Removed the {side} branch of {node.label}"
    if dead.runs is False:
        return f"{removed}, which is never taken at these sizes."
    condition = quote(node.input_names[0])
    return f"{removed}, which fails at these sizes. The other one now runs whatever {condition} is."


def with_taken_branches_apart(model: Model) -> Model:
    """Rename the values below a branch that is always taken, where they share a name with one in it.

    ONNX Runtime inlines such a branch, and renames its values wherever it finds their names.
    """
    frames = (visit.frame for visit in walk(reading(model).main) if visit.frame.runs)
    taken = {frame.graph for frame in frames if frame.graph.owner and frame.graph.owner.is_op("If")}
    editor, values = Editor(model), dict[Value, None]()
    for graph in model.graphs if taken else ():
        hiding, outer = {value for value, _ in graph.redefinitions}, graph.parent
        while outer:
            shared = graph.values.keys() & outer.values.keys() if outer in taken else ()
            values |= {
                graph.values[name]: None for name in sorted(shared) if graph.values[name] not in hiding
            }
            outer = outer.parent
    for value in values:
        editor.rename(value, editor.fresh_name(value.name))
    return editor.commit() if values else model


class _Inliner:
    def __init__(self, model: Model) -> None:
        self.editor = Editor(model)
        self._scopes_of = Counter(name for graph in model.main_scopes for name in set(names_in(graph)))
        self._nodes_named = Counter(node.name for node in model.nodes if node.name)

    def inline(self, owner: Node, branch: Graph) -> None:
        editor, graph = self.editor, owner.graph
        for value in branch.values.values():
            if self._scopes_of[value.name] > 1:
                editor.rename(value, editor.fresh_name(value.name))
        for node in branch.nodes:
            if self._nodes_named[node.name] > 1:
                node.proto.name = editor.fresh_name(node.name)
            editor.add_node(graph, node.proto, before=owner)
        inner: Any = branch.proto
        for port, result in zip(inner.output, owner.proto.output, strict=True):
            if result:
                identity = NodeProto(op_type="Identity", input=[port.name], output=[result])
                editor.add_node(graph, identity, before=owner)
        for field in ("initializer", "sparse_initializer", "quantization_annotation"):
            for entry in getattr(inner, field):
                editor.add(getattr(graph.proto, field), entry)
        for described in branch.value_info:
            if described.proto and described.value and described.value.graph is branch:
                editor.add(graph.proto.value_info, described.proto)
        editor.remove_node(owner)
