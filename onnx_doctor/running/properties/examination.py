"""The properties of one model, each tested when it is first asked for, and only if that can tell anything."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.index import Value
from onnx_doctor.running.errors import LimitError, ModelError, RunError
from onnx_doctor.running.inputs.files import read_samples
from onnx_doctor.running.inputs.samples import InputError, Sample
from onnx_doctor.running.limits import RunOptions
from onnx_doctor.running.measures import is_float, peak
from onnx_doctor.running.properties import batch, cache, finite, ignoring, padding, repeating, runs
from onnx_doctor.running.properties.bench import Bench, Breach, Results, UntestedError
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.stepping import Stepper
from onnx_doctor.text.wording import counted, printable

_CUT_SHORT = "the model could not be run for it"
_MOST_SEARCHED = 3
"""Runs with an output that is not finite. Where it is meant, each of them has it, and costs a search."""


class _Survey(NamedTuple):
    """What came of running each sample once."""

    ran: list[Sample]
    failures: list[runs.Failure]
    non_finite: list[tuple[Sample, Results]]


class Obstacle(NamedTuple):
    """Why the model was not run, or not in full."""

    text: str
    is_fault: bool
    """Whether a fault of the model may be the cause, as opposed to a limit."""


class Examination:
    """Call `rest` after asking, which ends the runtime's process. It starts again when it is needed."""

    def __init__(self, analysis: Analysis, options: RunOptions) -> None:
        self._bench = Bench(analysis, Runner(options.limits))
        self._inputs = options.inputs
        self._breaches: dict[str, list[Breach]] = {}
        self._tests: dict[str, Callable[[], list[Breach] | Breach | None]] = {
            "runs": self._failures,
            "finite": self._non_finite,
            "repeatable": lambda: repeating.unrepeatable(self._bench, self._sound("finite")),
            "batch": lambda: self._on_generated(batch.mixed_samples),
            "padding": lambda: self._on_generated(padding.leaking_padding),
            "cache": lambda: self._on_generated(cache.differing_steps),
            "ignored input": lambda: self._on_generated(ignoring.ignored_part),
            "optimizer": lambda: repeating.changed_by_optimizer(
                self._bench, self._sound("finite", "repeatable")
            ),
        }
        self._untested: dict[str, str] = {}
        self._has_given_up = False
        self.obstacle: Obstacle | None = None

    def rest(self) -> None:
        self._bench.runner.stop()

    def breaches(self, name: str) -> list[Breach]:
        if name not in self._breaches:
            found = None
            with self._attempt(name):
                found = self._tests[name]()
            self._breaches[name] = found if isinstance(found, list) else [found] if found else []
        return self._breaches[name]

    @contextmanager
    def _attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except UntestedError as error:
            self._untested[name] = str(error)
        except ModelError as error:
            self._untested[name] = f"a run for it fails: {printable(error.reason).rstrip('.')}"
        except (RunError, InputError) as error:
            self._note(
                error, "No inputs could be made" if isinstance(error, InputError) else "A run was cut short"
            )
            self._untested[name], self._has_given_up = _CUT_SHORT, True

    def _note(self, error: Exception, lead: str) -> None:
        self.obstacle = self.obstacle or Obstacle(f"{lead}. {error}", not isinstance(error, LimitError))

    def account(self) -> list[str]:
        """A line for each property that was asked for."""
        return [f"{name}: {self._outcome(name)}" for name in self._tests if name in self._breaches]

    def _outcome(self, name: str) -> str:
        if name in self._untested:
            return f"not tested, since {self._untested[name]}"
        if name == "runs" and not self._breaches[name]:
            noun = "given input" if self._inputs else "generated input"
            return f"holds, on {counted(len(self._survey.ran), noun)}"
        return "broken" if self._breaches[name] else "holds"

    @cached_property
    def samples(self) -> list[Sample]:
        """The user's, or else generated ones of usual sizes."""
        return read_samples(self._inputs, self._bench.model) or self._bench.generator.samples()

    def _require_no_obstacle(self) -> None:
        """A run that passed a limit would do so again for each property."""
        if self._has_given_up:
            raise UntestedError(_CUT_SHORT)

    @cached_property
    def _survey(self) -> _Survey:
        self._require_no_obstacle()
        bench, survey = self._bench, _Survey([], [], [])
        for sample in chain(self.samples, () if self._inputs else runs.swept_samples(bench)):
            try:
                broken = finite.broken_outputs(bench.run(sample.feed))
            except ModelError as error:
                survey.failures.append(runs.Failure(sample, error))
                if error.is_at_load:
                    break
                continue
            except RunError as error:
                self._note(error, f"The run {runs.occasion(sample)} was cut short")
                if len(survey.ran) + len(survey.failures) < len(self.samples):
                    raise
                break  # the usual sizes can still be tested
            survey.ran.append(sample)
            if broken and len(survey.non_finite) < _MOST_SEARCHED:
                survey.non_finite.append((sample, broken))
        if not survey.ran:
            none_ran = Obstacle("The model runs on none of the inputs that were tried.", is_fault=True)
            self.obstacle = self.obstacle or none_ran
        return survey

    def _failures(self) -> list[Breach]:
        ran, failures, _ = self._survey
        return runs.located(self._bench, failures, len(ran) + len(failures))

    def _non_finite(self) -> list[Breach]:
        self._sound()
        by_origin: dict[object, Breach] = {}
        for sample, broken in self._survey.non_finite:
            for breach in finite.non_finite(self._bench, sample, broken):
                by_origin.setdefault(breach.subject, breach)
            if by_origin:
                break
        return list(by_origin.values())

    def _sound(self, *needed: str) -> list[Sample]:
        """The usual samples that run. A comparison would only report a fault of the `needed` once more."""
        ran = self._survey.ran
        if not ran:
            raise UntestedError("the model does not run")
        if broken := next((name for name in needed if self.breaches(name)), None):
            raise UntestedError(f"the results are not {broken}")
        self._require_no_obstacle()
        return ran[: len(self.samples)]

    def _on_generated(self, test: Callable[[Bench], Breach | None]) -> Breach | None:
        """These need samples that differ in one respect, so they are generated also beside the user's."""
        self._sound("finite", "repeatable")
        try:
            return test(self._bench)
        except InputError:
            raise UntestedError("no inputs can be generated for it") from None

    @cached_property
    def peaks(self) -> dict[Value, float]:
        """The largest size of each float in the main graph, masks apart. Empty if nothing ran."""
        found: dict[Value, float] = {}
        bench = self._bench
        with self._attempt("peaks"):
            self._require_no_obstacle()
            for sample in self.samples:
                given = [(bench.model.graph.values[name], array) for name, array in sample.feed.items()]
                with suppress(ModelError):
                    trace = chain(given, Stepper(bench.programs, bench.runner, sample.feed).trace())
                    own = {value: _extent(array) for value, array in trace if is_float(array)}
                    found |= {value: max(size, found.get(value, 0)) for value, size in own.items()}
        return found


def _extent(array: Array) -> float:
    return np.inf if np.isposinf(array).any() or np.isnan(array).any() else peak(array)
