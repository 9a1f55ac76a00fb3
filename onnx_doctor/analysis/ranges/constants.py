"""The extremes of the constant behind a value."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import Expr
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import KEEPING_ALL
from onnx_doctor.analysis.structure.data_flow import lineage
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.dtypes import FLOATS, INTEGERS
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

_NUMBERS = FLOATS | INTEGERS
_MOST_ELEMENTS = 4096
"""A larger constant is a weight, and is read only on request."""


class Extent(NamedTuple):
    low: float
    high: float
    """The extremes of the finite elements. Both are 0 if there is none."""
    zeros: int
    size: int
    infinities: frozenset[float]

    @property
    def extreme(self) -> float:
        return max(self.low, self.high, key=abs)


class Constant(NamedTuple):
    origin: Value
    """Where it is stored or computed."""
    extent: Extent

    @property
    def name(self) -> str:
        return self.origin.name


class Constants:
    """Looks through nodes that only repeat or move elements, and reads each tensor once."""

    def __init__(self, analysis: Analysis, weights: bool) -> None:
        self._analysis = analysis
        self.reads_weights = weights
        self._extents: dict[Tensor, Extent | None] = {}

    def operand(self, op: Op, position: int) -> Constant | None:
        value = op.node.inputs[position] if op.has(position) else None
        return self.behind(value, op.input(position)) if value else None

    def behind(self, value: Value, info: Info) -> Constant | None:
        if info.dtype not in _NUMBERS:
            return None
        origin = _origin(value)
        if info.data and not any(isinstance(element, Expr) for element in info.data):
            return Constant(origin, _extent_of(info.data))
        if (tensor := _stored(origin)) is None or info.size == 0:
            return None
        if tensor not in self._extents:
            self._extents[tensor] = _read_extent(tensor, self.reads_weights)
        extent = self._extents[tensor]
        return extent and Constant(origin, extent)

    def readers(
        self, nodes: Iterable[Node], position: int, matters: Callable[[tuple[Any, ...]], bool] = bool
    ) -> Iterator[Op]:
        """The nodes whose operand may be a constant, and one whose elements matter. A quick first sieve."""
        analysis = self._analysis
        for node in nodes:
            if len(node.inputs) > position and (operand := node.inputs[position]):
                for frame in analysis.frames.get(node.graph, ()):
                    data = frame.info(operand).data
                    is_candidate = _stored(_origin(operand)) is not None if data is None else matters(data)
                    if is_candidate and frame in analysis.live and node not in frame.skipped:
                        yield frame.op(node)


def _origin(value: Value) -> Value:
    return lineage(value, KEEPING_ALL)[-1]


def _stored(value: Value) -> Tensor | None:
    if value.producer and value.producer.is_op("ConstantOfShape"):
        fill = value.producer.attribute("value")
        return fill if isinstance(fill, Tensor) else None
    return value.constant


def _read_extent(tensor: Tensor, may_stream: bool) -> Extent | None:
    if not tensor.size or tensor.dtype not in _NUMBERS:
        return None
    if values := tensor.values(_MOST_ELEMENTS):
        return _extent_of(values)
    if not may_stream or tensor.field is None:
        return None
    import numpy as np

    from onnx_doctor.model.arrays import chunks

    bounds, zeros, infinities = [], 0, set()
    for chunk in chunks(tensor, widen=True):
        numbers = chunk.astype(np.float32) if tensor.dtype == TensorProto.FLOAT16 else chunk
        zeros += int(np.count_nonzero(numbers == 0))
        if not (finite := np.isfinite(numbers)).all():
            infinities.update(np.unique(numbers[np.isinf(numbers)]).tolist())
            numbers = numbers[finite]
        if len(numbers):
            bounds += [numbers.min().item(), numbers.max().item()]
    return Extent(min(bounds, default=0), max(bounds, default=0), zeros, tensor.size, frozenset(infinities))


def _extent_of(numbers: tuple[Any, ...]) -> Extent:
    is_finite = math.isfinite(sum(numbers))
    finite = numbers if is_finite else tuple(filter(math.isfinite, numbers))
    infinities = frozenset(() if is_finite else filter(math.isinf, numbers))
    return Extent(min(finite, default=0), max(finite, default=0), numbers.count(0), len(numbers), infinities)
