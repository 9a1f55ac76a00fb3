"""Where a model parts from a module, by which of the tensors between its submodules the model has too."""

from collections.abc import Collection
from itertools import islice, takewhile
from typing import NamedTuple

from onnx_doctor.analysis.structure.data_flow import origins, readers
from onnx_doctor.comparing.exports.callables import FunctionSide, Sighting
from onnx_doctor.comparing.report import Cause, names_of
from onnx_doctor.comparing.verdict import Judge, Run
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.source import source_of
from onnx_doctor.running.blame.record import Record, is_telling
from onnx_doctor.running.measures import is_float, snr
from onnx_doctor.running.stepping import Stepper

_MOST_COPIES = 8
"""Of one tensor in the model, as Reshapes and Casts make them."""
_SKETCH_ERROR = 4
"""A factor on the noise that a sketch shows."""


class _Step(NamedTuple):
    sighting: Sighting
    values: list[Value]
    """Those of the model that equal it."""


class Parting:
    """Raises `NodeError` where a node of the model fails."""

    def __init__(self, source: FunctionSide, judge: Judge, run: Run) -> None:
        self._steps = _steps(source, judge, run)
        self._shared = {value for step in self._steps for value in step.values}
        failing = [
            own for name, own in judge.outputs.items() if name in run.found and not run.found[name].passes
        ]
        outputs = [judge.model.model.graph.values[name] for name in failing]
        reached = {value for output in outputs for value in origins(output, self._is_unproved)}
        self.suspects = {node for value in reached if (node := value.producer) and self._is_unproved(node)}
        """The nodes between the last values that both have and the outputs that differ."""
        self._last = _deepest(reached & self._shared)

    def _is_unproved(self, node: Node) -> bool:
        return self._shared.isdisjoint(node.outputs)

    def cause(self) -> Cause | None:
        """Fused nodes hide some tensors, so one that is lacking counts only after a last shared one."""
        steps = self._steps
        shared = [at for at, step in enumerate(steps) if self._last.intersection(step.values)]
        start = shared[0] if shared else 0
        lacking = next((at for at in range(start, len(steps)) if not steps[at].values), len(steps))
        before = [steps[at] for at in shared if at < lacking]
        if before:
            last = self._last.intersection(before[-1].values)
            had = before[-1].sighting if any(value.producer for value in last) else None
            nodes = self.suspects.intersection(node for value in last for node in readers(value))
        else:
            had, nodes = None, {node for node in self.suspects if any(each.is_input for each in node.reads)}
        if not (steps and nodes):
            return None
        node = min(nodes, key=lambda each: each.position)
        missed = steps[lacking].sighting if lacking < len(steps) else None
        if had and missed:
            message = f"The model has {had.title}, but not {missed.title}."
        elif had:
            message = f"The model has {had.title}, so the two part in the code after that."
        elif missed:
            message = f"The model does not have {missed.title}."
        else:
            return None
        message += f" The first node that may be wrong is {node.label}."
        called = next((each.source for each in (missed, had) if each), None)
        return Cause(node.location, message, source_of(node) or called, [], names_of([node]))


def _deepest(values: Collection[Value]) -> set[Value]:
    """Without those that go into another of them, as a skip connection's does."""
    return set(values).difference(each for value in values for each in islice(origins(value), 1, None))


def _steps(source: FunctionSide, judge: Judge, run: Run) -> list[_Step]:
    """Tensors are compared flat, since exporters fold axes together."""
    steps: list[_Step] = []
    noise = 10 ** (-judge.min_snr / 10) * _SKETCH_ERROR
    with Record() as record:
        stepper = Stepper(judge.model.programs, judge.model.runner, run.feed)
        for values in (list(stepper.arrays.items()), stepper.trace()):
            for value, array in values:
                if is_float(array):
                    record.add(value, array.ravel())

        def see(sighting: Sighting, array: Array) -> None:
            if is_telling(flat := array.ravel()):
                near = islice(takewhile(lambda each: each[1] <= noise, record.nearest(flat)), _MOST_COPIES)
                steps.append(
                    _Step(sighting, [each for each, _ in near if snr(flat, record[each]) >= judge.min_snr])
                )

        source.watch(run.sample, see)
    return steps
