"""Finding and loading third-party providers. Settings files have no say in this."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from functools import reduce
from pathlib import Path

from onnx_doctor.lint.builtin import BuiltinProvider
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import SEVERITIES, Rule, RuleRegistry
from onnx_doctor.text.crashes import describe_crash

GROUP = "onnx_doctor.providers"


class Plugins:
    """The providers of a run: the built-in ones, and then those of others."""

    def __init__(self, providers: Iterable[DiagnosticsProvider] = ()) -> None:
        self.providers: list[DiagnosticsProvider] = []
        self.rules = RuleRegistry([])
        """The rules that the providers declare."""
        self.problems: list[str] = []
        """A sentence for each plugin that was left out."""
        for provider in providers:
            self.add(provider)

    @property
    def open_ended(self) -> bool:
        """Whether there may be codes that `rules` does not have."""
        return bool(self.problems) or any(map(_may_report_other_codes, self.providers))

    def add(self, provider: DiagnosticsProvider) -> None:
        """Raises `ValueError` if it declares a code or a name that is taken, unless it inherits that rule."""
        inherited = {
            rule for each in self.providers if isinstance(provider, type(each)) for rule in each.rules
        }
        self.rules = RuleRegistry([*self.rules, *(rule for rule in provider.rules if rule not in inherited)])
        self.providers.append(provider)

    def load(self, reference: str, label: str) -> None:
        try:
            with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the report
                kind = _provider_class(reference)
                if kind in map(type, self.providers):
                    return
                provider = kind()
                _validate_rules(provider)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the rest goes on
            self.problems.append(f"The plugin {label} failed to load: {describe_crash(error)}.")
            return
        try:
            self.add(provider)
        except ValueError as error:
            self.problems.append(f"The plugin {label} is left out: {error}.")

    def discover(self, references: Sequence[str]) -> None:
        """Load the installed providers, then those given as `module:Class`."""
        for name, reference in sorted(_entry_points()):
            self.load(reference, f"{name} ({reference})")
        if references:
            sys.path.append(str(Path.cwd()))  # last, so that no file there stands in for an installed module
        for reference in references:
            self.load(reference, reference)


def _may_report_other_codes(provider: DiagnosticsProvider) -> bool:
    if isinstance(provider, BuiltinProvider):
        return type(provider).diagnose is not BuiltinProvider.diagnose
    return not provider.rules


def _provider_class(reference: str) -> type[DiagnosticsProvider]:
    module, _, attribute = reference.partition(":")
    if not attribute:
        raise ValueError("it must be given as module:Class")
    found: object = reduce(getattr, attribute.split("."), importlib.import_module(module))
    if not (isinstance(found, type) and issubclass(found, DiagnosticsProvider)):
        raise TypeError(f"{attribute} is no subclass of DiagnosticsProvider")
    return found


def _validate_rules(provider: DiagnosticsProvider) -> None:
    for rule in provider.rules:
        if not (isinstance(rule, Rule) and isinstance(rule.code, str) and isinstance(rule.name, str)):
            raise TypeError(f"rules holds {rule!r}, not a Rule with a code and a name")
        if rule.severity not in SEVERITIES:
            raise ValueError(f"{rule.code} has the severity {rule.severity!r}")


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
