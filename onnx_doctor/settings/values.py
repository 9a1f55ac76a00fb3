"""What applies to one model: its settings file, with the flags on top."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from onnx_doctor.lint.rule import Rule, Severity
from onnx_doctor.settings.globs import Glob, fits
from onnx_doctor.settings.selection import NO_MATCH, Selection, Selectors, specificity
from onnx_doctor.targets.onnxruntime.target import OnnxRuntime
from onnx_doctor.targets.target import Target


class Suppression(NamedTuple):
    """A `[[suppress]]` entry."""

    number: int
    """Its place in the file, from 1."""
    rule: str
    reason: str
    file: Glob | None = None
    location: str | None = None

    def names(self, rule: Rule) -> bool:
        return specificity(self.rule, rule) != NO_MATCH

    def covers(self, location: str) -> bool:
        return self.location is None or fits(location, self.location)


class Settings(NamedTuple):
    source: Path | None = None
    """The settings file."""
    selectors: Selectors = Selectors()
    flag_selectors: Selectors = Selectors()
    severity: Severity = "info"
    severity_overrides: tuple[tuple[str, Severity], ...] = ()
    fail_on: Severity = "error"
    exclude: tuple[Glob, ...] = ()
    per_file_ignores: tuple[tuple[Glob, tuple[str, ...]], ...] = ()
    suppress: tuple[Suppression, ...] = ()
    unsafe_fixes: bool = False
    weights: bool = False
    ort: bool = False
    ort_version: str | None = None
    ort_provider: str = "CPUExecutionProvider"
    dims: tuple[tuple[str, int], ...] = ()

    @property
    def targets(self) -> tuple[Target, ...]:
        return (OnnxRuntime(self.ort_version, self.ort_provider),)

    def with_flags(self, flags: Mapping[str, Any]) -> Settings:
        """A flag that was not given is None."""
        return self._replace(**{name: value for name, value in flags.items() if value is not None})

    def selection(self, path: Path | None = None) -> Selection:
        """The rules for the model at the absolute `path`."""
        ignored = [
            selector
            for glob, selectors in self.per_file_ignores
            if path and glob.covers(path)
            for selector in selectors
        ]
        return Selection(
            (Selectors(ignore=tuple(ignored)), self.flag_selectors, self.selectors),
            ("ORT",) if self.ort else (),
        )

    def override(self, rule: Rule) -> Severity | None:
        """The severity that the most specific of `severity-overrides` gives `rule`."""
        ranked = {specificity(selector, rule): severity for selector, severity in self.severity_overrides}
        best = max(ranked, default=NO_MATCH)
        return None if best == NO_MATCH else ranked[best]
