"""`onnx-doctor check`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.checking.discovery import Discovery
from onnx_doctor.cli.check.baseline import baseline_options, record, validate_baseline_flags, with_baselines
from onnx_doctor.cli.check.output import FORMATS, Output
from onnx_doctor.cli.check.paths import expanded, find_models
from onnx_doctor.cli.check.settings import settings_finder, settings_options
from onnx_doctor.cli.options import Failure, binding_options, plugin_option, plugins_for
from onnx_doctor.cli.running import limits_of
from onnx_doctor.cli.startup import prepare_process
from onnx_doctor.cli.terminal import color_option
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.running.limits import RunOptions
from onnx_doctor.settings.files import SettingsError, SettingsFinder
from onnx_doctor.settings.globs import absolute
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.checking.batch import Mode

_ANY_PATH = click.Path(path_type=Path, readable=False)
_NEW_FILE = click.Path(path_type=Path, readable=False, dir_okay=False)


@click.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, type=_ANY_PATH)
@click.option("--fix", is_flag=True, help="Repair in place what has a fix, then report the rest.")
@click.option("-o", "--output", "destination", type=_NEW_FILE, help="With --fix, write the one model here.")
@click.option("--diff", is_flag=True, help="Write nothing, and print what --fix would change.")
@settings_options
@baseline_options
@binding_options
@plugin_option
@click.option("--force-exclude", is_flag=True, help="Apply exclusions to the paths given here too.")
@click.option(
    "--from-hook",
    is_flag=True,
    help="The paths are a commit's: add the models whose data it deletes, and pass over what fits none.",
)
@click.option("--output-format", type=click.Choice(FORMATS), default="text", help="How to print findings.")
@click.option("--output-file", type=_NEW_FILE, help="Write the findings here, in place of stdout.")
@click.option("--statistics", is_flag=True, help="Count the findings by rule.")
@click.option("-v", "--verbose", is_flag=True, help="Print every finding in full, leftovers too.")
@click.option("-q", "--quiet", is_flag=True, help="Print findings and nothing else.")
@color_option
@click.option("--exit-zero", is_flag=True, help="Exit with 0 whatever is found.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Check in N processes.  [default: as many as pay]",
)
@click.option("--show-settings", is_flag=True, help="Print the settings that apply to PATH, and stop.")
@click.pass_context
def command(ctx: click.Context, /, paths: tuple[Path, ...], **flags: Any) -> None:
    """Find, and with --fix repair, what is wrong with models.

    PATH is a model, a model's data file, or a directory to search for models.

    Exit status: 0 without errors, 1 with errors, 2 if the check could not be done.
    """
    _validate_flags(paths, flags)
    validate_baseline_flags(flags)
    paths = tuple(expanded(paths))
    output = Output(**{name: flags[name] for name in Output._fields})
    plugins = plugins_for(flags["references"])
    try:
        finder = settings_finder(flags, plugins)
        if flags["show_settings"]:
            _show_settings(paths or [Path()], finder, plugins)
        else:
            discovery = Discovery(finder, force_exclude=flags["force_exclude"], from_hook=flags["from_hook"])
            models = find_models(paths, discovery, output)
            ctx.exit(_check(models, finder, plugins, output, flags))
    except SettingsError as error:
        raise Failure(printable(str(error))) from error
    except BindingError as error:
        raise click.UsageError(str(error)) from error


def _validate_flags(paths: Sequence[Path], flags: dict[str, Any]) -> None:
    if not paths and not (flags["show_settings"] or flags["from_hook"]):
        raise click.UsageError("Missing argument 'PATH...'. Use . for the current directory.")
    if flags["destination"] and (flags["diff"] or not flags["fix"]):
        raise click.UsageError(
            "-o names the repaired model, so it needs --fix and no --diff. Findings go to --output-file."
        )
    if flags["diff"] and flags["output_format"] != "text":
        raise click.UsageError(f"--diff prints a diff, not {flags['output_format']}.")


def _show_settings(paths: Sequence[Path], finder: SettingsFinder, plugins: Plugins) -> None:
    from onnx_doctor.reporters.settings import render

    pages: dict[str, None] = {}
    for path in map(absolute, paths):
        settings = finder.for_folder(path) if os.path.isdir(path) else finder.for_file(path)  # noqa: PTH112
        pages[render(settings, filter(settings.selection(path).enables, plugins.rules))] = None
    click.echo("\n\n".join(pages))


def _check(
    models: list[Path], finder: SettingsFinder, plugins: Plugins, output: Output, flags: dict[str, Any]
) -> int:
    """Returns the exit status."""
    from onnx_doctor.checking.baseline import Baseline
    from onnx_doctor.checking.batch import Task, perform_all, unused_suppressions
    from onnx_doctor.checking.preflight import (
        PreflightError,
        runtime_descriptions,
        validate_bindings,
        validate_outputs,
        validate_runs,
    )

    bindings = Bindings.parse(flags["dims"], flags["input_shapes"], flags["input_values"])
    mode: Mode = "diff" if flags["diff"] else "fix" if flags["fix"] else "check"
    run = RunOptions(flags["inputs"], limits_of(flags))
    tasks = [
        Task(
            path,
            finder.for_file(path),
            bindings,
            flags["references"],
            mode,
            flags["destination"],
            run=run,
        )
        for path in models
    ]
    try:
        validate_outputs(models, flags["destination"], output.output_file)
        validate_bindings(bindings, models, names_may_lack=flags["from_hook"])
        validate_runs([task.path for task in tasks if task.runs], run)
        runtimes = runtime_descriptions(task.settings for task in tasks)
    except PreflightError as error:
        raise click.UsageError(printable(str(error))) from error
    tasks = with_baselines(tasks, output)
    if to_write := flags["write_baseline"]:
        Baseline.to_update(to_write)  # a file that is no baseline is refused before the work
    with closing(perform_all(tasks, flags["jobs"], prepare_process)) as results:
        reports = output.collect(results, len(tasks))
    broke_down = bool(plugins.problems) or any(report.broke_down for report in reports)
    if to_write and broke_down:
        output.remark("error: The baseline was not written, since the check was incomplete.", always=True)
    elif to_write:
        reports = record(to_write, reports, output)
    if mode == "diff":
        output.diffs(reports)
    else:
        reports += list(unused_suppressions(tasks, reports))
        output.findings(reports, runtimes, plugins.problems)
    if broke_down:
        return 2
    return int(not flags["exit_zero"] and any(report.fails or report.diff for report in reports))
