"""The outcome of a check, as plain data that can leave a worker process."""

from __future__ import annotations

from typing import NamedTuple

from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.rule import Rule, Severity, reaches

_BREAKDOWNS = frozenset({"internal-error", "worker-died", "plugin-failed"})


class FileReport(NamedTuple):
    file: str
    diagnostics: list[Diagnostic]
    fail_on: Severity = "error"
    suppressed: frozenset[int] = frozenset()
    """The numbers of the suppressions that matched a finding."""
    unmatched: frozenset[int] = frozenset()
    """The numbers of those whose rule ran in full on this file, without a match."""
    fixed: tuple[Rule, ...] = ()
    """The rule of each finding that was fixed."""
    diff: str = ""
    notes: tuple[str, ...] = ()
    """Why a fix was left out."""
    failure: str | None = None
    """Why the repaired model was not written."""
    baselined: int = 0
    """How many more findings the baseline holds back."""
    is_tolerated: bool = False
    """Whether it fails, but would pass with `--target onnxruntime`."""
    properties: tuple[str, ...] = ()
    """For each that `--run` tests, how that went."""

    @property
    def fails(self) -> bool:
        return any(reaches(diagnostic.severity, self.fail_on) for diagnostic in self.diagnostics)

    @property
    def broke_down(self) -> bool:
        """Whether the tool, rather than the model, is at fault."""
        return bool(self.failure) or any(each.rule.name in _BREAKDOWNS for each in self.diagnostics)
