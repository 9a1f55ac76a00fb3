"""The causes of a difference between two models, and the places that a cure has to restore."""

from collections.abc import Sequence
from functools import cached_property

from onnx_doctor.analysis.structure.data_flow import before
from onnx_doctor.comparing.explaining import Explanation
from onnx_doctor.comparing.opening import can_be_opened
from onnx_doctor.comparing.report import Cause, decibel_text, names_of
from onnx_doctor.comparing.sides import ModelSide
from onnx_doctor.comparing.suspects import MOST_NODES, Suspects
from onnx_doctor.comparing.verdict import Judge, Progress, Run
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.source import source_of
from onnx_doctor.running.blame.origin import between_runtimes
from onnx_doctor.running.blame.pairing import pair_values
from onnx_doctor.running.blame.places import Ports, working
from onnx_doctor.running.blame.ranking import Ranking, near_overflow
from onnx_doctor.running.blame.record import Record
from onnx_doctor.running.blame.trials import Case, Outcome, Stretch, Trials
from onnx_doctor.running.measures import EQUAL, UNRELATED
from onnx_doctor.running.runtimes import PLAIN
from onnx_doctor.running.stepping import NodeError
from onnx_doctor.text.wording import counted, listing, quote

_RUNS_FOR_CAUSES = 36
_RUNS_FOR_A_CURE = 72
_RUNS_TO_CONFIRM = 24
"""About as many as the gains and a bisection take. It only scales the progress bar."""
_MOST_CAUSES = 5
_MOST_OF_THE_HARM = 0.9


class Search:
    """Raises `NodeError` where a node of the model fails."""

    def __init__(
        self, reference: ModelSide, judge: Judge, runs: Sequence[Run], record: Record, progress: Progress
    ) -> None:
        """The first run is the one to explain."""
        self._model, self._record, self._progress = judge.model, record, progress
        self.reference = reference
        own, other = judge.model.model.graph, reference.model.graph
        ports = Ports(
            {own.values[name]: other.values[partner] for partner, name in judge.inputs.items()},
            {own.values[name]: other.values[partner] for partner, name in judge.outputs.items()},
            [other.values[name] for name in runs[0].sample.feed if name not in judge.inputs],
        )
        programs, runner = (reference.programs, judge.model.programs), reference.runner
        feeds = runs[0].sample.feed, runs[0].feed
        places = pair_values(
            *programs, ports, runner, feeds, record, lambda *done: progress("Pairing values", *done)
        )
        self.partners: dict[Value, Value] = {
            **ports.inputs,
            **{each.value: each.reference_value for each in places},
        }
        self._places = places
        self._cases = [Case(run.sample.feed, run.expected) for run in runs]
        self._tried, self._to_try = 0, _RUNS_FOR_CAUSES + _RUNS_TO_CONFIRM
        self._trials = Trials(*programs, ports, places, runner, judge.measure, self._count)
        self._min_snr = judge.min_snr
        self.has_bodies = False
        """Whether one of the causes is an If or a call, which the search could go on in."""

    def _count(self) -> None:
        self._tried += 1
        self._progress("Trying places", min(self._tried, self._to_try), self._to_try)

    def _without(self, stretches: Sequence[Stretch]) -> Outcome:
        return self._trials.run(stretches, self._cases[0])

    @property
    def shows_difference(self) -> bool:
        """False if the two agree when each node runs as it is written."""
        return not self._without([]).passes

    def node_levels(self) -> dict[Node, float]:
        """See `Report.node_levels`."""
        return {
            self._model.original(node): place.snr
            for place in sorted(self._places, key=lambda place: -place.snr)
            if place.nodes
            for node in working(place.nodes)
        }

    @cached_property
    def _ranking(self) -> Ranking:
        ranking = Ranking(self._trials, self._cases, self._min_snr)
        ranking.refine(_RUNS_FOR_CAUSES)
        return ranking

    def look_closer(self) -> None:
        """A cure pays for each place that is ranked too high."""
        self._to_try += _RUNS_FOR_A_CURE
        self._ranking.refine(_RUNS_FOR_A_CURE)

    def causes(self) -> list[Cause]:
        ranking, harm = self._ranking, self._ranking.harm
        kinds = [_bulk_of(kind, harm) for kind in ranking.kinds]
        kinds.sort(key=lambda kind: -sum(map(harm.__getitem__, kind)))
        causes: list[Cause] = []
        restored: list[Stretch] = []
        for kind in kinds[:_MOST_CAUSES]:
            earlier = self._without(restored)
            if causes and (earlier.passes or ranking.is_negligible(kind)):
                break
            restored += kind
            causes.append(self._cause(kind, _gain(earlier, self._without(restored), len(kind), bool(causes))))
        return causes

    def _cause(self, kind: list[Stretch], gain: str) -> Cause:
        places = [place for (place,) in kind]
        followers = [place for place in places if place.overflow not in (None, place)]
        leaders = [place for place in places if place not in followers]
        if followers:
            leaders.sort(key=lambda place: -place.peak)
        analyses = self.reference.analysis, self._model.analysis
        explained = [Suspects(place, *analyses, self.partners) for place in (*leaders, *followers)]
        first = explained[0]
        message = Explanation(
            first, self._model.programs, self.partners, self._record, self._model.runner
        ).message
        if spread := dict.fromkeys(each.operator for each in explained[len(leaders) :]):
            message += f" That carries on into {listing(spread, most=4)}."
        if others := len(leaders) - 1:
            message += f" {counted(others, 'more place')} {'are' if others > 1 else 'is'} alike."
        theirs = [self.reference.original(node) for each in explained for node in each.reference_nodes]
        ours = [self._model.original(node) for each in explained for node in each.nodes]
        node = self._model.original(first.node)
        self.has_bodies |= any(map(can_be_opened, (*first.reference_nodes, *first.nodes)))
        source = next(filter(None, map(source_of, (*theirs[: len(first.reference_nodes)], node))), None)
        return Cause(node.location, message, source, names_of(theirs), names_of(ours), gain)

    def cure(self, *, spares: bool, margin: float = 0) -> list[Stretch] | None:
        """None if the outputs differ even with all places restored."""
        overflowing = near_overflow(self._trials.stretches, self._model.programs)
        return self._ranking.cure(overflowing, spares=spares, margin=margin)

    def exclusions(self, stretches: Sequence[Stretch]) -> list[str]:
        """A quantizer rounds a node's result for all of its readers, so those that feed a place count too."""
        places = [place for stretch in stretches for place in stretch]
        nodes = [node for place in places for node in place.working_nodes]
        rounded = (
            node.inputs[0] for place in places for node in place.nodes if node.op_type == "QuantizeLinear"
        )
        feeding = (self.partners.get(value) for each in rounded if (value := before(each, {"Cast"})))
        nodes += [value.producer for value in feeding if value and value.producer]
        return [
            node.name
            for node in sorted(set(map(self.reference.original, nodes)), key=lambda node: node.position)
            if node.name
        ]


