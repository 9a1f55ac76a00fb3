"""What an edit can bring about although it leaves every node as it was.

ONNX Runtime runs onnx's inference while it loads, in every branch, and folds `Shape` from what that gives.
An edit that makes more sizes known takes the inference further: to a node for which it gives a wrong shape,
or to one that it refuses, in a branch that these sizes never take.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK, Dim
from onnx_doctor.analysis.inference.declarable import after_empty_stacks, empty_stacks, hides_wrong_shape
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.frames import Frame, walk
from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.inference.node import Complaint, ask_onnx
from onnx_doctor.analysis.inference.policy import AS_CHECKER, AS_RUNTIME
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.structure.namesakes import overriding_values
from onnx_doctor.analysis.structure.usage import downstream, sources
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.shapes.declarations import drop_false_sizes
from onnx_doctor.editing.shapes.reconciling.dead_branches import remove_dead_branches
from onnx_doctor.editing.shapes.reconciling.spellings import respell
from onnx_doctor.model.build import reindex
from onnx_doctor.model.index import Graph, Model, Node, Value
from onnx_doctor.text.wording import listing, printable, quote


class Hazards(NamedTuple):
    """Those of a model before an edit, told apart by nothing that the edit may rename."""

    refused: Counter[str]
    """The operators of the nodes in branches that onnx's inference refuses."""
    untaken: int
    """How many branches are never taken."""
    disputed: set[Hashable]
    """The nodes for which it gives a wrong shape, and those that follow, with their operands' sizes."""
    measured: set[Hashable]
    """The nodes that read a value which the runtime confuses with an initializer, or a shape for it."""
    blanks: list[int]
    """For each stack of a Loop that may not run, how many sizes it would give as 0, for not knowing them."""
    trusted: Counter[Hashable]
    """The shapes after such a stack that the runtime would fold from declarations that are not proved."""


Originals = Callable[[], Sequence[Hazards]]
"""Asked only if the result has a hazard."""


def hazards_of(model: Model) -> Hazards:
    refused = Counter(node.op_type for node in _refused(model))
    disputed = _builds_on(model, list(reading(model).disagreeing))
    blanks = [count for count, _ in _blanks(model)]
    measured = _measured_for(model, overriding_values(model))
    return Hazards(
        refused, len(_untaken(model)), disputed, measured, blanks, Counter(_trusted(model).values())
    )


def reconcile(model: Model, originals: Originals) -> tuple[Model, list[str]]:
    """`mend`, and raise `EditError` for a new hazard that stays."""
    model, notes = mend(model, originals)
    if objection := next(_objections(model, originals), None):
        raise EditError(printable(objection))
    return model, notes


def mend(model: Model, originals: Originals) -> tuple[Model, list[str]]:
    """Remove the hazards of an edited model that can be removed, and say how. Each may uncover another."""
    notes: list[str] = []
    while True:
        model, said = _respelled(model)
        if not said and (unwanted := _unwanted_branches(model, originals)):
            model, said = remove_dead_branches(model, unwanted)
        if not said:
            return model, notes
        notes += said


def _objections(model: Model, originals: Originals) -> Iterator[str]:
    for node, complaint in _newly_refused(model, originals).items():
        yield (
            f"ONNX Runtime may not load the result. onnx's inference refuses {node.label} at "
            f"{node.location}, whether it runs or not: {complaint}"
        )
    for node in reading(model).disagreeing:
        if _may_mislead(node, originals):
            yield (
                f"The result could compute something else. For {node.label} at {node.location}, onnx may "
                "infer another shape than ONNX Runtime computes, and no spelling settles that."
            )
    for value in overriding_values(model):
        measured = _measured_for(model, [value]).difference(*(each.measured for each in originals()))
        if measured or _newly_untaken(model, originals):
            yield (
                "The result could compute something else. An initializer in a subgraph hides "
                f"{quote(value.name)}, and which of the two ONNX Runtime reads depends on the sizes that it "
                "knows. Rename one of them."
            )
    for node in _with_more_blanks(model, originals):
        yield (
            "The result could compute something else. If a Loop does not run, ONNX Runtime gives 0 for each "
            f"size of its stacked results that is not fixed, and one would no longer be at {node.location}."
        )
    for node in _newly_trusted(model, originals):
        yield (
            f"The result could compute something else. ONNX Runtime would work out {node.label} at "
            f"{node.location} from a size that is declared in a Loop, and that may be false."
        )


def _respelled(model: Model) -> tuple[Model, list[str]]:
    if not (disagreeing := reading(model).disagreeing):
        return model, []
    model, labels = respell(model, disagreeing)
    if not labels:
        return model, []
    if drop_false_sizes(Analysis(reading(model, use_defaults=False), [])):  # onnx's shapes may be declared
        model = reindex(model)
    return model, [f"Rewrote {listing(labels)}, so that onnx infers the shape that ONNX Runtime computes."]


def _unwanted_branches(model: Model, originals: Originals) -> list[Graph]:
    """The runtime inlines an If whose condition has become constant, and can break the graph in doing so."""
    if overriding_values(model):  # inlining would choose between the two
        return []
    return [node.graph for node in _newly_refused(model, originals)] + _newly_untaken(model, originals)


