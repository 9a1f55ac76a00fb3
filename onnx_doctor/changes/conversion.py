"""The plain forms of two models side by side: what differs by nothing but its precision."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from onnx_doctor.analysis.quantized_weights import Weight, weight_behind
from onnx_doctor.changes.constants import constants
from onnx_doctor.changes.elements import hold_the_same
from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.operands import Operands
from onnx_doctor.changes.plain import Plain, Step, is_quantized
from onnx_doctor.changes.structure import node_changes
from onnx_doctor.model.dtypes import INTEGERS, integer_range
from onnx_doctor.model.index import Declaration, Node, Subject, Value
from onnx_doctor.text.escaping import well_formed


class Conversion:
    def __init__(self, old: Plain, new: Plain, ports: Mapping[Declaration, Declaration]) -> None:
        self.old, self.new = old, new
        before, after = _plain_ports(old), _plain_ports(new)
        pairs = {before[was]: after[now] for was, now in ports.items() if was in before and now in after}
        self._ports = after
        self._matching = Matching(old.model, new.model, pairs)
        self._operands = Operands(self._matching)
        self._nodes = [
            (self._matching.nodes[node], node) for node in new.steps if node in self._matching.nodes
        ]
        self.steps = [
            (old.steps[was], new.steps[now]) for was, now in self._nodes if was.op_type == now.op_type
        ]
        self._constants: list[tuple[Value, Value]] = []
        """The real ones that stand in one place, and have one size."""
        self.readers: dict[Value, list[Node]] = {}
        stored = self._operands.stored
        for (was, now), readers in self._operands.constants.items():
            is_alike = (stored[was].dtype, stored[was].dims) == (stored[now].dtype, stored[now].dims)
            if is_alike and was in old.constants and now in new.constants:
                self._constants.append((old.constants[was], new.constants[now]))
                value, steps = (
                    new.constants[now],
                    [new.steps[each] for each in readers if isinstance(each, Node)],
                )
                self.readers.setdefault(value, []).extend(step.reader_of(value) for step in steps)

    @property
    def weights(self) -> list[tuple[Weight, Weight]]:
        pairs = ((_weight(was, self.old), _weight(now, self.new)) for was, now in self._constants)
        return [(was, now) for was, now in pairs if was and now]

    def explained(self) -> set[Subject]:
        found: set[Subject] = {*self.old.plumbing, *self.new.plumbing}
        for was, now in self._nodes:
            if not any(node_changes(now, self._matching, self._operands)):
                found.update(self._explained_nodes(self.old.steps[was], self.new.steps[now]))
        found.update(
            port
            for port, own in self._ports.items()
            if port.role == "output" and own not in self._operands.rewired
        )
        for plain in (self.old, self.new):
            kept = set(plain.constants.values())
            serving = (value for value in constants(plain.real) if value.consumers and value not in kept)
            found.update([value for value in serving if found.issuperset(value.consumers)])
        differing = {value for pair in self._constants if not self._is_converted(*pair) for value in pair}
        found.update(value for pair in self._constants for value in pair if value not in differing)
        return found

    def _explained_nodes(self, old: Step, new: Step) -> Iterator[Node]:
        are_gemms = all("Gemm" in step.node.op_type for step in (old, new))
        if are_gemms and old.node.attribute("transB", 0) != new.node.attribute("transB", 0):
            return
        was, now = old.activation, new.activation
        if was and now:
            is_kept = was.op_type == now.op_type and was.proto.attribute == now.proto.attribute
        else:
            is_kept = _is_within(new, was) if was else bool(now and _is_within(old, now))
        yield from filter(None, (was, now)) if is_kept else ()
        yield from (old.node, *old.parts, new.node, *new.parts)

    def _is_converted(self, old: Value, new: Value) -> bool:
        """False for a constant that kept its type and has other values."""
        was, now = _weight(old, self.old), _weight(new, self.new)
        if was and now and was.precision != now.precision:
            return True
        return hold_the_same(constants(self.old.real)[old], constants(self.new.real)[new])


def _plain_ports(plain: Plain) -> dict[Declaration, Declaration]:
    real, own = plain.real.graph, plain.model.graph
    inputs = {port.name: port for port in own.inputs}
    fed = {port: inputs[name] for port in real.inputs if (name := well_formed(port.name)) in inputs}
    return fed | dict(zip(real.outputs, own.outputs, strict=True))


def _weight(value: Value, plain: Plain) -> Weight | None:
    return plain.weights.get(value) or weight_behind(value)


def _number(value: Value | None) -> float | None:
    numbers = value.constant.values(1) if value and value.constant else None
    return numbers[0] if numbers and isinstance(numbers[0], int | float) else None


def _is_within(step: Step, activation: Node) -> bool:
    """Whether the step's result is quantized to a range in which the Relu or Clip would do nothing."""
    last = step.parts[0] if step.parts else step.node
    readers = last.outputs[0].consumers if last.outputs[0] else []
    if is_quantized(last):
        operands = last.inputs[6:8] if last.op_type == "QLinearConv" else last.inputs[-2:]
    else:
        operands = (
            readers[0].inputs[1:] if len(readers) == 1 and readers[0].op_type == "QuantizeLinear" else []
        )
    if len(operands) != 2 or not (offset := operands[1] and operands[1].constant):
        return False
    scale, zero_point = map(_number, operands)
    if scale is None or zero_point is None or offset.dtype not in INTEGERS:
        return False
    held, (low, high) = integer_range(offset.dtype), _bounds(activation)
    return low <= (held[0] + 0.5 - zero_point) * scale and (held[-1] - 0.5 - zero_point) * scale <= high


def _bounds(activation: Node) -> tuple[float, float]:
    """NaN for one that is not known, which no comparison passes."""
    if activation.op_type == "Relu":
        return 0, math.inf
    operands = dict(enumerate(activation.inputs))
    low, high = (
        _number(operands[at]) if operands.get(at) else activation.attribute(name, default)
        for at, name, default in ((1, "min", -math.inf), (2, "max", math.inf))
    )
    return low if isinstance(low, float) else math.nan, high if isinstance(high, float) else math.nan
