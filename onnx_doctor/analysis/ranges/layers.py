"""The ranges of operators that add many elements up: reductions, normalizations and products."""

from __future__ import annotations

import math
from collections.abc import Iterable
from math import inf

from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.ranges.interval import ANYTHING, ONE, ZERO, Range, union
from onnx_doctor.analysis.ranges.transfer import Operands, transfer

_SOME = Range(1, inf)
_LARGEST_TERM = 1e30
"""A float32 sum of larger ones may overflow before it is divided."""


def _count(sizes: Iterable[Dim] | None) -> Range:
    """The number of elements, for sizes that are not 0."""
    if sizes is None:
        return _SOME
    listed = list(sizes)
    least = math.prod(float(size) for size in listed if isinstance(size, int) and size)
    return Range(least, least if all(isinstance(size, int) for size in listed) else inf)


def reduced_count(op: Op) -> Range:
    """How many elements go into each result."""
    shape, axes = op.shape(0), op.numbers(1) if op.has(1) else op.attribute("axes", ())
    if shape is None or axes is None:
        return _SOME
    if not axes:
        return ONE if op.attribute("noop_with_empty_axes") else _count(shape)
    return _count(op.dim(0, axis) for axis in {int(axis) % max(len(shape), 1) for axis in axes})


def _sum(terms: Range, count: Range) -> Range:
    total = terms.times(count).loosened()
    return total._replace(nonzero=terms.is_positive)


def _root(squares: Range) -> Range:
    return squares.rising(math.sqrt).loosened()._replace(nonzero=squares.is_positive)


def _mean(terms: Range) -> Range:
    low, high = (math.copysign(inf, end) if abs(end) > _LARGEST_TERM else end for end in terms[:2])
    return Range(min(low, terms.low), max(high, terms.high)).loosened()._replace(nonzero=terms.is_positive)


@transfer("ReduceSum")
def reduce_sum(x: Operands) -> Range:
    return _sum(x[0], reduced_count(x.op))


@transfer("ReduceL1")
def reduce_l1(x: Operands) -> Range:
    return _sum(x[0].absolute(), reduced_count(x.op))


@transfer("ReduceSumSquare")
def reduce_sum_square(x: Operands) -> Range:
    return _sum(x[0].squared(), reduced_count(x.op))


@transfer("ReduceL2")
def reduce_l2(x: Operands) -> Range:
    squares = reduce_sum_square(x)
    low, high = squares.low * (squares.low > 1 / _LARGEST_TERM), _mean(squares).high
    return _root(Range(min(low, _LARGEST_TERM), high, squares.is_positive))


@transfer("CumSum")
def cumulative_sum(x: Operands) -> Range:
    axis = x.op.scalar(1)
    length = _count([x.op.dim(0, axis)] if isinstance(axis, int) else None)
    total = _sum(x[0], Range(1, length.high))
    return union([total, ZERO]) if x.op.attribute("exclusive") else total


@transfer("ReduceMean", "GlobalAveragePool")
def mean(x: Operands) -> Range:
    return _mean(x[0])


@transfer("AveragePool")
def average_pool(x: Operands) -> Range:
    return _mean(union([x[0], ZERO]) if x.op.attribute("count_include_pad") else x[0])


def _standardized(x: Operands, sizes: Iterable[Dim] | None, bias: Range) -> Range:
    """One of n elements is at most the root of n times their root mean square."""
    if not x.op.attribute("epsilon", 1e-5) > 0:
        return ANYTHING
    reach = math.sqrt(_count(sizes).high)
    scaled = Range(-reach, reach).times(x[1]).loosened()
    return scaled.plus(bias)


@transfer("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization")
def layer_normalization(x: Operands) -> Range:
    shape = x.op.shape(0)
    return _standardized(x, shape and shape[x.op.attribute("axis", -1) :], x.get(2, ZERO))


@transfer("InstanceNormalization", "GroupNormalization")
def channel_normalization(x: Operands) -> Range:
    shape = x.op.shape(0)
    return _standardized(x, shape and shape[1 if x.op.attribute("num_groups") else 2 :], x[2])


@transfer("BatchNormalization")
def batch_normalization(x: Operands) -> Range:
    if len(x.op.node.outputs) > 1 or x.op.attribute("training_mode") or x[0].magnitude == inf:
        return ANYTHING
    factor = x[1].over(_root(x[4].plus(x.attribute("epsilon")).clipped(0, inf)))
    # Runtimes multiply it out, so the mean does not cancel exactly.
    return x[0].times(factor).loosened().minus(x[3].times(factor).loosened()).plus(x[2].loosened())


def _products(x: Operands, count: Range, *, padded: bool = False) -> Range:
    """A weight is read only on request, and only if the other factor has bounds."""
    if not x.reads_weights and any(value and value.constant for value in x.op.node.inputs[:2]):
        return ANYTHING
    if x[0] == ANYTHING:
        return ANYTHING
    terms = x[0].times(x[1])
    return _sum(union([terms, ZERO]) if padded else terms, count)


@transfer("MatMul")
def matmul(x: Operands) -> Range:
    return _products(x, _count([x.op.dim(0, -1)]))


@transfer("Gemm")
def gemm(x: Operands) -> Range:
    total = _products(x, _count([x.op.dim(1, 1 if x.op.attribute("transB") else 0)]))
    if total == ANYTHING:
        return total
    return total.times(x.attribute("alpha")).plus(x.get(2, ZERO).times(x.attribute("beta")).loosened())


@transfer("Conv", "ConvTranspose")
def convolution(x: Operands) -> Range:
    kernel = x.op.shape(1)
    if kernel and x.op.node.op_type == "ConvTranspose":
        kernel = (kernel[1], kernel[0], *kernel[2:])
    total = _products(x, _count(kernel and kernel[1:]), padded=True)
    return total if total == ANYTHING else total.plus(x.get(2, ZERO).loosened())
