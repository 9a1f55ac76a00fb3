"""The integers that a Loop counts up or down, and how many trips a condition on them allows."""

from __future__ import annotations

from functools import reduce

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import ANONYMOUS, UNKNOWN, Dim, Expr
from onnx_doctor.analysis.algebra.expressions import terms_of
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.structure.data_flow import lineage
from onnx_doctor.analysis.value_facts import INDEX_TYPES, TO_THE_END, Info, Reach, Span, of_tensor
from onnx_doctor.model.index import Graph, Value


class Counters:
    """It gives the body's inputs: the trip's number, the condition, and the carried values."""

    def __init__(self, op: Op, body: Graph, number: Info, condition: Info) -> None:
        self._most: Dim = op.scalar(0) if op.has(0) else TO_THE_END
        self._controls = [number, condition]
        self._trip = dims.symbol(f"{ANONYMOUS}trip of {op.node.location}", may_be_empty=True)
        self._counters: dict[int, tuple[Dim, int]] = {0: (0, 1)}
        """By input of the body, the first value and the step."""
        for at, (port, result) in enumerate(zip(body.inputs[2:], body.outputs[1:], strict=False), 2):
            is_integer = op.input(at).dtype in INDEX_TYPES and op.scalar(at) is not UNKNOWN
            if (
                is_integer
                and port.value
                and result.value
                and (step := _step(port.value, result.value)) is not None
            ):
                self._counters[at] = (op.scalar(at), step)

    def over(self, trips: Dim, reach: Reach, carried: list[Info]) -> list[Info]:
        """What holds in all of so many trips, or of "at most" so many."""
        inputs = self._controls + carried
        for at, (first, step) in self._counters.items():
            if not step:
                inputs[at] = _holding(inputs[at], first)
            elif trips is not UNKNOWN:
                last = first + (trips - 1) * step
                low, high = (first, last) if step > 0 else (last, first)
                inputs[at] = inputs[at]._replace(span=Span(low, high, reach))
        return inputs

    def in_any_trip(self, carried: list[Info]) -> list[Info]:
        """With a symbol for the trip's number."""
        inputs = self._controls + carried
        for at, (first, step) in self._counters.items():
            inputs[at] = _holding(inputs[at], first + self._trip * step)
        return inputs

    def trips(self, goes_on: Info, starts: Dim) -> Dim:
        """From the condition that the body returns `in_any_trip`."""
        limits = _margins(goes_on.data[0]) if goes_on.data and len(goes_on.data) == 1 else None
        if limits is None or self._most is UNKNOWN:
            return UNKNOWN
        counts = [] if dims.at_most(TO_THE_END, self._most) else [dims.maximum(self._most, 0)]
        for margin in limits:
            step = terms_of(margin).get(next(iter(terms_of(self._trip))), 0)
            first = margin - self._trip * step
            if step >= 0 or dims.symbols(first) & dims.symbols(self._trip):
                return UNKNOWN
            counts.append(dims.maximum(first // -step + 2, 1))  # the trip that ends it counts too
        if not counts:
            return UNKNOWN
        trips, needed = reduce(dims.minimum, counts), _margins(starts)
        return (
            trips if needed is not None and all(dims.at_most(0, each) for each in needed) else trips * starts
        )


def _holding(info: Info, element: Dim) -> Info:
    return info._replace(data=(element,)) if info.size == 1 else info


def _step(port: Value, result: Value) -> int | None:
    """What each trip adds to a carried value, if that is a number."""
    *_, source = lineage(result, {"Identity"})
    if source is port:
        return 0
    node = source.producer
    if node is None or not (node.is_op("Add") or node.is_op("Sub")) or len(node.inputs) != 2:
        return None
    own, other = node.inputs[::-1] if node.is_op("Add") and node.inputs[1] is port else node.inputs
    if own is not port or other is None or other.constant is None or other.is_overridable:
        return None
    step = of_tensor(other.constant).data
    return None if step is None or len(step) != 1 else int(step[0]) * (1 if node.is_op("Add") else -1)


def _margins(condition: Dim) -> list[Dim] | None:
    """Sizes that are all 0 or more just where the condition holds."""
    if not isinstance(condition, Expr):
        return [] if condition else None
    if list(condition.terms.values()) != [1]:
        return None
    (tests,) = condition.terms
    is_plain = all(test.kind == "<=" for test in tests)
    return [test.operands[1] - test.operands[0] for test in tests] if is_plain else None
