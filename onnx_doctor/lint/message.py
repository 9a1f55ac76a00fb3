"""What every provider reports and every reporter prints."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.rule import Rule, Severity, TargetType


@dataclass(slots=True, repr=False)
class DiagnosticsMessage:
    target_type: TargetType
    target: Any
    """The thing at fault. For an `ir.Model`, the caller's own IR object; otherwise its proto, if any."""
    message: str
    severity: Severity
    producer: str
    error_code: str
    rule: Rule | None = None
    suggestion: str | None = None
    location: str | None = None
    """Filled in from `target` when a provider leaves it out."""
    fix: Callable[[], object] | None = None
    """Repairs the `ir.Model` that the provider was given. None for built-in rules: `--fix` applies those."""
    _reported: Diagnostic | None = field(default=None, init=False, compare=False)
    """As the command would report it. It knows the file, and whether there is a fix."""

    def __repr__(self) -> str:
        """The line that `check` prints. It is the `repr` too, since pytest shows that of a list."""
        rule, location = Rule(self.error_code, "", ""), self.location or self.target_type
        plain = self._reported or Diagnostic("", rule, self.severity, self.message)
        return str(plain._replace(rule=rule, severity=self.severity, message=self.message, location=location))
