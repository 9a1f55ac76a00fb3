"""A fast linter and fixer for ONNX models."""

from typing import TYPE_CHECKING

from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule, RuleRegistry

if TYPE_CHECKING:
    from onnx_doctor.checking.api import diagnose

__version__ = "0.1.0"
__all__ = ["DiagnosticsMessage", "DiagnosticsProvider", "Rule", "RuleRegistry", "diagnose"]


def __getattr__(name: str) -> object:
    if name == "diagnose":  # it imports onnx, which `--help` and `explain` do without
        from onnx_doctor.checking.api import diagnose

        return diagnose
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
