"""Running a model and the code that it came from on inputs of many sizes and scales."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from onnx_doctor.analysis.algebra.input_axes import input_axes
from onnx_doctor.comparing.exports.callables import FunctionSide
from onnx_doctor.comparing.sides import RefusalError, Results
from onnx_doctor.comparing.verdict import Judge, Run, coarseness
from onnx_doctor.model.arrays import Array
from onnx_doctor.running.errors import RunError
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.running.inputs.roles import Kind
from onnx_doctor.running.inputs.samples import Feed, InputError, Sample, assignments
from onnx_doctor.running.measures import is_float

_SWEEP_SECONDS = 20
"""After that, no greater size is begun. A model of a few million weights needs a tenth of it."""
_Draw = Callable[[np.random.Generator, Array], Any]
"""Gives elements in place of those of an array."""
_SCALES: dict[str, _Draw] = {
    "standard normal values": lambda random, old: random.standard_normal(old.shape),
    "values in 0..1": lambda random, old: random.uniform(0, 1, old.shape),
    "values in 0..255": lambda random, old: random.uniform(0, 255, old.shape),
}
_ROUNDING = 2.0**-21
"""A few steps of float32."""
_ROUNDING_MARGIN = 20
"""In dB. Each of a hundred layers rounds, and not only the input."""


class Survey:
    """It keeps the verdict on each input, and the feeds, but no results."""

    def __init__(self, source: FunctionSide, judge: Judge) -> None:
        self.source, self.judge = source, judge
        self.runs: list[Run] = []
        self.notes: list[str] = []
        self.lines: dict[str, dict[int, Run | None]] = {}
        """By axis and size, with the other axes at usual sizes. None for a size that does not count."""
        self.scales: dict[str, Run] = {}
        """At one size. Empty if the model has no input whose scale is open."""
        self._is_repeatable = False

    @cached_property
    def _generator(self) -> Generator:
        return Generator(self.judge.model.analysis)

    def take(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            self.run(sample)

    def explore(self) -> None:
        """The usual inputs, each axis from small to large, and then other scales."""
        self.take(self._generator.samples())
        self.sweep(pair for point in self._generator.sweep() for pair in point.items())
        if not self.runs:
            raise self.judge.nothing_taken()
        self._rescale(self.runs[0].sample)

    def sweep(self, points: Iterable[tuple[str, int]]) -> None:
        """Each axis at its size, the smallest first, for as long as there is time."""
        deadline = time.monotonic() + _SWEEP_SECONDS
        for label, size in sorted(points, key=lambda point: point[1]):
            if time.monotonic() > deadline:
                self.notes.append(
                    f"To save time, a sweep of sizes ended before {assignments({label: size})}."
                )
                return
            self.at(label, size)

    def run(self, sample: Sample) -> Run | None:
        """None if the source refuses it."""
        expected = self.judge.ask(self.source, sample)
        return None if expected is None else self._kept(self._judged(sample, expected))

    def at(self, label: str, size: int) -> Run | None:
        line = self.lines.setdefault(label, {})
        if size not in line:
            line[size] = self.sized({label: size}) if self._is_declared(label, size) else None
        return line[size]

    def sized(self, sizes: Mapping[str, int], *, padded: bool = True, seed: int = 0) -> Run | None:
        """Also at sizes that the model's contract refuses, since the source may take them."""
        try:
            sample = self._generator.sample(sizes, padded=padded, seed=seed, even_refused=True)
        except InputError:  # too large to be generated
            return None
        return sample and self.run(sample._replace(label=sample.label + ", other values" * bool(seed)))

    def _is_declared(self, label: str, size: int) -> bool:
        analysis = self.judge.model.analysis
        axis = next(axis for axis in input_axes(analysis.model).values() if axis.label == label)
        declared = analysis.bindings.all_sizes(analysis.model).get(axis.name)
        return size >= axis.least and (not declared or any(size in part for part in declared))

    def _judged(self, sample: Sample, expected: Results) -> Run:
        run = self.judge.run(self.judge.model, sample, expected)
        if not (run.passes or self._is_repeatable):
            if self._distance(sample, expected) < self.judge.min_snr:
                raise RunError(
                    "The reference gives other results each time for one input. It draws random numbers "
                    "or keeps a state, so the model cannot be compared with it."
                )
            self._is_repeatable = True
        return self._in_cache_order(run) if self.source.gives_cache and not (run.passes or self.runs) else run

    def _in_cache_order(self, run: Run) -> Run:
        """Only the values of the first run tell in which order the export gives a cache."""
        self.source.has_keys_first = True
        other = self.judge.run(self.judge.model, run.sample, self.source.expect(run.sample))
        best = max(run, other, key=lambda each: sum(found.passes for found in each.found.values()))
        self.source.has_keys_first = best is other
        return best

    def _kept(self, run: Run) -> Run:
        self.runs.append(run := run._replace(expected={}))
        return run

    def _distance(self, sample: Sample, expected: Results) -> float:
        """In dB, how near to these results the source comes on that input."""
        with suppress(RefusalError):
            again = self.source.expect(sample)
            shared = [name for name in expected if name in self.judge.outputs]
            return min(self.judge.measure(name, expected[name], again.get(name)).level for name in shared)
        return -np.inf

    def _rescale(self, usual: Sample) -> None:
        """Code branches on the range of its data. A model with fewer bits is only meant for one range."""
        if coarseness(self.judge.model) or self.source.has_halves or not self._data(usual):
            return
        for scale, draw in _SCALES.items():
            sample = self._redrawn(usual, draw)._replace(label=f"{usual.label}, {scale}")
            if (expected := self.judge.ask(self.source, sample)) and _are_finite(expected):
                run = self._judged(sample, expected)
                if run.passes or not self._is_rounding(run):
                    self.scales[scale] = self._kept(run)

    def _data(self, sample: Sample) -> Feed:
        """The inputs that may hold any floats."""
        roles, bound = self._generator.roles, self.judge.model.analysis.bindings.values
        return {
            name: array
            for name, array in sample.feed.items()
            if is_float(array)
            and roles[name].kind == Kind.DATA
            and not (roles[name].choices or name in bound)
        }

    def _redrawn(self, sample: Sample, draw: _Draw) -> Sample:
        random = np.random.default_rng(0)
        drawn = {name: np.asarray(draw(random, old), old.dtype) for name, old in self._data(sample).items()}
        return sample._replace(feed=sample.feed | drawn)

    def _is_rounding(self, run: Run) -> bool:
        """Whether the source differs as much from itself, if its input changes in the last digits."""
        if any(each.snr is None for each in run.found.values()):
            return False
        nudged = self._redrawn(run.sample, lambda random, old: old * random.normal(1, _ROUNDING, old.shape))
        _, level = run.rank
        return self._distance(nudged, run.expected) < level + _ROUNDING_MARGIN


def _are_finite(results: Results) -> bool:
    """Else the input is likely outside what the source is meant for. Masks have negative infinities."""
    return all((each < np.inf).all() for each in results.values() if is_float(each))
