"""How much harm each place does to the outputs, and which few have to be restored.

Neither the first place that differs nor the one that differs most need matter. So the harm is measured: the
outputs' noise when only that place is the model's. Like places are tried together, and a group is split
only while it is the most harmful, which takes a fraction of one run for each place.
"""

import heapq
from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import count

from onnx import TensorProto

from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.running.blame.trials import Case, Stretch, Trials
from onnx_doctor.running.programs import Programs

_RUINED = 10.0
"""Noise over signal, past which more noise makes a result no worse."""
_BROKEN_DB = 3
"""Like places that each lose this much all have to go, so telling them apart is no use."""
_NEGLIGIBLE = 1 / 16
"""Of the noise that is allowed."""
_HEADROOM = 4
"""Other inputs may well make a value this many times as large."""
_MOST_SPARED = 12


class Ranking:
    def __init__(self, trials: Trials, cases: Sequence[Case], min_snr: float) -> None:
        """The first case is the one to measure on. A cure has to hold for all."""
        self._trials, self._cases = trials, cases
        self._min_snr, self._allowed = min_snr, 10 ** (-min_snr / 10)
        kinds: dict[object, list[Stretch]] = {}
        for stretch in sorted(
            (each for each in trials.stretches if each[0].differs), key=lambda each: each[0].snr
        ):
            kinds.setdefault(stretch[0].kind, []).append(stretch)
        self.kinds = list(kinds.values())
        """The stretches that differ, with like ones together."""
        self.differing = frozenset(stretch for kind in self.kinds for stretch in kind)
        self.harm: dict[Stretch, float] = {}
        """The outputs' noise over their signal. Within a group that was not split, it is a guess."""
        self._groups: list[tuple[float, int, list[Stretch]]] = []
        self._serial = count()
        self._measure([stretch for kind in self.kinds for stretch in kind])

    def refine(self, runs: int) -> None:
        for _ in range(runs // 2):
            if not self._groups or -self._groups[0][0] < self._allowed * _NEGLIGIBLE:
                return
            *_, group = heapq.heappop(self._groups)
            borders = [at for at in range(1, len(group)) if group[at][0].kind != group[at - 1][0].kind]
            cut = min(borders, key=lambda at: abs(2 * at - len(group)), default=len(group) // 2)
            self._measure(group[:cut])
            self._measure(group[cut:])

    def _measure(self, group: list[Stretch]) -> None:
        outcome = self._trials.run(self.differing.difference(group), self._cases[0])
        noise = min(10 ** (-outcome.snr / 10), _RUINED)
        noise = noise if outcome.passes else max(noise, self._allowed)
        own = [min(10 ** (-stretch[0].snr / 10), 1) for stretch in group]
        total = sum(own)
        self.harm |= {stretch: noise * share / total for stretch, share in zip(group, own, strict=True)}
        is_broken = all(place.snr < _BROKEN_DB or place.overflow for (place,) in group)
        is_settled = is_broken and len({place.kind for (place,) in group}) == 1
        if len(group) > 1 and not is_settled:
            heapq.heappush(self._groups, (-noise, next(self._serial), group))

    def is_negligible(self, stretches: Collection[Stretch]) -> bool:
        return sum(self.harm[each] for each in stretches) < self._allowed * _NEGLIGIBLE

    def order(self) -> list[Stretch]:
        """By harm for the price. A share of the places counts as much as that share of the bytes."""
        usual = sum(stretch[0].added_bytes for stretch in self.differing) / max(len(self.differing), 1) or 1
        ranked = sorted(self.harm, key=lambda each: -self.harm[each] / (1 + each[0].added_bytes / usual))
        return ranked + [each for each in self._trials.stretches if each not in self.differing]

    def cure(
        self, kept: Collection[Stretch] = (), *, spares: bool, margin: float = 0
    ) -> list[Stretch] | None:
        """The fewest to restore beside `kept`, by that order. With `spares`, less those that prove needless.

        With a `margin`, the outputs have to be that many dB better than is asked.
        """
        order = [each for each in self.order() if each not in kept]

        def passes(chosen: Collection[Stretch]) -> bool:
            outcomes = (self._trials.run({*kept, *chosen}, case) for case in self._cases)
            return all(each.passes and each.snr >= self._min_snr + margin for each in outcomes)

        length = bisect_left(range(len(order) + 1), True, key=lambda length: passes(order[:length]))
        if length > len(order):
            return None
        chosen = order[:length]
        doubtful = sorted(chosen[:-1], key=lambda each: self.harm.get(each, 0)) if spares else []
        for stretch in doubtful[:_MOST_SPARED]:
            if passes(rest := [each for each in chosen if each is not stretch]):
                chosen = rest
        return [*kept, *chosen]


def near_overflow(stretches: Collection[Stretch], model: Programs) -> list[Stretch]:
    """Those that give or read a float16 that is too large, or nearly so. It takes little to tip it over."""
    places = [place for stretch in stretches for place in stretch]
    large = {
        place.reference_value
        for place in places
        if model.dtype(place.value) == TensorProto.FLOAT16 and place.peak > HALF.largest / _HEADROOM
    }
    if not any(place.overflow for place in places):
        return []
    return [
        stretch
        for stretch in stretches
        if any(not large.isdisjoint((place.reference_value, *place.reads)) for place in stretch)
    ]
