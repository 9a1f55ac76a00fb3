"""What `check` does with each file, in this process or in workers."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.checking.baseline import Entry
from onnx_doctor.checking.checker import Checker
from onnx_doctor.checking.report import FileReport
from onnx_doctor.diagnostics_providers import load_plugins
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.rule import reaches
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.running.limits import RunOptions
from onnx_doctor.settings.globs import absolute
from onnx_doctor.settings.values import Settings
from onnx_doctor.storage.reader import read_model
from onnx_doctor.text.crashes import describe_crash
from onnx_doctor.text.wording import quote

Mode = Literal["check", "fix", "diff"]


class Task(NamedTuple):
    path: Path
    settings: Settings
    bindings: Bindings = Bindings()
    plugins: tuple[str, ...] = ()
    mode: Mode = "check"
    destination: Path | None = None
    """Where a fix writes, if not in place."""
    known: tuple[Entry, ...] = ()
    """This model's part of the baseline."""
    run: RunOptions = RunOptions()
    """For a model whose settings say to run it."""

    @property
    def runs(self) -> bool:
        return self.mode != "diff" and self.settings.selection(absolute(self.path)).may_run


def perform(task: Task) -> FileReport:
    """Whatever goes wrong is a finding, so that the other files are still checked."""
    file = str(task.path)
    try:
        report = _check(task, file)
    except UnreadableModelError as error:
        report = FileReport(file, [Diagnostic.about_file(file, error.cause, error.message)])
    except Exception as error:  # noqa: BLE001
        message = f"Checking failed with {describe_crash(error)}."
        report = FileReport(file, [Diagnostic.about_file(file, "internal-error", message)])
    return report._replace(fail_on=task.settings.fail_on)


def _check(task: Task, file: str) -> FileReport:
    checker = Checker(task.path, task.settings, task.bindings, load_plugins(task.plugins), task.known)
    model = read_model(task.path)
    if task.mode == "check":
        checker.allow_runs(task.run)
        found = checker.findings(model)
        diagnostics = [checker.diagnostic(file, finding) for finding in found]
        report = FileReport(file, diagnostics, is_tolerated=checker.would_pass_on_onnxruntime(model, found))
    else:
        from onnx_doctor.checking.repair import diff, fix

        report = (
            diff(model, checker, file) if task.mode == "diff" else fix(model, checker, file, task.destination)
        )
        if task.mode == "fix" and checker.allow_runs(task.run):  # once, on the file as it is now
            found = checker.findings(read_model(Path(report.file)))
            report = report._replace(diagnostics=[checker.diagnostic(report.file, each) for each in found])
    tried = frozenset(() if checker.gaps else checker.tried_suppressions())
    return report._replace(
        suppressed=frozenset(checker.suppressed),
        unmatched=tried - checker.suppressed,
        baselined=checker.baseline.count,
        properties=checker.properties,
    )


_WORTH_WORKERS = 0.5
"""Seconds of work still to come."""


def perform_all(
    tasks: Sequence[Task], jobs: int | None = None, initializer: Callable[[], None] | None = None
) -> Generator[FileReport, None, None]:
    """The reports in the order of `tasks`. Without `jobs`, workers start once they would pay."""
    # One run takes all processors, and may take most of the memory.
    count = jobs or (1 if any(task.runs for task in tasks) else _processors())
    done, spent = 0, 0.0
    while done < len(tasks):
        left = len(tasks) - done
        # A file's size says little about its cost, so time is measured. The first file pays for imports.
        pays = done > 1 and left > 1 and spent / (done - 1) * left > _WORTH_WORKERS
        if count > 1 and (jobs or pays):
            yield from _perform_in_workers(tasks[done:], count, initializer)
            return
        start = time.perf_counter()
        report = perform(tasks[done])
        spent += time.perf_counter() - start if done else 0
        done += 1
        yield report


def _perform_in_workers(
    tasks: Sequence[Task], count: int, initializer: Callable[[], None] | None
) -> Generator[FileReport, None, None]:
    """A file that is fixed under two names, through a link, has its second turn here, after the first."""
    from onnx_doctor.checking.workers import in_workers

    firsts: dict[object, int] = {}
    for index, task in enumerate(tasks):
        firsts.setdefault(os.path.realpath(task.path) if task.mode == "fix" else index, index)
    apart = dict.fromkeys(firsts.values())
    sent = [
        tasks[at]._replace(settings=tasks[at].settings.only_for(absolute(tasks[at].path))) for at in apart
    ]
    with closing(in_workers(perform, sent, count, _lost, initializer)) as reports:
        for index, task in enumerate(tasks):
            yield next(reports) if index in apart else perform(task)


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _lost(task: Task, cause: str) -> FileReport:
    file = str(task.path)
    return FileReport(
        file, [Diagnostic.about_file(file, "worker-died", f"The process that checked this file {cause}.")]
    )


def unused_suppressions(tasks: Sequence[Task], reports: Sequence[FileReport]) -> Iterator[FileReport]:
    """For each settings file, its entries that were tried on a checked file and matched in none."""
    outcomes: dict[Path, tuple[Settings, set[int], set[int]]] = {}
    for task, report in zip(tasks, reports, strict=True):
        if task.settings.source:
            _, tried, used = outcomes.setdefault(task.settings.source, (task.settings, set(), set()))
            tried |= report.unmatched
            used |= report.suppressed
    for source, (settings, tried, used) in outcomes.items():
        file = os.path.relpath(source) if source.is_relative_to(Path.cwd()) else str(source)
        diagnostics = []
        for entry in settings.suppress:
            if entry.number in tried and entry.number not in used:
                where = f" in {quote(entry.file.pattern)}" if entry.file else ""
                where += f" at {quote(entry.location)}" if entry.location else ""
                reason = f"Its reason: {quote(entry.reason)}."
                message = f"The suppression of {entry.rule}{where} matches nothing. {reason}"
                found = Diagnostic.about_file(file, "unused-suppression", message)
                diagnostics.append(found._replace(location=f"suppress/{entry.number}"))
        if diagnostics and reaches(diagnostics[0].severity, settings.severity):
            yield FileReport(file, diagnostics, settings.fail_on)
