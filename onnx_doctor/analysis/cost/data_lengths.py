"""Sizes for the axes that inference cannot follow, such as a length that depends on the data."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Model, Value


class Length(NamedTuple):
    """An axis of a result of the main graph, where an unknown size first appears."""

    value: Value
    axis: int

    def __str__(self) -> str:
        return f"{self.value.name}[{self.axis}]"


def with_lengths(model: Model, bindings: Bindings, sizes: Mapping[str, int]) -> tuple[Analysis, list[Length]]:
    """The shapes if lengths have the `sizes` given under their names, and the lengths that were met.

    Those with a size come first, then those that the most weights wait for. One that only follows from
    another is left out. The analysis holds no faults, since they would be the sizes' and not the model's.
    """
    weights: Counter[Length] = Counter()
    origins: dict[Value, Length | None] = {}
    """For each value that is not fully known, the length that is to blame, if one is."""

    def amend(value: Value, info: Info) -> Info:
        reads = value.producer.reads if value.producer else ()
        blamed = [origins[read] for read in reads if read in origins]
        origin = blamed[0] if blamed else None
        if origin:
            weights[origin] += sum(read.constant.size or 0 for read in reads if read.constant)
        elif reads and not blamed and info.shape and UNKNOWN in info.shape:
            shape = list(info.shape)
            for axis in (at for at, dim in enumerate(info.shape) if dim is UNKNOWN):
                weights[length := Length(value, axis)] = 0
                shape[axis] = sizes.get(str(length), UNKNOWN)
                origin = length if shape[axis] is UNKNOWN else origin
            info = info._replace(shape=tuple(shape))
        if info.shape is None or UNKNOWN in info.shape or (blamed and UNKNOWN in (info.data or ())):
            origins[value] = origin
        return info

    analysis = Analysis(Evaluation(model, bindings, amend=amend), [])
    return analysis, sorted(weights, key=lambda length: (str(length) not in sizes, -weights[length]))
