"""Everything that `check` does with one file."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.checking.checker import Checker
from onnx_doctor.checking.report import Diagnostic, FileReport
from onnx_doctor.lint.crashes import describe_crash
from onnx_doctor.lint.plugins import load_plugins
from onnx_doctor.lint.settings import Settings
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.reader import read_model

Mode = Literal["check", "fix", "diff"]


class Task(NamedTuple):
    path: Path
    settings: Settings
    bindings: Bindings = Bindings()
    plugins: tuple[str, ...] = ()
    mode: Mode = "check"
    destination: Path | None = None
    """Where a fix writes, if not in place."""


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
    checker = Checker(task.path, task.settings, task.bindings, load_plugins(task.plugins))
    model = read_model(task.path)
    if task.mode == "check":
        report = FileReport(file, [checker.diagnostic(file, hit) for hit in checker.hits(model)])
    else:
        from onnx_doctor.checking.fixing import diff, fix

        report = (
            diff(model, checker, file) if task.mode == "diff" else fix(model, checker, file, task.destination)
        )
    tried = frozenset(() if checker.gaps else checker.tried_suppressions())
    return report._replace(suppressed=frozenset(checker.suppressed), unmatched=tried - checker.suppressed)
