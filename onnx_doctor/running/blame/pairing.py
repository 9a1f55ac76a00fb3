"""Which values of two models are the same quantity, whatever their names and operators.

The model is run a node at a time. A result that is found among the reference's values is replaced by that
one, so no error piles up, and the next result can be told by its values too. Where a result is like none,
each likely partner is tried in its place, and is taken if the results after it then agree again.
"""

import heapq
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.quantized_weights import quantization_of
from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.analysis.structure.data_flow import origins, readers
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Node, Value
from onnx_doctor.running.blame.places import Place, Ports, is_conversion
from onnx_doctor.running.blame.record import Record, is_telling
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.measures import EQUAL, UNRELATED, difference, is_float, peak, snr
from onnx_doctor.running.programs import Programs
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.stepping import Stepper

ALIKE = 20
"""In dB. One quantized node stays above it, and unrelated tensors are near 0."""
_SAME = 100
"""Two ways to compute one quantity in float32 stay above it."""
_MARGIN = 6
"""By how much one reading must beat another: twice the amplitude."""
_MOST_VERIFIED = 4
_MOST_TRIED = 5
_LOOKAHEAD = 8
"""Nodes. A quantized layer takes five to come back to floats."""
_DEEPEST = 24
"""Unpaired floats in a row, after which no partner is tried. An unfused attention has about 15."""
_FARTHEST = 200

Progress = Callable[[int, int], object]


class _Match(NamedTuple):
    value: Value
    snr: float


def pair_values(
    reference: Programs,
    model: Programs,
    ports: Ports,
    runner: Runner,
    feeds: tuple[Mapping[str, Any], Mapping[str, Any]],
    record: Record,
    progress: Progress,
) -> list[Place]:
    """The places, each after those that it reads. `record` gets the reference's values."""
    expected = Stepper(reference, runner, feeds[0], ports.outputs.values())
    stepper = Stepper(model, runner, feeds[1], ports.outputs)
    for value, array in list(expected.arrays.items()):
        record.add(value, array)
    for value, array in expected.trace():
        if is_float(array) or value in ports.outputs.values():
            record.add(value, array)
    pairing = _Pairing(reference, model, ports, record, stepper)
    for at, node in enumerate(stepper.nodes):
        progress(at, len(stepper.nodes))
        pairing.step(node)
    return pairing.places


