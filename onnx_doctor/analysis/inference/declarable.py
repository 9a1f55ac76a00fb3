"""Which shapes may be written into a model without changing what it computes.

A declaration is not harmless. ONNX Runtime folds `Shape` from it, lets it override onnx's inference,
and gives the outputs of a Loop that does not run the sizes that its body declares.
"""

from collections.abc import Sequence
from functools import cached_property

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Expr
from onnx_doctor.analysis.inference.declarations import Declarations
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.frames import Frame, Reach, walk
from onnx_doctor.analysis.inference.node import Inferred
from onnx_doctor.analysis.inference.policy import AS_BOTH, AS_CHECKER
from onnx_doctor.analysis.structure.namesakes import overriding_values
from onnx_doctor.analysis.structure.usage import downstream, sources
from onnx_doctor.analysis.value_facts import NOTHING, Info, from_proto
from onnx_doctor.model.index import Declaration, Model, Node, Value
from onnx_doctor.model.memo import once_per_model


class _DoubtedDeclarations(Declarations):
    def _stand_in(self, declared: Info) -> Info:
        return declared.without_shape()


def _stacks_of_empty_loop(frame: Frame, node: Node) -> int:
    """How many outputs the node stacks, if it is a Loop that may not run."""
    if not node.is_op("Loop"):
        return 0
    trips = frame.trips.get(node, 0)
    least = trips.low if isinstance(trips, Expr) else trips
    return 0 if least > 0 else max(len(node.outputs) - max(len(node.inputs) - 2, 0), 0)


def empty_stacks(frame: Frame, node: Node) -> list[Declaration]:
    """The outputs of its body that those are stacked from."""
    stacks = _stacks_of_empty_loop(frame, node)
    return [port for body in node.subgraphs for port in body.outputs[-stacks:]] if stacks else []


@once_per_model
def after_empty_stacks(model: Model) -> set[Value]:
    """What follows from a Loop that may not run. Declarations may be all that the runtime knows of it."""
    visits = walk(reading(model, use_defaults=False).main) if "Loop" in model.nodes_by_op else ()
    loops = ((frame, node) for frame, runs, _ in visits if runs != Reach.NEVER for node in frame.trips)
    return downstream(port.value for loop in loops for port in empty_stacks(*loop))


def _in_every_run(frame: Frame, node: Node, result: Inferred) -> Sequence[Info]:
    outputs = result.agreed or result.outputs
    kept = len(outputs) - _stacks_of_empty_loop(frame, node)
    return [*outputs[:kept], *(info.without_shape() for info in outputs[kept:])]


class DeclarableFacts:
    """The facts that hold for every input and overridden default, in onnx's reading and the runtime's."""

    def __init__(self, model: Model) -> None:
        policy = AS_BOTH._replace(declarations=_DoubtedDeclarations, outputs=_in_every_run)
        self._evaluation = reading(model, policy, use_defaults=False)
        self.disagreeing = list(self._evaluation.disagreeing)
        visits = walk(self._evaluation.main)
        self._frames = {frame.graph: frame for frame, _, _ in visits if frame.graph.root.is_main}

    def info(self, value: Value | None) -> Info:
        frame = value and self._frames.get(value.graph)
        return frame.info(value) if frame else NOTHING

    @cached_property
    def after_doubtful_size(self) -> set[Value]:
        """The values that follow from a declared size which may be false, and which no safe fix corrects.

        A runtime may be one true size short of folding such a `Shape`.
        """
        entries = (
            entry
            for graph in self._frames
            for entry in (*graph.outputs, *graph.value_info, *(graph.inputs if graph.owner else ()))
        )
        doubtful = {entry.value for entry in entries if entry.value and self._stays_doubtful(entry)}
        after = [result for value in doubtful for node in value.consumers for result in node.outputs]
        exits = [value for value in doubtful if not value.graph.is_main]
        return downstream([*after, *exits])

    def _stays_doubtful(self, entry: Declaration) -> bool:
        declared, known = from_proto(entry.proto.type) if entry.proto else NOTHING, self.info(entry.value)
        if declared.shape is None or declared.shape == known.shape:
            return False
        pairs = zip(declared.shape, known.shape or (UNKNOWN,) * len(declared.shape), strict=False)
        instead = [real for said, real in pairs if isinstance(said, int) and said != real]
        if UNKNOWN in instead:
            return True
        # In a subgraph, no rule reports a frozen size of an inner value.
        is_corrected = entry.graph.is_main or entry.role == "output"
        return bool(instead) and (entry.value in self.unsafe_to_declare or not is_corrected)

    @cached_property
    def disputed(self) -> set[Value]:
        """The values that follow from a node which onnx and the runtime infer differently."""
        return downstream(value for node in self.disagreeing for value in node.outputs)

    @cached_property
    def unsafe_to_declare(self) -> set[Value]:
        """The values for which even a true declaration can change a result.

        It may give onnx the shapes from which to infer a wrong one, or size an empty Loop's output.
        """
        values = [value for node in self.disagreeing for value in node.inputs]
        for frame, _, _ in walk(self._evaluation.main):
            values += [port.value for node in frame.trips for port in empty_stacks(frame, node)]
        return sources([*values, *overriding_values(self._evaluation.model)])


@once_per_model
def declarable_facts(model: Model) -> DeclarableFacts:
    return DeclarableFacts(model)


def hides_wrong_shape(model: Model, disagreeing: Sequence[Node]) -> bool:
    """Whether any edit may change a result, because only a declaration holds back a wrong shape of onnx's.

    Each time that the runtime's optimizer goes over the graph, the wrong shape gets one node further.
    """
    disputed = downstream(value for node in disagreeing for value in node.outputs)
    contradicted = (fault.declaration for fault, _ in reading(model, AS_CHECKER).faults())
    return any(
        (value := entry.value) in disputed and (value.consumers or not value.graph.is_main)
        for entry in contradicted
        if entry and entry.value
    )
