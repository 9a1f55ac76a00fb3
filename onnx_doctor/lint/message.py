"""What every provider reports and every reporter prints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from onnx_doctor.lint.rule import Rule, Severity, TargetType


@dataclass(slots=True)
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
