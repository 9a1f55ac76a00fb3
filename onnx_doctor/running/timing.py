"""How long a model takes as its user would run it: with no profiler, no true rounding and no fixed seeds."""

from dataclasses import replace
from statistics import median, quantiles
from typing import Any, NamedTuple

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.running.inputs.samples import Feed
from onnx_doctor.running.programs import Programs
from onnx_doctor.running.runner import Program, Runner
from onnx_doctor.running.runtimes import Runtime
from onnx_doctor.storage.text_reader import TEXT_FORMATS

Entrant = tuple[Analysis, Runtime, Feed]

_WARM_UP_SECONDS = 0.2
_SECONDS = 1.0
_MOST_RUNS = 1000
_FEWEST_RUNS = 5
"""The median lies between the least and the greatest of five with a chance of 94%."""
_SLOW_ROUNDS = 3
"""Long runs cost more, and vary less."""
_TURN_SECONDS = 0.005
"""One run of a quick model would mostly measure cold caches."""
_CLEAR_RATIO = 1.1
"""Two loads of one model differ by less."""
_SHORTEST = 1e-4
"""Below this many seconds, the time is mostly that of the call into the runtime."""


class Latency(NamedTuple):
    """Times are in seconds."""

    median: float
    quartiles: tuple[float, float]
    runs: int
    load: float
    peak_bytes: int | None
    """Of the whole process, with Python and the runtime."""


def unaltered(analysis: Analysis) -> Programs:
    return Programs(analysis, seeds=False, rounds=False)


def latency(runner: Runner, entrant: Entrant, threads: int) -> Latency:
    analysis, runtime, feed = entrant
    program = replace(unaltered(analysis).whole(runtime, feed), threads=threads, spins=True)
    file = analysis.model.snapshot
    has_own_ports = all(name == slot for name, slot in {**program.inputs, **program.outputs}.items())
    if file and file.path.suffix.lower() not in TEXT_FORMATS and has_own_ports:
        # Mapped weights would load faster than the file does, and take less memory.
        program.model, program.folder = str(file.path.absolute()), file.path.absolute().parent
    runner.stop()  # so that the peak is this model's
    runner.run([program], feed, ())
    runner.durations(program, feed, _WARM_UP_SECONDS, _MOST_RUNS)
    taken = runner.durations(program, feed, min(_SECONDS, runner.limits.seconds / 2), _MOST_RUNS)
    while len(taken) < _FEWEST_RUNS:
        taken += runner.durations(program, feed)
    low, middle, high = quantiles(taken, method="inclusive")
    usage = runner.usage()
    runner.drop([program])
    return Latency(middle, (low, high), len(taken), *usage)


class Race(NamedTuple):
    """The seconds of a reference and of a model, in each of the rounds in which they took turns."""

    reference: list[float]
    model: list[float]

    @property
    def speedups(self) -> list[float]:
        """Rising."""
        return sorted(theirs / ours for theirs, ours in zip(self.reference, self.model, strict=True))

    @property
    def is_measurable(self) -> bool:
        return max(min(self.reference), min(self.model)) >= _SHORTEST

    @property
    def verdict(self) -> str:
        """One is faster only if it was in every round."""
        least, *_, most = self.speedups
        if least >= _CLEAR_RATIO:
            relation = f"The model is {_span(least, most)} times as fast as the reference"
        elif most <= 1 / _CLEAR_RATIO:
            relation = f"The model takes {_span(1 / most, 1 / least)} times as long as the reference"
        else:
            relation = "Neither is clearly faster"
        ours, theirs = (_span(min(each) * 1e3, max(each) * 1e3) for each in (self.model, self.reference))
        return f"{relation}: {ours} ms for the model, {theirs} ms for the reference."

    def as_json(self) -> dict[str, Any]:
        least, *_, most = self.speedups
        return {
            "reference_ms": milliseconds(median(self.reference)),
            "model_ms": milliseconds(median(self.model)),
            "speedup_range": [_rounded(least, 2), _rounded(most, 2)],
        }


def race(runner: Runner, *entrants: Entrant) -> Race:
    """They take turns, so that whatever else the machine does slows both."""
    loaded: list[tuple[Program, Feed]] = [
        (unaltered(analysis).whole(runtime, feed), feed) for analysis, runtime, feed in entrants
    ]
    rounds: list[list[float]] = []
    try:
        for program, feed in loaded:
            runner.run([program], feed, ())
        while len(rounds) < (_SLOW_ROUNDS if sum(map(sum, rounds)) > _SECONDS else _FEWEST_RUNS):
            rounds.append([median(runner.durations(*each, _TURN_SECONDS, _MOST_RUNS)) for each in loaded])
    finally:
        runner.drop(program for program, _ in loaded)
    return Race(*map(list, zip(*rounds, strict=True)))


def milliseconds(seconds: float) -> float:
    return _rounded(seconds * 1e3, 3)


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def _span(least: float, most: float) -> str:
    return " to ".join(dict.fromkeys(f"{_rounded(each, 2):g}" for each in (least, most)))
