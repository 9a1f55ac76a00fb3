"""The analysis of a whole model, as rules and commands see it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.inference.evaluator import Evaluation, reading
from onnx_doctor.analysis.inference.frames import Frame, Reach, walk
from onnx_doctor.analysis.inference.severity import judge
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import NOTHING, Info, either
from onnx_doctor.model.index import Graph, Model, Node, Value


class Analysis:
    def __init__(self, evaluation: Evaluation, faults: list[Fault]) -> None:
        self.model = evaluation.model
        self.bindings = evaluation.bindings
        self.axes = evaluation.declarations.axes
        """The dynamic axes of the inputs that the bindings leave open, by symbol."""
        self.disagreeing = list(evaluation.disagreeing)
        """The nodes for which onnx infers other shapes than ONNX Runtime computes."""
        self.memo: dict[object, object] = {}
        """What others work out from it, kept for all who ask."""
        self.main = main = evaluation.main
        self.faults: dict[FaultKind, list[Fault]] = {}
        for fault in faults:
            self.faults.setdefault(fault.kind, []).append(fault)
        self.frames: dict[Graph, list[Frame]] = {}
        """It lacks functions that are never called, and scopes beyond the limits of effort."""
        surest = {frame: runs for frame, runs, _ in walk(main)}
        for frame in surest:
            self.frames.setdefault(frame.graph, []).append(frame)
        self.live = {frame for frame, runs in surest.items() if runs != Reach.NEVER}
        """The frames that may run: all but those in branches that are never taken."""
        self.unconditional = {frame for frame, runs in surest.items() if runs == Reach.ALWAYS}
        """The frames that no branch guards. A failure in one of them fails every run."""

    @cached_property
    def batches(self) -> set[str]:
        """Those of `axes` that are surely batches, whose samples have nothing to do with one another."""
        results = [info.shape for info in self.main.outputs]
        return {name for name, axis in self.axes.items() if axis.is_surely_batch(results)}

    @property
    def has_requirements(self) -> bool:
        """Whether any sizes may be refused. If not, there is nothing to solve."""
        return any(
            frame.requirements or (frame.faults and frame.entered is not UNKNOWN) for frame in self.live
        )

    def info(self, value: Value | None) -> Info:
        """What is known of a value. Inside a function, what holds in every call."""
        frames = self.frames.get(value.graph) if value else None
        if frames and len(frames) == 1:
            return frames[0].info(value)
        return reduce(either, (frame.info(value) for frame in frames)) if frames else NOTHING

    def ops(self, node: Node) -> Iterator[Op]:
        """The node in each frame that may run, unless it is malformed, unknown or failed there."""
        for frame in self.frames.get(node.graph, ()):
            if frame in self.live and node not in frame.skipped:
                yield frame.op(node)


def analyse(model: Model, bindings: Bindings | None = None) -> Analysis:
    """Infer types, shapes and small constants, and collect what does not add up."""
    evaluation = reading(model, bindings=bindings)
    return Analysis(evaluation, judge(evaluation))
