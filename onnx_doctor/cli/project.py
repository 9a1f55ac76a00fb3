"""The settings that `check` would use, for the commands that show its findings."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.checking.checker import Checker
from onnx_doctor.cli.options import Failure, plugins_for
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.settings.files import SettingsError, SettingsFinder
from onnx_doctor.settings.selection import selector_problem
from onnx_doctor.targets.target import Target
from onnx_doctor.text.wording import printable


def settings_finder(plugins: Plugins, flags: Mapping[str, object]) -> SettingsFinder:
    return SettingsFinder(
        flags, partial(selector_problem, rules=plugins.rules, open_ended=plugins.open_ended)
    )


def checker_for(path: Path, bindings: Bindings, targets: tuple[Target, ...] | None = None) -> Checker:
    """With the nearest settings file and the installed plugins. `targets` replace those of the settings."""
    plugins = plugins_for(())
    try:
        return Checker(path, settings_finder(plugins, {"targets": targets}).for_file(path), bindings, plugins)
    except SettingsError as error:
        raise Failure(printable(str(error))) from error
