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
from onnx_doctor.model.index import Graph, Model, Node
from onnx_doctor.text.wording import counted, quote


def remove_dead_branches(model: Model, unwanted: Collection[Graph]) -> tuple[Model, list[str]]:
    """The outermost of those that are one of these graphs, or hold one. Says which."""
    main = reading(model, AS_BOTH, use_defaults=False).main
    taken, notes, idle = {}, [], 0
    for node, live, dead in _choices(main, set(unwanted)):
        if dead.runs is False:
            idle += 1
        else:
            notes.append(
                f"Removed the branch of {node.label} that fails at these sizes. "
                f"The other one now runs whatever {quote(node.input_names[0])} is."
            )
        taken[node] = live.graph
    notes += [f"Replaced {counted(idle, 'If')} by the branch that these sizes take."] * bool(idle)
    return (inline_branches(model, taken) if taken else model), notes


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