def _newly_untaken(model: Model, originals: Originals) -> list[Graph]:
    untaken = _untaken(model)
    return untaken if untaken and len(untaken) > sum(each.untaken for each in originals()) else []


def _untaken(model: Model) -> list[Graph]:
    """Of the Ifs that give tensors, which the Identity of any opset can pass on."""
    return [
        frame.graph
        for frame, _, _ in walk(reading(model).main)
        if frame.runs is False and frame.graph.owner and frame.graph.owner.is_op("If")
        if all(info.kind in ("tensor", "unknown") for info in frame.outputs)
    ]


def _refused(model: Model) -> dict[Node, str]:
    """With onnx's reason. A node that always runs is left out, since its failure is an error."""
    found = {}
    for frame, runs, _ in walk(reading(model).main):
        failed = dict.fromkeys(fault.subject for fault in frame.faults) if runs else ()
        for node in failed:
            if isinstance(node, Node) and (complaint := _complaint(frame, node)):
                found[node] = complaint
    return found


def _complaint(frame: Frame, node: Node) -> str | None:
    op = frame.op(node)
    if op.signature and not node.subgraphs and all(info is None or info.type_string for info in op.inputs):
        try:
            ask_onnx(op, op.signature)
        except Complaint as complaint:
            return str(complaint)
    return None


def _newly_refused(model: Model, originals: Originals) -> dict[Node, str]:
    if not (refused := _refused(model)):
        return {}
    before = sum((each.refused for each in originals()), Counter[str]())
    added = Counter(node.op_type for node in refused) - before
    return {node: complaint for node, complaint in refused.items() if node.op_type in added}


def _may_mislead(node: Node, originals: Originals) -> bool:
    """Not if nothing builds on its shape, or only what did so before, from the same sizes."""
    model = node.graph.model
    if node.graph.is_main and not any(value and value.consumers for value in node.outputs):
        return False
    added = _builds_on(model, [node]).difference(*(each.disputed for each in originals()))
    return bool(added) or hides_wrong_shape(model, [node])


def _with_more_blanks(model: Model, originals: Originals) -> list[Node]:
    """The stacks are paired with those of the originals by their counts, from the greatest down."""
    after = sorted(_blanks(model), key=itemgetter(0), reverse=True)
    before = sorted((count for each in originals() for count in each.blanks), reverse=True) if after else []
    pairs = zip(after, chain(before, repeat(0)), strict=False)
    return [node for (count, node), earlier in pairs if count > earlier]


def _blanks(model: Model) -> list[tuple[int, Node]]:
    stacks = {
        port.value: node
        for frame, _, _ in walk(reading(model).main)
        for node in frame.trips
        for port in empty_stacks(frame, node)
    }
    blanks = []
    for frame, _, _ in walk(reading(model, AS_CHECKER).main) if stacks else ():
        for value in (port.value for port in frame.graph.outputs if port.value in stacks):
            shape = frame.info(value).shape
            if count := HIGHEST_RANK if shape is None else sum(not _is_fixed(size) for size in shape):
                blanks.append((count, stacks[value]))
    return blanks


def _newly_trusted(model: Model, originals: Originals) -> list[Node]:
    if not (trusted := _trusted(model)):
        return []
    added = Counter(trusted.values()) - sum((each.trusted for each in originals()), Counter[Hashable]())
    return [node for node, shape in trusted.items() if shape in added]


def _trusted(model: Model) -> dict[Node, Hashable]:
    stacked = after_empty_stacks(model)
    return {
        node: believed.shape
        for frame, _, _ in (walk(reading(model, AS_CHECKER).main) if stacked else ())
        for node in frame.graph.nodes
        if is_among(node, {Trait.READS_SHAPE}) and node.inputs and node.inputs[0] in stacked
        if isinstance((believed := frame.info(node.inputs[0])).size, int)
        if believed.shape != InvariantFacts(model).info(node.inputs[0]).shape
    }


def _is_fixed(size: Dim) -> bool:
    return isinstance(size, int) and size >= 0


def _builds_on(model: Model, disagreeing: Sequence[Node]) -> set[Hashable]:
    following = downstream(value for node in disagreeing for value in node.outputs)
    return _with_sizes(model, {*disagreeing, *(node for value in following for node in value.consumers)})


def _measured_for(model: Model, values: Sequence[Value]) -> set[Hashable]:
    producers = filter(None, (value.producer for value in sources(values)))
    measuring = {node for node in producers if is_among(node, {Trait.READS_SHAPE})}
    return _with_sizes(model, measuring.union(*(value.consumers for value in values)))


def _with_sizes(model: Model, nodes: set[Node]) -> set[Hashable]:
    """The runtime knows at least what the checker does, and at most what the analysis does."""
    return {
        (policy is AS_CHECKER, node.op_type, *map(_sizes, frame.operands(node)))
        for policy in ((AS_RUNTIME, AS_CHECKER) if nodes else ())
        for frame, _, _ in walk(reading(model, policy).main)
        for node in nodes.intersection(frame.graph.nodes)
    }


def _sizes(info: Info | None) -> Hashable:
    if info is None or info.shape is None:
        return None
    return tuple(size if isinstance(size, int) else None for size in info.shape)