class _Pairing:
    def __init__(self, reference: Programs, model: Programs, ports: Ports, record: Record, stepper: Stepper):
        self._reference, self._model, self._record, self._stepper = reference, model, record, stepper
        self._outputs = {own: other for own, other in ports.outputs.items() if other in record}
        self._reserved = set(ports.outputs.values())
        self._partners: dict[Value, Value] = dict(ports.inputs)
        """Of each paired value of the model."""
        self._paired = {*ports.inputs.values(), *ports.unshared}
        """Of the reference."""
        self._covered: set[Node | None] = set()
        """The reference's nodes that are in a place."""
        self._overflows: dict[Value, Place] = {}
        self._depth: dict[Value, int] = {}
        self._latest = 0
        """How far the pairs have got in the reference."""
        self.places: list[Place] = []

    def step(self, node: Node) -> None:
        """Nodes that only give integers wait until a float needs them. Small integers agree by chance."""
        depth = max((self._depth.get(value, 0) for value in node.reads), default=0)
        results = [value for value in node.outputs if value and self._may_pair(value)]
        is_data = not is_among(node, {Trait.READS_SHAPE})
        self._depth |= {value: depth + bool(results) for value in node.outputs if value and is_data}
        arrays = self._stepper.advance([node]) if results else {}
        for value in (each for each in results if each in arrays):
            if partner := self._outputs.get(value) or self._partner(value, arrays[value]):
                self._pair(value, arrays[value], partner)

    def _may_pair(self, value: Value) -> bool:
        info = self._model.analysis.info(value)
        is_read = value.consumers and info.kind in ("tensor", "unknown")
        return value in self._outputs or bool(
            is_read and (info.dtype in FLOATS or not info.dtype or quantization_of(value))
        )

    def _pair(self, value: Value, array: Any, partner: Value) -> None:
        right = self._record[partner]
        starts, own = self._model.cone([value], self._partners)
        _, other = self._reference.cone([partner], self._paired)
        local = difference(right, array, EQUAL)
        reads = tuple(self._partners[each] for each in starts if each in self._partners)
        self.places.append(place := Place(value, partner, own, other, reads, local.level, peak(right)))
        place.overflow = next((self._overflows[each] for each in reads if each in self._overflows), None)
        if place.peak > HALF.largest and self._model.dtype(value) == TensorProto.FLOAT16:
            place.overflow = self._overflows[partner] = place.overflow or place
        self._partners[value] = partner
        self._paired.add(partner)
        self._covered.update(other)
        self._depth[value] = 0
        self._latest = self._reference.order[partner.producer] if partner.producer else self._latest
        if value in self._stepper.arrays and local.snr is not None and is_float(array):
            self._stepper.arrays[value] = _in_type_of(array, right)

    def _partner(self, value: Value, array: Any) -> Value | None:
        if not is_float(array):
            return None
        matches = self._matches(value, array)
        best = max((match.snr for match in matches), default=UNRELATED)
        repeated = max((match.snr for match in matches if match.value in self._paired), default=UNRELATED)
        free = [match for match in matches if self._is_free(match.value)]
        for other, level in free:
            is_near = level > best - _MARGIN
            is_proved = level >= ALIKE and is_near and is_telling(array)
            is_named = other.name == value.name and (is_near or best < ALIKE or best == repeated)
            if (is_named or is_proved) and self._is_twin(value, other):
                return other
        if best >= ALIKE:
            first = max(free, key=lambda match: match.snr, default=None)
            return first.value if first and first.snr >= max(best, repeated + _MARGIN) else None
        return self._by_trial(value, array, [match.value for match in free])

    def _is_free(self, other: Value) -> bool:
        return other not in self._paired and other not in self._reserved

    def _matches(self, value: Value | None, array: Any) -> list[_Match]:
        """Its namesake, and the few values that are most like it. Of equal ones, the earliest free ones."""
        found: list[Value] = []
        if value and (namesake := self._reference.model.graph.values.get(value.name)):
            found += [namesake] * (self._record.shape(namesake) == array.shape)
        if is_telling(array) and (nearest := next(near := self._record.nearest(array), None)):
            # A sketch can be off by some dB, and cannot tell apart what is the same in float32.
            reach = max(nearest[1] * 4, 10 ** (-_SAME / 10))
            close = [nearest[0], *(other for other, _ in takewhile(lambda each: each[1] <= reach, near))]
            close = close if nearest[1] * 4 > reach / 2 else sorted(close, key=lambda other: other.position)
            found += [other for other in close if other not in self._paired][: _MOST_VERIFIED - 1]
            found += [other for other in close if other in self._paired][:1]
        return [_Match(other, min(snr(self._record[other], array), _SAME)) for other in dict.fromkeys(found)]

    def _is_twin(self, value: Value, other: Value) -> bool:
        """Whether one operator makes both, from the same pairs."""
        assert value.producer and other.producer
        return value.producer.op_type == other.producer.op_type and self._read_by(value) == _starts(
            other, self._paired
        )

    def _read_by(self, value: Value) -> set[Value]:
        return {self._partners[each] for each in _starts(value, self._partners)}

    def _by_trial(self, value: Value, array: Any, alike: list[Value]) -> Value | None:
        """The partner that makes the next results agree far better than they do without it."""
        is_data = fed_by_inputs(self._model.model).get(value) == "values"
        if not is_data or self._depth[value] > _DEEPEST or is_conversion(value.producer):
            return None
        if not (candidates := self._candidates(value, array.shape, alike)):
            return None
        # Where the next nodes go wrong as well, only the structure is left to go by.
        twin = next((other for other in candidates if self._is_twin(value, other)), None)
        if twin and (not np.isfinite(array).all() or not self._read_by(value).isdisjoint(self._overflows)):
            return twin
        ahead = self._nodes_after(value)
        alone = self._agreement(ahead, value, None)
        chosen, to_beat = None, max(alone + _MARGIN, ALIKE)
        for other in candidates:
            if to_beat <= _SAME and (level := self._agreement(ahead, value, other)) >= to_beat:
                chosen, to_beat = other, level + _MARGIN
        return chosen or (twin if alone < ALIKE else None)

    def _candidates(self, value: Value, shape: tuple[int, ...], alike: list[Value]) -> list[Value]:
        def distance(other: Value) -> int:
            return abs(self._reference.order[other.producer] - self._latest) if other.producer else 0

        free = (each for each in self._record.shaped(shape) if self._is_free(each))
        near = heapq.nsmallest(
            _DEEPEST, (each for each in free if each.producer not in self._covered), distance
        )
        read = self._read_by(value)

        def rank(other: Value) -> tuple[object, ...]:
            starts = _starts(other, self._paired)
            is_next = any(each in self._paired for each in other.producer.inputs) if other.producer else False
            return (
                other.name != value.name,
                not (is_next and starts == read),
                starts.isdisjoint(read),
                other.position,
            )

        return sorted(dict.fromkeys([*alike, *near]), key=rank)[:_MOST_TRIED]

    def _nodes_after(self, value: Value) -> list[Node]:
        """The first nodes that its elements go into."""
        order, found, waiting = self._model.order, list[Node](), set(readers(value))
        while len(found) < _LOOKAHEAD and (waiting := waiting.intersection(order).difference(found)):
            found.append(first := min(waiting, key=order.__getitem__))
            waiting.update(node for result in first.outputs if result for node in readers(result))
        return found

    def _agreement(self, ahead: list[Node], value: Value, other: Value | None) -> float:
        """How well the best of the next results is found in the reference, with `other` in its place."""
        if not ahead:
            return UNRELATED
        instead = {value: _in_type_of(self._stepper.arrays[value], self._record[other])} if other else {}
        levels = [UNRELATED]
        with suppress(ModelError):
            results = self._stepper.peek(ahead, instead)
            for result in (each for node in ahead for each in node.outputs if each and each in results):
                if result in self._outputs:
                    levels.append(
                        difference(self._record[self._outputs[result]], results[result], EQUAL).level
                    )
                elif is_float(results[result]):
                    matches = self._matches(None, results[result])
                    known = [
                        match.snr for match in matches if match.value in self._paired or match.value is other
                    ]
                    fresh = [
                        match.snr
                        for match in matches
                        if match.value not in self._paired and match.value is not other
                    ]
                    levels += [level for level in fresh if level > max(known, default=UNRELATED)]
        return min(max(levels), _SAME)


def _starts(value: Value, paired: Container[Value]) -> set[Value]:
    """The paired values that its elements come from."""
    behind = origins(
        value, lambda node: node is value.producer or not any(each in paired for each in node.outputs)
    )
    return {each for each in islice(behind, 1, _FARTHEST) if each in paired}


def _in_type_of(array: Any, right: Any) -> Any:
    with np.errstate(over="ignore"):
        return right.astype(array.dtype, copy=False)
