"""The flags of `check` that stand for settings, and how they combine with files."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

from onnx_doctor.cli.explain import complete_rule
from onnx_doctor.cli.running import run_options
from onnx_doctor.cli.targets import target_option
from onnx_doctor.cli.terminal import Command
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.lint.rule import SEVERITIES
from onnx_doctor.settings.files import TABLE, SettingsError, SettingsFinder, read_settings
from onnx_doctor.settings.globs import ByFile, Glob
from onnx_doctor.settings.selection import Selectors, selector_problem, split_list
from onnx_doctor.settings.values import Settings

_selector_option = partial(click.option, multiple=True, metavar="RULES", shell_complete=complete_rule)
_OPTIONS = (
    _selector_option("--select", help="Run only these: codes, names, families or ALL, comma-separated."),
    _selector_option("--extend-select", help="Also run these."),
    _selector_option("--ignore", help="Do not run these."),
    click.option(
        "--severity", type=click.Choice(SEVERITIES), help="The least level reported.  [default: info]"
    ),
    click.option(
        "--fail-on",
        type=click.Choice(SEVERITIES),
        help="The least level that gives exit status 1.  [default: error]",
    ),
    click.option(
        "--weights/--no-weights", default=None, help="Scan all weights for NaN, infinity and subnormals."
    ),
    click.option("--run/--no-run", default=None, help="Run the model, and test what must hold of it."),
    run_options,
    target_option("Check that this runtime will run the model."),
    click.option("--ort/--no-ort", default=None, help="Check that ONNX Runtime will load the model."),
    click.option("--ort-version", metavar="X.Y", help="The release to check against. Implies --ort."),
    click.option(
        "--ort-provider",
        metavar="NAME",
        help="The execution provider. Implies --ort.  [default: CPUExecutionProvider]",
    ),
    click.option(
        "--unsafe-fixes/--no-unsafe-fixes",
        default=None,
        help="Allow fixes that may change what a model takes or computes.",
    ),
    click.option("--exclude", multiple=True, metavar="GLOBS", help="Leave these out of a directory search."),
    click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Use this settings file for every model.",
    ),
    click.option("--isolated", is_flag=True, help="Use no settings file."),
)
_PLAIN = ("severity", "fail_on", "weights", "ort", "ort_version", "ort_provider", "targets", "unsafe_fixes")


def settings_options(command: Command) -> Command:
    return reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), command)


def settings_finder(given: Mapping[str, Any], plugins: Plugins) -> SettingsFinder:
    check = partial(selector_problem, rules=plugins.rules, open_ended=plugins.open_ended)
    selectors = {name: split_list(given[name]) for name in Selectors._fields}
    for name, words in selectors.items():
        if problem := next(filter(None, map(check, words)), None):
            raise click.BadParameter(problem, param_hint=f"'--{name.replace('_', '-')}'")
    if given["select"] and not selectors["select"]:
        raise click.BadParameter("It names no rule.", param_hint="'--select'")
    flags = {name: given[name] for name in _PLAIN}
    flags["run"] = True if given["inputs"] and given["run"] is None else given["run"]
    flags["flag_selectors"] = Selectors(
        selectors["select"] or None, selectors["extend_select"], selectors["ignore"]
    )
    flags["exclude"] = ByFile(Glob(pattern, Path.cwd()) for pattern in split_list(given["exclude"])) or None
    flags["baseline"] = False if given["no_baseline"] or given["write_baseline"] else given["baseline"]
    if given["config"] is None:
        return SettingsFinder(flags, check, Settings() if given["isolated"] else None)
    if given["isolated"]:
        raise click.UsageError("--config and --isolated exclude each other.")
    if (fixed := read_settings(given["config"], check)) is None:
        raise SettingsError(f"{given['config']}: There is no [tool.{TABLE}] table.")
    return SettingsFinder(flags, check, fixed)
