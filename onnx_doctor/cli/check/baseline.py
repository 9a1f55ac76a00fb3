"""The baseline's flags, and their part in a run of `check`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.checking.file_names import has_model_name
from onnx_doctor.cli.check.output import Output
from onnx_doctor.cli.terminal import Command
from onnx_doctor.text.wording import counted, printable

if TYPE_CHECKING:
    from onnx_doctor.checking.batch import Task
    from onnx_doctor.checking.report import FileReport


def baseline_options(command: Command) -> Command:
    file = click.Path(path_type=Path, readable=False, dir_okay=False)
    use = click.option(
        "--baseline", type=file, help="Count the findings in this file, and report only others."
    )
    skip = click.option(
        "--no-baseline", is_flag=True, help="Report and fix the findings in the baseline too."
    )
    write = click.option("--write-baseline", type=file, help="Record the present findings in this file.")
    return use(skip(write(command)))


def validate_baseline_flags(flags: Mapping[str, Any]) -> None:
    if flags["baseline"] and flags["no_baseline"]:
        raise click.UsageError("--baseline and --no-baseline exclude each other.")
    if (path := flags["write_baseline"]) is None:
        return
    if flags["fix"] or flags["diff"]:
        raise click.UsageError(
            "--write-baseline goes with neither --fix nor --diff. Fix first, then write it."
        )
    if has_model_name(path.name):
        raise click.UsageError(printable(f"--write-baseline takes a JSON file, and {path} names a model."))
    _protect(path, flags["output_file"])


def with_baselines(tasks: Sequence[Task], output: Output) -> list[Task]:
    """Each baseline is read once, and a task carries only its own model's entries."""
    from onnx_doctor.checking.baseline import Baseline

    baselines: dict[Path, Baseline] = {}
    completed = []
    for task in tasks:
        if (path := task.settings.baseline) and path not in baselines:
            _protect(path, output.output_file)
            baselines[path] = Baseline.read(path)
        completed.append(task._replace(known=baselines[path].entries_for(task.path)) if path else task)
    return completed


def record(path: Path, reports: Sequence[FileReport], output: Output) -> list[FileReport]:
    """Write the baseline, and return the reports as a check against it would give them."""
    from onnx_doctor.checking.baseline import Baseline, can_be_baselined

    updated = Baseline.record(path, reports)
    count = sum(map(len, updated.files.values()))
    output.remark(printable(f"Wrote {counted(count, 'finding')} to {path}."))
    remaining = [[each for each in report.diagnostics if not can_be_baselined(each)] for report in reports]
    if any(remaining):
        output.remark("FILE findings never go into a baseline. Mend or exclude those files.")
    return [
        report._replace(diagnostics=left, baselined=len(report.diagnostics) - len(left))
        for report, left in zip(reports, remaining, strict=True)
    ]


def _protect(baseline: Path, report: Path | None) -> None:
    if report and os.path.realpath(report) == os.path.realpath(baseline):
        raise click.UsageError(printable(f"--output-file would overwrite the baseline {baseline}."))
