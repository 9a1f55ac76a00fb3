"""Finding and loading third-party providers. Settings files have no say in this."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from functools import cache, reduce
from pathlib import Path

from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import SEVERITIES, Rule, RuleRegistry
from onnx_doctor.text.crashes import describe_crash

GROUP = "onnx_doctor.providers"


class Plugins:
    def __init__(self) -> None:
        self.providers: list[DiagnosticsProvider] = []
        self.rules = RuleRegistry()
        """The built-in rules, and those that the providers declare."""
        self.problems: list[str] = []
        """A sentence for each plugin that was left out."""

    @property
    def open_ended(self) -> bool:
        """Whether there may be codes that `rules` does not have."""
        return bool(self.problems) or any(not provider.rules for provider in self.providers)

    def add(self, reference: str, label: str) -> None:
        try:
            with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the report
                kind = _provider_class(reference)
                if kind in map(type, self.providers):
                    return
                provider = kind()
                declared = _declared_rules(provider)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the rest goes on
            self.problems.append(f"The plugin {label} failed to load: {describe_crash(error)}.")
            return
        try:
            self.rules = RuleRegistry([*self.rules, *declared])
        except ValueError as error:
            self.problems.append(f"The plugin {label} is left out: {error}.")
        else:
            self.providers.append(provider)


@cache
def load_plugins(references: tuple[str, ...] = ()) -> Plugins:
    """The installed providers, then those given as `module:Class`."""
    plugins = Plugins()
    for name, reference in sorted(_entry_points()):
        plugins.add(reference, f"{name} ({reference})")
    if references:
        sys.path.append(str(Path.cwd()))  # last, so that no file there stands in for an installed module
    for reference in references:
        plugins.add(reference, reference)
    return plugins


def _provider_class(reference: str) -> type[DiagnosticsProvider]:
    module, _, attribute = reference.partition(":")
    if not attribute:
        raise ValueError("it must be given as module:Class")
    found: object = reduce(getattr, attribute.split("."), importlib.import_module(module))
    if not (isinstance(found, type) and issubclass(found, DiagnosticsProvider)):
        raise TypeError(f"{attribute} is no subclass of DiagnosticsProvider")
    return found


def _declared_rules(provider: DiagnosticsProvider) -> list[Rule]:
    rules = list(provider.rules)
    for rule in rules:
        if not (isinstance(rule, Rule) and isinstance(rule.code, str) and isinstance(rule.name, str)):
            raise TypeError(f"rules holds {rule!r}, not a Rule with a code and a name")
        if rule.severity not in SEVERITIES:
            raise ValueError(f"{rule.code} has the severity {rule.severity!r}")
    return rules


def _entry_points() -> Iterator[tuple[str, str]]:
    if any(map(_may_hold_plugins, sys.path)):
        from importlib.metadata import entry_points

        yield from ((entry.name, f"{entry.module}:{entry.attr or ''}") for entry in entry_points(group=GROUP))


def _may_hold_plugins(folder: str) -> bool:
    """A quick look, since importlib.metadata takes longer than checking a small model."""
    try:
        names = os.listdir(folder or ".")  # noqa: PTH208
    except OSError as error:
        return isinstance(error, NotADirectoryError)  # an archive
    for name in names:
        if name.endswith((".dist-info", ".egg-info")):
            with suppress(OSError), open(f"{folder or '.'}/{name}/entry_points.txt", "rb") as file:  # noqa: PTH123
                if GROUP.encode() in file.read():
                    return True
    return False
