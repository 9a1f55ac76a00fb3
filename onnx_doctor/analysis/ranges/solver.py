"""Works out a value's range from the nodes before it, and from no others."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import MOVING, UNCHANGING, is_among
from onnx_doctor.analysis.ranges import elementwise, layers  # noqa: F401 - they register transfers
from onnx_doctor.analysis.ranges.constants import Constant, Constants
from onnx_doctor.analysis.ranges.formats import FLOAT_FORMATS
from onnx_doctor.analysis.ranges.interval import ANYTHING, Mark, Range, union
from onnx_doctor.analysis.ranges.selecting import REQUANTIZING
from onnx_doctor.analysis.ranges.transfer import Operands, Pending, lookup, transfer_of
from onnx_doctor.model.dtypes import INTEGERS, integer_range
from onnx_doctor.model.index import Function, Node, Value

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

_ARITHMETIC_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE)
_LEAST_MASK = 9e3
"""BERT's mask of -10,000 may have been quantized."""
_LARGEST_EPSILON = 1e-2


class Ranges:
    """A range holds in every run in which no tensor before the value is empty or has NaN.

    Inside a function it holds for all calls. Inputs, and the values that a loop carries, may be anything.
    """

    def __init__(self, analysis: Analysis, weights: bool = False) -> None:
        self.analysis = analysis
        self.constants = Constants(analysis, weights)
        self._known: dict[Value, Range] = {}

    def of(self, value: Value | None) -> Range:
        if value is None:
            return ANYTHING
        known, waiting = self._known, [value]
        begun: set[Value] = set()
        while waiting:
            if (current := waiting[-1]) not in known:
                begun.add(current)
                try:
                    known[current] = self._work_out(current)
                except Pending as pending:
                    if begun.isdisjoint(pending.values):
                        waiting += pending.values
                        continue
                    known[current] = ANYTHING  # a cycle, or a function that is applied to its own result
            waiting.pop()
        return known[value]

    def operand(self, op: Op, position: int) -> Range:
        return self.of(op.node.inputs[position] if op.has(position) else None)

    def result(self, op: Op) -> Range:
        return self.of(op.node.outputs[0] if op.node.outputs else None)

    def _work_out(self, value: Value) -> Range:
        info, node = self.analysis.info(value), value.producer
        if constant := self.constants.behind(value, info):
            return _of_constant(constant, info.dtype)
        if sources := self._sources(value):
            return union(lookup(self._known, sources))
        if not node or not (function := transfer_of(node)) or not _is_followed(node, value, info.dtype):
            return _of_type(info.dtype)
        calls = (Operands(op, self._known, self.constants.reads_weights) for op in self.analysis.ops(node))
        return _stored_as(union(map(function, calls)), info.dtype, node)

    def _sources(self, value: Value) -> list[Value | None]:
        """The values of other scopes that it is one of."""
        node, index = value.producer, value.index
        if node is None:
            callers = value.graph.callers if isinstance(value.graph, Function) else []
            return [call.inputs[index] for call in callers if index < len(call.inputs)]
        scopes = [node.function] if node.function else node.subgraphs if node.is_op("If") else ()
        return [scope.outputs[index].value if index < len(scope.outputs) else None for scope in scopes]


def _is_followed(node: Node, value: Value, dtype: int) -> bool:
    if value.index and not is_among(node, MOVING):
        return False
    is_quantized = dtype in INTEGERS and (is_among(node, MOVING) or node.op_type == "QuantizeLinear")
    return is_quantized or dtype in _ARITHMETIC_TYPES


def _of_type(dtype: int) -> Range:
    if dtype in INTEGERS:
        return Range(float(integer_range(dtype)[0]), float(integer_range(dtype)[-1]))
    return Range(0, 1) if dtype == TensorProto.BOOL else ANYTHING


def _of_constant(constant: Constant, dtype: int) -> Range:
    low, high, zeros, size, infinities = constant.extent
    ends = [float(low), float(high), *infinities]
    number = constant.extent.extreme or min(infinities, default=0)
    is_mask = abs(number) >= _LEAST_MASK and (low == high or high == 0)
    # A float16 zero is what a conversion leaves of an epsilon.
    is_remnant = dtype == TensorProto.FLOAT16 and constant.origin.constant is not None
    is_guard = size == 1 and abs(number) <= _LARGEST_EPSILON and (number != 0 or (zeros and is_remnant))
    mark = Mark(number, constant.origin) if dtype in _ARITHMETIC_TYPES else None
    return Range(min(ends), max(ends), not zeros, mark if is_mask else None, mark if is_guard else None)


def _stored_as(result: Range, dtype: int, node: Node) -> Range:
    """Rounded outwards to the type, with the marks that outlast that."""
    low, high, nonzero, mask, guard = result
    if not low <= high:
        return _of_type(dtype)
    if dtype in INTEGERS:
        held = _of_type(dtype)
        return result.clipped(held.low, held.high)._replace(mask=mask)
    if mask and not (abs(mask.number) >= _LEAST_MASK and (mask.number > 0 or low <= mask.number / 2)):
        mask = None
    if limits := FLOAT_FORMATS.get(dtype):
        low, high = limits.below(low), limits.above(high)
        mask = None if mask and limits.overflows_above <= abs(mask.number) < math.inf else mask
        guard = None if guard and limits.erases(guard.number) else guard
    if node.op_type not in REQUANTIZING and not is_among(node, UNCHANGING):
        mask, guard = (mark and mark._replace(through=mark.through or node) for mark in (mask, guard))
    return Range(low, high, nonzero, mask, guard)
