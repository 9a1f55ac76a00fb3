"""Runs in which each place is computed by either model. Each side of a place is loaded once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from onnx_doctor.model.index import Value
from onnx_doctor.running.blame.places import Place, Ports
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.measures import UNRELATED, Difference
from onnx_doctor.running.programs import Programs, Slot, carrier
from onnx_doctor.running.runner import Program, Runner

Stretch = tuple[Place, ...]
"""What is switched as one: a place that differs, or all between two that do."""


class Case(NamedTuple):
    """One feed, and what the reference makes of it. Both go by the reference's names."""

    feed: Mapping[str, Any]
    expected: Mapping[str, Any]


class Outcome(NamedTuple):
    snr: float
    """Of the worst output."""
    passes: bool


class Trials:
    """Between the places, values have the reference's types. So two restored neighbours lose nothing."""

    def __init__(
        self,
        reference: Programs,
        model: Programs,
        ports: Ports,
        places: Sequence[Place],
        runner: Runner,
        measure: Callable[[str, Any, Any], Difference],
        progress: Callable[[], object],
    ) -> None:
        """`measure` takes the name of an output, what is expected of it, and what it is."""
        self._reference, self._model, self._runner = reference, model, runner
        self._measure, self._progress = measure, progress
        self.stretches: list[Stretch] = []
        for differs, group in groupby(places, lambda place: place.differs):
            run = tuple(group)
            self.stretches += [(place,) for place in run] if differs else [run]
        self._outputs = {place.value: place for place in places if place.value in ports.outputs}
        self._slots = {other: self._slot(other) for other in (*ports.inputs.values(), *ports.unshared)}
        self._slots |= {own: self._slots[other] for own, other in ports.inputs.items()}
        self._ranks = dict.fromkeys(self._slots, -1)
        """Of the stretch that gives each paired value."""
        for rank, stretch in enumerate(self.stretches):
            for place in stretch:
                slot = self._slot(place.reference_value)
                if place.reference_value in self._slots:  # two outputs of the model for one value
                    slot = slot._replace(key=(place.value.name,))
                for value in (place.value, place.reference_value):
                    self._slots.setdefault(value, slot)
                    self._ranks.setdefault(value, rank)
        self._needed = self._read_elsewhere()
        self._programs: dict[tuple[int, bool], Program | None] = {}
        self._outcomes: dict[tuple[frozenset[Stretch], int], Outcome] = {}

    def _slot(self, other: Value) -> Slot:
        return Slot(other.name, carrier(self._reference.dtype(other)))

    def _read_elsewhere(self) -> set[Any]:
        """The slots that leave their stretch."""
        needed = {self._slots[value].key for value in self._outputs}
        for rank, stretch in enumerate(self.stretches):
            nodes = {node for place in stretch for node in (*place.nodes, *place.reference_nodes)}
            read = {value for node in nodes for value in node.reads} | {
                each.reference_value for each in stretch
            }
            needed |= {self._slots[value].key for value in read if self._ranks.get(value, rank) < rank}
        return needed

    def _program(self, rank: int, is_restored: bool) -> Program | None:
        if (rank, is_restored) not in self._programs:
            stretch = self.stretches[rank]
            ends = {
                place.reference_value if is_restored else place.value: self._slots[place.value]
                for place in stretch
                if self._slots[place.value].key in self._needed
            }
            nodes = {
                node for place in stretch for node in (place.reference_nodes if is_restored else place.nodes)
            }
            read = {value for node in nodes for value in node.reads}.union(ends)
            given = {value: self._slots[value] for value in read if self._ranks.get(value, rank) < rank}
            programs = self._reference if is_restored else self._model
            self._programs[rank, is_restored] = programs.part(ends, given) if ends else None
        return self._programs[rank, is_restored]

    def run(self, restored: Collection[Stretch], case: Case) -> Outcome:
        """With the reference's nodes in these stretches, and the model's in the others."""
        if (key := (frozenset(restored), id(case))) not in self._outcomes:
            self._outcomes[key] = self._run(key[0], case)
            self._progress()
        return self._outcomes[key]

    def _run(self, restored: frozenset[Stretch], case: Case) -> Outcome:
        programs = [self._program(rank, each in restored) for rank, each in enumerate(self.stretches)]
        names = {self._slots[own].key: place.reference_value.name for own, place in self._outputs.items()}
        try:
            results = self._runner.run(list(filter(None, programs)), case.feed, names)
        except ModelError:
            return Outcome(UNRELATED, False)
        found = [self._measure(name, case.expected[name], results[key]) for key, name in names.items()]
        return Outcome(
            min((each.level for each in found), default=UNRELATED), all(each.passes for each in found)
        )
