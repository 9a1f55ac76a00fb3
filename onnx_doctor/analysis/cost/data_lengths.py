"""Sizes for the axes that inference cannot follow, such as a length that depends on the data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.flops import Costs
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Model, Node, Value

_TRIAL_LENGTH = 128
"""Lengths are ranked by what they cost at this size, which strides do not use up."""


class Length(NamedTuple):
    """An axis of a result of the main graph, where an unknown size first appears."""

    value: Value
    axis: int

    def __str__(self) -> str:
        return f"{self.value.name}[{self.axis}]"


class Lengths:
    """The shapes if each length has the size that `size_of` gives it.

    The analysis holds no faults, since they would be the sizes' and not the model's.
    """

    def __init__(self, model: Model, bindings: Bindings, size_of: Callable[[Length], Dim]) -> None:
        self._size_of = size_of
        self._firsts: dict[Hashable, Length] = {}
        self._waiting: dict[Value, frozenset[Length]] = {}
        """For each value that is not fully known, the lengths without a size that are to blame."""
        self._sizes: set[Value] = set()
        """Those of them whose elements are worked out from such a length."""
        self.analysis = Analysis(Evaluation(model, bindings, amend=self._amend), [])

    @property
    def independent(self) -> list[Length]:
        """Without those that equal another, or that follow from one that has no size yet."""
        return list(self._firsts.values())

    def awaited_by(self, node: Node) -> frozenset[Length]:
        values = filter(None, (*node.reads, *node.outputs))
        return frozenset().union(*(self._waiting.get(value, ()) for value in values))

    def _amend(self, value: Value, info: Info) -> Info:
        reads = value.producer.reads if value.producer else ()
        blamed = [self._waiting[read] for read in reads if read in self._waiting]
        if reads and not blamed and info.shape and UNKNOWN in info.shape:
            lengths = {at: self._length(value, at) for at, dim in enumerate(info.shape) if dim is UNKNOWN}
            shape = [
                self._size_of(lengths[at]) if at in lengths else dim for at, dim in enumerate(info.shape)
            ]
            blamed = [frozenset(length for at, length in lengths.items() if shape[at] is UNKNOWN)]
            info = info._replace(shape=tuple(shape))
        is_open = info.shape is None or UNKNOWN in info.shape
        if blamed and not is_open and self._holds_sizes(value, info):
            self._sizes.add(value)
        if is_open or value in self._sizes:
            self._waiting[value] = frozenset().union(*blamed)
        return info

    def _holds_sizes(self, value: Value, info: Info) -> bool:
        if info.data is not None:
            return UNKNOWN in info.data
        node = value.producer
        if node is None or info.rank not in (0, 1):
            return False
        return node.is_op("Shape") or node.is_op("Size") or not self._sizes.isdisjoint(node.reads)

    def _length(self, value: Value, axis: int) -> Length:
        """Exporters repeat a node such as NonZero for each use of its mask."""
        node, key = value.producer, (value, axis)
        if node is None or node.attributes or node.domain:
            return self._firsts.setdefault(key, Length(*key))
        return self._firsts.setdefault((node.op_type, *node.inputs, value.index, axis), Length(*key))


def with_lengths(
    model: Model, bindings: Bindings, sizes: Mapping[str, int], given: Mapping[str, int]
) -> tuple[Analysis, dict[Length, Counter[Node]]]:
    """The shapes if lengths have the sizes `given` under their names. `sizes` are those of the inputs.

    With them come the lengths that are given or that a count waits for, the costliest first, each with
    what its nodes would cost at a usual size.
    """
    chosen = Lengths(model, bindings, lambda length: given.get(str(length), UNKNOWN))
    if not chosen.independent:
        return chosen.analysis, {}
    bare = Lengths(model, bindings, lambda _: UNKNOWN) if given.keys() - sizes.keys() else chosen
    trial = Costs(Lengths(model, bindings, lambda _: _TRIAL_LENGTH).analysis, sizes)
    stakes: defaultdict[Length, Counter[Node]] = defaultdict(Counter)
    for lengths in {bare: None, chosen: None}:  # so that a length keeps its rank once it is given
        costs = Costs(lengths.analysis, sizes)
        for node in model.graph.nodes:
            for length in lengths.awaited_by(node) if costs.flops(node) is None else ():
                stakes[length][node] = trial.flops(node) or 0
    asked = [length for length in chosen.independent if length in stakes or str(length) in given]
    return chosen.analysis, {
        each: stakes[each] for each in sorted(asked, key=lambda each: -stakes[each].total())
    }
