"""What applies to one model: its settings file, with the flags on top."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from onnx_doctor.analysis.algebra.size_sets import SizeSet
from onnx_doctor.lint.rule import Rule, Severity
from onnx_doctor.settings.globs import ByFile, Glob, fits
from onnx_doctor.settings.selection import NO_MATCH, Selection, Selectors, specificity
from onnx_doctor.targets.ort_option.target import OnnxRuntime
from onnx_doctor.targets.target import Target


class Suppression(NamedTuple):
    """A `[[suppress]]` entry."""

    number: int
    """Its place in the file, from 1."""
    rule: str
    reason: str
    file: Glob | None = None
    location: str | None = None

    @property
    def files(self) -> tuple[Glob, ...]:
        return (self.file,) if self.file else ()

    def names(self, rule: Rule) -> bool:
        return specificity(self.rule, rule) != NO_MATCH

    def covers(self, location: str) -> bool:
        return self.location is None or fits(location, self.location)


class Ignores(NamedTuple):
    """An entry of `per-file-ignores`."""

    file: Glob
    selectors: tuple[str, ...]

    @property
    def files(self) -> tuple[Glob, ...]:
        return (self.file,)


class Override(NamedTuple):
    """An `[[overrides]]` entry."""

    number: int
    """Its place in the file, from 1."""
    files: tuple[Glob, ...]
    values: tuple[tuple[str, Any], ...]
    """By field of `Settings`."""
    tables: frozenset[str] = frozenset()
    """The fields that were written as tables. They add to the earlier entries, name by name."""

    def applied_to(self, settings: Settings) -> Settings:
        values = dict(self.values)
        for name in self.tables:
            values[name] = tuple((dict(getattr(settings, name)) | dict(values[name])).items())
        return settings.updated(values)


class Settings(NamedTuple):
    source: Path | None = None
    """The settings file."""
    selectors: Selectors = Selectors()
    flag_selectors: Selectors = Selectors()
    severity: Severity = "info"
    severity_overrides: tuple[tuple[str, Severity], ...] = ()
    fail_on: Severity = "error"
    exclude: ByFile[Glob] = ByFile()
    per_file_ignores: ByFile[Ignores] = ByFile()
    suppress: ByFile[Suppression] = ByFile()
    overrides: ByFile[Override] = ByFile()
    applied_overrides: tuple[int, ...] = ()
    """The numbers of those that `for_file` has worked in."""
    baseline: Path | Literal[False] = False
    unsafe_fixes: bool = False
    weights: bool = False
    run: bool | None = None
    ort: bool = False
    ort_version: str | None = None
    ort_provider: str = "CPUExecutionProvider"
    dims: tuple[tuple[str, SizeSet], ...] = ()
    targets: tuple[Target, ...] = ()
    """Those that are named."""

    @property
    def runtimes(self) -> tuple[Target, ...]:
        """What the `ORT` rules ask, if they run."""
        asked = (OnnxRuntime(self.ort_version, self.ort_provider),)
        return (*asked, *self.targets) if self.ort else self.targets or asked

    def updated(self, values: Mapping[str, Any]) -> Settings:
        """With what a table or the command line says. A flag that was not given is None."""
        given = {name: value for name, value in values.items() if value is not None}
        if "ort_version" in given or "ort_provider" in given:
            given.setdefault("ort", True)
        return self._replace(**given)

    def for_file(self, path: Path) -> Settings:
        """With the overrides that cover the absolute `path`, in their order."""
        covering = self.overrides.covering(path)
        settings = self._replace(
            overrides=ByFile(), applied_overrides=tuple(each.number for each in covering)
        )
        for override in covering:
            settings = override.applied_to(settings)
        return settings

    def only_for(self, path: Path) -> Settings:
        """Without the entries for other files than the absolute `path`."""
        lists = {
            name: each.covering(path) for name, each in self._asdict().items() if isinstance(each, ByFile)
        }
        return self.updated(lists)

    def selection(self, path: Path | None = None) -> Selection:
        """The rules for the model at the absolute `path`."""
        entries = self.per_file_ignores.covering(path) if path else ()
        ignored = [selector for each in entries for selector in each.selectors]
        return Selection(
            (Selectors(ignore=tuple(ignored)), self.flag_selectors, self.selectors),
            ("ORT",) if self.ort or self.targets else (),
        ).running(self.run)

    def override(self, rule: Rule) -> Severity | None:
        """The severity that the most specific of `severity-overrides` gives `rule`."""
        if not self.severity_overrides:
            return None
        ranked = {specificity(selector, rule): severity for selector, severity in self.severity_overrides}
        best = max(ranked, default=NO_MATCH)
        return None if best == NO_MATCH else ranked[best]