def _bulk_of(kind: list[Stretch], harm: dict[Stretch, float]) -> list[Stretch]:
    """The worst of like places, as many as do most of their harm."""
    chosen: list[Stretch] = []
    left = sum(map(harm.__getitem__, kind)) * _MOST_OF_THE_HARM
    for stretch in sorted(kind, key=lambda each: -harm[each]):
        if left > 0 or not chosen or stretch[0].overflow:
            chosen.append(stretch)
            left -= harm[stretch]
    return chosen


def _gain(earlier: Outcome, later: Outcome, places: int, follows: bool) -> str:
    without = f"Without {'it' if places == 1 else 'them'}{' too' * follows}"
    if later.snr == EQUAL:
        return f"{without}, the outputs are equal."
    if later.snr < earlier.snr + 0.1 and not later.passes:
        return f"{without}, the outputs gain nothing yet, since other causes hide that."
    start = "" if earlier.snr == UNRELATED else f" from {decibel_text(earlier.snr)}"
    return f"{without}, the outputs rise{start} to {decibel_text(later.snr)}."


def failure(error: NodeError) -> Cause:
    node = error.node
    return Cause(
        node.location, f"{node.op_type} fails: {error.reason}", source_of(node), [], names_of([node])
    )


def runtime_cause(
    side: ModelSide, feed: dict[str, object], output: str, min_snr: float, progress: Progress
) -> Cause | None:
    """Where the side's runtime gives something else than the nodes do, as they are written."""
    tried, expected = 0, 2 * len(side.model.graph.nodes).bit_length() + 8

    def count() -> None:
        nonlocal tried
        progress("Cutting the model", min(tried := tried + 1, expected), expected)

    value = side.model.graph.values[output]
    found = between_runtimes(side.programs, side.runner, (PLAIN, side.runtime), feed, value, min_snr, count)
    if found is None:
        return None
    nodes, last = found.nodes[-MOST_NODES:], found.nodes[-1]
    who = "ONNX Runtime's optimizer" if side.runtime.hides_rounding else side.runtime.label
    how = found.difference.flaw or f"is at {decibel_text(found.difference.level)}"
    message = f"{who} changes {found.what}: {quote(found.value.name)} {how}."
    return Cause(last.location, message, source_of(last), names_of(nodes), names_of(nodes))
