"""Operators that reduce, scan or normalize along axes."""

import math
from collections.abc import Callable, Iterable
from functools import partial, reduce

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import folded, pick, sizes, whole
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import FLAG, LAX_FLAG, one_of
from onnx_doctor.analysis.operators.formulas import SOFTMAX, per_element, per_input
from onnx_doctor.analysis.operators.requirements import one_element
from onnx_doctor.analysis.operators.standard.reshaping import known, listed
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator

_FOLDS: dict[str, Callable[[Iterable[Dim]], Dim]] = {
    "ReduceProd": dims.product,
    "ReduceSum": dims.total,
    "ReduceMin": partial(reduce, dims.minimum),
    "ReduceMax": partial(reduce, dims.maximum),
}
_REDUCTIONS = (
    *_FOLDS,
    *("ReduceMean", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"),
)


def _reduced(op: Op, shape: Shape, axes: Iterable[int]) -> Shape:
    gone = {op.axis(axis, len(shape)) for axis in axes}
    if op.attribute("keepdims") == 1:
        return tuple(1 if axis in gone else dim for axis, dim in enumerate(shape))
    return tuple(dim for axis, dim in enumerate(shape) if axis not in gone)


allow(*_REDUCTIONS, keepdims=LAX_FLAG, noop_with_empty_axes=LAX_FLAG)


@operator(*_REDUCTIONS, traits=[])
def reduction(op: Op) -> Outputs:
    op.ranked(1, 1)
    shape, axes = op.shape(0), known(listed(op, "axes"))
    reduces_all = axes == [] and not op.attribute("noop_with_empty_axes")
    if shape is None and reduces_all and op.attribute("keepdims") == 0:
        return ()
    if shape is None or axes is None:
        return (UNKNOWN,) * len(shape) if shape is not None and op.attribute("keepdims") == 1 else None
    if not shape or (not axes and op.attribute("noop_with_empty_axes") == 1):
        return shape
    result = _reduced(op, shape, axes or range(len(shape)))
    data, fold = op.data(0), _FOLDS.get(op.node.op_type)
    if not data or not fold:
        return result
    gone = {axis % len(shape) for axis in axes or range(len(shape))}
    kept_first = sorted(enumerate(map(range, sizes(shape))), key=lambda pair: pair[0] in gone)
    elements = [whole(element) for element in pick(data, shape, kept_first)]
    if any(isinstance(element, int) and abs(element) > 2**24 for element in elements):
        return result  # ONNX Runtime accumulates in floating point
    step = math.prod(sizes(shape)[axis] for axis in gone)
    groups = (elements[start : start + step] for start in range(0, len(elements), step))
    return folded(result, op.input(0).dtype, map(fold, groups))


cost("ReduceLogSum", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")(per_input(1))
cost("ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceSumSquare")(per_input(2))


allow("ArgMax", "ArgMin", keepdims=LAX_FLAG, select_last_index=LAX_FLAG)


@operator("ArgMax", "ArgMin", traits=[])
def arg_reduction(op: Op) -> Outputs:
    shape = op.shape(0)
    if shape is None:
        return None
    result = _reduced(op, shape, [axis := op.attribute("axis")])
    op.filled(0, slice(axis, axis + 1 or None))
    if shape[axis] == 0 and 0 not in result:
        op.fail(FaultKind.DIMENSION_MISMATCH, f"has nothing to choose from on axis {axis} of {op.label(0)}.")
    return result


cost("ArgMax", "ArgMin")(per_input(1))


allow("LpNormalization", p=one_of(1, 2))


@operator("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", traits=[])
def along_axis(op: Op) -> Outputs:
    shape, axis = op.shape(0), op.attribute("axis")
    splits_before_axis = op.version < 11 and op.node.op_type != "LpNormalization"
    if shape is None or (splits_before_axis and axis == len(shape)):
        return shape
    op.axis(axis, len(shape))
    return shape


cost("Hardmax")(per_element(1))
cost("LpNormalization")(per_element(3))
cost("LogSoftmax", "Softmax")(per_element(SOFTMAX))


allow("CumProd", "CumSum", exclusive=FLAG, reverse=FLAG)


@operator("CumSum", "CumProd", "LogCumSumExp", traits=[])
def cumulative(op: Op) -> Outputs:
    one_element(op, 1, flat=True)
    shape, axis = op.at_least(0, 1), op.scalar(1)
    if shape is not None and isinstance(axis, int):
        op.axis(axis, len(shape))
    return shape


cost("CumProd", "CumSum")(per_element(1))
cost("LogCumSumExp")(per_element(3))
