"""One comparison, from the two sides to the report."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.comparing.causes import Search, failure, runtime_cause
from onnx_doctor.comparing.curing import require_apart, write_cure
from onnx_doctor.comparing.exports.against_source import SourceCheck, source_side
from onnx_doctor.comparing.exports.callables import FunctionSide
from onnx_doctor.comparing.opening import opened
from onnx_doctor.comparing.report import Report
from onnx_doctor.comparing.sides import ModelSide, Reference, Results, StoredResults, paired_inputs
from onnx_doctor.comparing.verdict import Judge, Progress, Run, coarseness, default_threshold, worst_outputs
from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.index import Model
from onnx_doctor.running.blame.record import Record
from onnx_doctor.running.errors import ModelError, RunError
from onnx_doctor.running.inputs.files import read_samples, save_feed
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.running.inputs.samples import InputError, Sample
from onnx_doctor.running.limits import Limits
from onnx_doctor.running.measures import is_float
from onnx_doctor.running.rounding import random_nodes
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.runtimes import PLAIN, USUAL, runtime_named
from onnx_doctor.running.stepping import NodeError, Stepper
from onnx_doctor.running.timing import race
from onnx_doctor.text.wording import counted, listing, quote


class Named(NamedTuple):
    """A model, a callable or stored results, with what messages call them."""

    name: str
    content: Any


class Request(NamedTuple):
    inputs: Sequence[Path | Mapping[str, Any]] = ()
    bindings: Bindings = Bindings()
    min_snr: float | None = None
    runtime: str | None = None
    output: Path | None = None
    save_inputs: Path | None = None
    limits: Limits = Limits()
    by_node: bool = False
    """Whether to give `Report.node_levels`, also where the two agree, in place of the latency."""


def compare(reference: Named | None, model: Named, request: Request, progress: Progress) -> Report:
    """Without a reference, the model is compared with itself on another runtime."""
    if request.output and not (reference and isinstance(reference.content, Model)):
        raise EditError("A cure takes nodes from the reference, so that has to be a model.")
    if request.output and reference:
        require_apart(request.output, reference.content)
    USUAL.require_installed()
    with Runner(request.limits) as runner:
        return _Comparison(reference, model, request, runner, progress).report()


class _Comparison:
    def __init__(
        self, reference: Named | None, model: Named, request: Request, runner: Runner, progress: Progress
    ):
        self._request, self._progress = request, progress
        runtime = runtime_named(request.runtime, runner.providers) if request.runtime else USUAL
        runtime.require_installed()
        self._stored: Results | None = None
        self._reference: ModelSide | None = None
        self._source: FunctionSide | None = None
        self._is_one_model = reference is None
        models = [each.content for each in (reference, model) if each and isinstance(each.content, Model)]
        _validate(request.bindings, models)
        analysis = analyse(model.content, request.bindings.known_to(model.content))
        if reference is None:
            runtime = USUAL if runtime == PLAIN else runtime
            rounds = runtime != USUAL  # true rounding turns the optimizer off, and that is what is tested
            self._reference = ModelSide(model.name, analysis, runner, PLAIN, rounds=rounds)
            self._model = ModelSide(model.name, analysis, runner, runtime, rounds=rounds)
            self._title = f"{model.name}: {PLAIN.label} -> {runtime.label}"
            return
        self._model = ModelSide(model.name, analysis, runner, runtime)
        self._title = f"{reference.name} -> {model.name}" + f" on {runtime.label}" * (runtime != USUAL)
        if isinstance(reference.content, Model):
            analysis = analyse(reference.content, request.bindings.known_to(reference.content))
            self._reference = ModelSide(
                reference.name, analysis, runner, PLAIN if runtime == PLAIN else USUAL
            )
        elif callable(reference.content):
            self._source = source_side(reference.content, analysis)
        else:
            self._stored = reference.content

    def report(self) -> Report:
        sides = [side for side in (self._reference, self._model) if side]
        given = self._request.min_snr
        usual = default_threshold(*sides, has_halves=bool(self._source and self._source.has_halves))
        report = Report(self._title, *(usual if given is None else (given, "")))
        report.is_narrowed = coarseness(self._model) > coarseness(sides[0])
        judge = Judge(self._model, paired_inputs(sides[0].model, self._model.model), report.min_snr)
        check = self._source and SourceCheck(self._source, judge, report)
        if check:
            runs = check.runs(self._request.inputs)
        else:
            runs = judge.runs(*self._with_samples(judge.inputs), self._progress)
        report.samples = list(dict.fromkeys(run.sample.label for run in runs))
        report.are_generated = any(run.sample.is_generated for run in runs)
        report.outputs = worst_outputs(runs)
        report.notes += self._notes(judge, runs, report)
        if self._reference and not self._request.by_node:
            feeds = (runs[0].sample.feed, runs[0].feed)
            entrants = [(side.analysis, side.runtime, feed) for side, feed in zip(sides, feeds, strict=True)]
            with suppress(RunError):  # the verdict stands if one fails, or both do not fit in memory
                report.latency = race(self._model.runner, *entrants)
        runs.sort(key=lambda run: run.rank)
        if not report.agree:
            if self._request.save_inputs:
                save_feed(runs[0].sample.feed, self._request.save_inputs)
                report.notes.append(f"Wrote the worst input to {self._request.save_inputs}, for --inputs.")
            self._explain(judge, runs, report)
            if check:
                check.explain(runs[0])
        elif self._request.output:
            report.notes.append("There is nothing to cure, so nothing was written.")
        elif self._request.by_node:
            self._measure_nodes(judge, runs, report)
        return report

    def _measure_nodes(self, judge: Judge, runs: list[Run], report: Report) -> None:
        assert self._reference
        try:
            with Record() as record:
                report.node_levels = Search(
                    self._reference, judge, runs, record, self._progress
                ).node_levels()
        except RunError as error:
            report.notes.append(f"The nodes could not be compared. {error}")

    def _with_samples(self, names: Mapping[str, str]) -> tuple[Reference, list[Sample]]:
        sources, model = self._request.inputs, self._model.model
        if self._reference:
            if sources:
                return self._reference, self._read(sources, self._reference.model, names)
            others = [] if self._is_one_model else [(self._model.analysis, names)]
            return self._reference, Generator(self._reference.analysis, others).samples()
        assert self._stored is not None
        own = {port.name: self._stored[port.name] for port in model.graph.inputs if port.name in self._stored}
        outputs = {port.name for port in model.graph.outputs}
        expected = {name: array for name, array in self._stored.items() if name in outputs or name not in own}
        samples = read_samples(sources or [own] * bool(own), model)
        if len(samples) != 1:
            raise InputError(
                f"Stored outputs belong to one input, and --inputs gives {len(samples) or 'none'}."
            )
        return StoredResults(expected), samples

    def _read(self, sources: Sequence[Any], reference: Model, names: Mapping[str, str]) -> list[Sample]:
        """The files may have the names of either model."""
        try:
            return read_samples(sources, reference)
        except InputError:
            with suppress(InputError):
                if any(old != new for old, new in names.items()):
                    samples = read_samples(sources, self._model.model)
                    assert self._reference
                    back = {new: old for old, new in names.items()}
                    return [each._replace(feed=self._reference.fitted(each.feed, back)) for each in samples]
            raise

    def _notes(self, judge: Judge, runs: list[Run], report: Report) -> list[str]:
        notes = []
        if extra := [
            port.name for port in self._model.model.graph.outputs if port.name not in judge.outputs.values()
        ]:
            notes.append(f"The reference has no output for {listing(map(quote, extra))}.")
        if judge.refused:
            notes.append(
                f"The reference fails on {counted(len(judge.refused), 'further input')}, left out here."
            )
        if all(is_float(each) and not each.any() for run in runs for each in run.expected.values()):
            notes.append("The reference gives nothing but zeros on these inputs, so they show little.")
        theirs, ours = (
            random_nodes(side.analysis) if side else [] for side in (self._reference, self._model)
        )
        if theirs or ours:
            first = (ours or theirs)[0]
            draws = f"{'The model' if ours else 'The reference'} draws random numbers, in {first.label}."
            are_alike = [node.op_type for node in theirs] == [node.op_type for node in ours]
            is_seeded = are_alike and self._model.runtime.hides_rounding
            if theirs and not is_seeded and not report.agree:
                raise RunError(
                    f"{draws} The two do not draw the same ones, so their results cannot be compared."
                )
            notes.append(draws + " Both sides were given the same ones." * is_seeded)
        return notes

    def _explain(self, judge: Judge, runs: list[Run], report: Report) -> None:
        """The verdict stands even if the search for its causes fails."""
        try:
            if self._is_one_model or not self._reference or not self._by_places(judge, runs, report):
                self._by_runtime(judge, runs[0], report)
        except NodeError as error:
            if error.node.graph.model is self._model.model and not error.is_at_load:
                report.causes = [failure(error)]
            else:
                report.notes.append(f"No cause was found, since {error.node.label} does not run by itself.")
        except RunError as error:
            report.notes.append(f"The search for causes was cut short. {error}")
        if self._request.output and not report.cure:
            report.refusal = report.refusal or "No cure was found, so nothing was written."

    def _by_places(self, judge: Judge, runs: list[Run], report: Report) -> bool:
        """False if the nodes of the two models are not to blame."""
        assert self._reference
        with Record() as record:
            search = Search(self._reference, judge, runs, record, self._progress)
            if self._request.by_node:
                report.node_levels = search.node_levels()
            if not search.shows_difference:
                return False
            if self._request.output:
                search.look_closer()
            report.causes = search.causes()
            if self._request.output:
                self._cure(search, judge, runs, self._request.output, report)
            else:
                report.exclude = search.exclusions(search.cure(spares=False) or ())
        if search.has_bodies:
            self._inside_bodies(judge, runs[0], report)
        return True

    def _cure(self, search: Search, judge: Judge, runs: list[Run], output: Path, report: Report) -> None:
        try:
            report.cure, restored = write_cure(search, judge, runs, output, self._progress)
            report.exclude = search.exclusions(restored)
        except (EditError, UnwritableModelError) as error:
            report.refusal = f"{error} Nothing was written."

    def _inside_bodies(self, judge: Judge, run: Run, report: Report) -> None:
        """Where that fails, the If or the call stays the cause."""
        assert self._reference
        self._model.runner.stop()
        with Record() as record, suppress(RunError):
            inner = copy(judge)
            inner.model = opened(self._model, run.feed)
            search = Search(opened(self._reference, run.sample.feed), inner, [run], record, self._progress)
            if self._request.by_node:
                report.node_levels = search.node_levels() | report.node_levels
            if search.shows_difference:
                report.causes = search.causes()
                report.exclude = search.exclusions(search.cure(spares=False) or ())

    def _by_runtime(self, judge: Judge, run: Run, report: Report) -> None:
        failing = [name for name, found in run.found.items() if not found.passes and name in judge.outputs]
        if not failing:
            return
        name = min(failing, key=lambda name: run.found[name].level)
        if run.found[name].snr is None:
            for _ in Stepper(self._model.programs, self._model.runner, run.feed).trace():
                pass  # it raises at a node that fails
        suspects = [(self._model, run.feed, judge.outputs[name])]
        suspects += [(self._reference, run.sample.feed, name)] if self._reference else []
        for side, feed, output in suspects:
            with suppress(ModelError):
                if side.runtime != PLAIN and (
                    cause := runtime_cause(side, feed, output, judge.min_snr, self._progress)
                ):
                    where = "" if side is self._model else " That is in the reference."
                    report.causes = [cause._replace(message=cause.message + where)]
                    return


def _validate(bindings: Bindings, models: Sequence[Model]) -> None:
    """Each name has to be one of either model."""
    unknown = bindings
    for model in models:
        bindings.known_to(model).validate(model)
        unknown = unknown.without(bindings.known_to(model))
    unknown.validate(models[0])
