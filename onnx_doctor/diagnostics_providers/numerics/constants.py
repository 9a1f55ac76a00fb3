"""The range of the constant behind an operand."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.lint.checks import nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.model.dtypes import FLOATS, INTEGERS
from onnx_doctor.model.index import Value
from onnx_doctor.model.tensors import Tensor

_MOST_ELEMENTS = 4096
"""A larger constant is a weight, and is read only on request."""
_REARRANGING = ("Identity", "Expand", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Flatten", "Tile")
_LONGEST_CHAIN = 8


class Extent(NamedTuple):
    low: float
    high: float
    """The extremes of the finite elements. Both are 0 if there is none."""
    zeros: int
    size: int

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


def constant_operand(op: Op, position: int, context: Context) -> Constant | None:
    """Looks through nodes that only repeat or move elements."""
    operand = op.node.inputs[position]
    if operand is None or op.input(position).dtype not in FLOATS | INTEGERS or op.input(position).size == 0:
        return None
    origin = _origin(operand)
    if numbers := op.numbers(position):
        return Constant(origin, _extent_of(numbers))
    tensor = _stored(origin)
    extent = None if tensor is None else stored_extent(tensor, context)
    return None if extent is None else Constant(origin, extent)


def ops_on_constants(
    context: Context,
    op_types: tuple[str, ...],
    position: int,
    matters: Callable[[tuple[Any, ...]], bool] = bool,
) -> Iterator[Op]:
    """The nodes whose operand may be a constant, and one whose elements matter. A quick first sieve."""
    analysis = context.analysis
    for node in nodes(*op_types)(context):
        if len(node.inputs) > position and (operand := node.inputs[position]):
            for frame in analysis.frames.get(node.graph, ()):
                data = frame.info(operand).data
                is_candidate = _stored(_origin(operand)) is not None if data is None else matters(data)
                if is_candidate and frame in analysis.live and node not in frame.skipped:
                    yield frame.op(node)


def _origin(value: Value) -> Value:
    for _ in range(_LONGEST_CHAIN):
        node = value.producer
        if not (node and node.op_type in _REARRANGING and node.is_op(node.op_type) and node.inputs):
            break
        value = node.inputs[0] or value
    return value


def _stored(value: Value) -> Tensor | None:
    if value.producer and value.producer.is_op("ConstantOfShape"):
        fill = value.producer.attribute("value")
        return fill if isinstance(fill, Tensor) else None
    return value.constant


def _extents(_: Context) -> dict[Tensor, Extent | None]:
    return {}


def stored_extent(tensor: Tensor, context: Context) -> Extent | None:
    """Read once, however many nodes use the tensor."""
    known = context.shared(_extents)
    if tensor not in known:
        known[tensor] = _read_extent(tensor, context.options.weights)
    return known[tensor]


def _read_extent(tensor: Tensor, may_stream: bool) -> Extent | None:
    if not tensor.size or tensor.dtype not in FLOATS | INTEGERS:
        return None
    if values := tensor.values(_MOST_ELEMENTS):
        return _extent_of(values)
    if not may_stream or tensor.field is None:
        return None
    import numpy as np

    from onnx_doctor.model.arrays import chunks

    bounds, zeros = [], 0
    for chunk in chunks(tensor, widen=True):
        numbers = chunk.astype(np.float32) if tensor.dtype == TensorProto.FLOAT16 else chunk
        zeros += int(np.count_nonzero(numbers == 0))
        if not (finite := np.isfinite(numbers)).all():
            numbers = numbers[finite]
        if len(numbers):
            bounds += [numbers.min().item(), numbers.max().item()]
    return Extent(min(bounds, default=0), max(bounds, default=0), zeros, tensor.size)


def _extent_of(elements: Iterable[Any]) -> Extent:
    numbers = list(elements)
    finite = list(filter(math.isfinite, numbers))
    return Extent(min(finite, default=0), max(finite, default=0), numbers.count(0), len(numbers))
