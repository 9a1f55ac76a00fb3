"""Running both sides on the same inputs, and measuring each output."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from onnx_doctor.comparing.report import Output
from onnx_doctor.comparing.sides import ModelSide, Reference, RefusalError, Results, paired
from onnx_doctor.running.errors import ModelError, RunError
from onnx_doctor.running.inputs.samples import Feed, Sample
from onnx_doctor.running.measures import Difference, difference, holds_labels, is_float

Progress = Callable[[str, int, int], object]
"""Told the name of a stage, how much of it is done, and how much there is."""
_Item = TypeVar("_Item")

USUAL_SNR = 60.0
_THRESHOLDS = {0: (USUAL_SNR, ""), 1: (35.0, "16-bit floats"), 2: (20.0, "a quantized model")}


def coarseness(side: ModelSide) -> int:
    return side.programs.coarseness


def default_threshold(*sides: ModelSide, has_halves: bool = False) -> tuple[float, str]:
    """In dB, and what it is for. `has_halves` speaks for a reference that is no model."""
    return _THRESHOLDS[max(has_halves, *map(coarseness, sides))]


class Run(NamedTuple):
    """One input on both sides."""

    sample: Sample
    feed: Feed
    """As the model takes it."""
    expected: Results
    found: dict[str, Difference]
    """By the reference's names."""

    @property
    def passes(self) -> bool:
        return all(each.passes for each in self.found.values())

    @property
    def rank(self) -> tuple[bool, float]:
        """The worst sorts first."""
        return min((each.passes, each.level) for each in self.found.values())


class Judge:
    def __init__(self, model: ModelSide, inputs: Mapping[str, str], min_snr: float) -> None:
        """`inputs` has the model's name for each input of a sample."""
        self.model, self.inputs, self.min_snr = model, inputs, min_snr
        self.outputs: dict[str, str] = {}
        """The model's name for each output of the reference. It is known after the first run."""
        self.refused: list[str] = []
        """Why, for each generated input that the reference does not take."""

    def runs(self, reference: Reference, samples: Sequence[Sample], progress: Progress) -> list[Run]:
        """Only one side is loaded at a time. A generated input that the reference refuses is left out."""
        tracked = _tracked(samples, "Running the reference", progress)
        expected = [(sample, results) for sample in tracked if (results := self.ask(reference, sample))]
        reference.release()
        if not expected:
            raise self.nothing_taken()
        runs = [self.run(self.model, *each) for each in _tracked(expected, "Running the model", progress)]
        self.model.release()
        return runs

    def ask(self, reference: Reference, sample: Sample) -> Results | None:
        """None for a generated input that the reference refuses."""
        try:
            return _with_numbers(reference.expect(sample))
        except RefusalError as error:
            if not sample.is_generated:
                raise RunError(f"On {sample.label}, {error}") from error.__cause__
            self.refused.append(f"On {sample.label}, {error}")
            return None

    def nothing_taken(self) -> RunError:
        return RunError(
            f"The reference takes none of the generated inputs. {self.refused[0]}\nPass some with --inputs."
        )

    def run(self, side: ModelSide, sample: Sample, expected: Results) -> Run:
        """`side` is the model, or one with its ports."""
        self.outputs = self.outputs or paired(
            list(expected), [port.name for port in side.model.graph.outputs]
        )
        feed = side.fitted(sample.feed, self.inputs)
        try:
            results = side.run(feed)
        except ModelError:
            return Run(
                sample,
                feed,
                expected,
                dict.fromkeys(expected, Difference(None, "is not computed: the run fails")),
            )
        missing = Difference(None, "is no output of the model")
        found = {
            name: self.measure(name, array, results[self.outputs[name]]) if name in self.outputs else missing
            for name, array in expected.items()
        }
        return Run(sample, feed, expected, found)

    def measure(self, name: str, expected: Any, got: Any) -> Difference:
        value = self.model.model.graph.values.get(self.outputs[name])
        return difference(expected, got, self.min_snr, labels=holds_labels(self.model.analysis, value))


def _tracked(items: Sequence[_Item], title: str, progress: Progress) -> Iterator[_Item]:
    for done, item in enumerate(items):
        progress(title, done, len(items))
        yield item


def _with_numbers(results: Results) -> Results:
    """Two results of nothing but NaN would agree, whatever the models are."""
    if not results:
        raise RunError("The reference has no outputs.")
    if all(is_float(each) and each.size and np.isnan(each).all() for each in results.values()):
        raise RefusalError("the reference gives nothing but NaN.")
    return results


def worst_outputs(runs: Sequence[Run]) -> list[Output]:
    outputs = []
    for name in dict.fromkeys(name for run in runs for name in run.found):
        found = [Output(name, run.found[name], run.sample.label) for run in runs if name in run.found]
        outputs.append(min(found, key=lambda each: (each.difference.passes, each.difference.level)))
    return outputs
