"""A fast linter and fixer for ONNX models."""

from importlib import import_module
from typing import TYPE_CHECKING

from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule, RuleRegistry

if TYPE_CHECKING:
    from onnx_doctor.changes.api import diff
    from onnx_doctor.checking.api import diagnose
    from onnx_doctor.comparing.api import compare
    from onnx_doctor.contracts.api import contract
    from onnx_doctor.edit_commands.api import edit, extract

__version__ = "0.3.0"
__all__ = [
    "DiagnosticsMessage",
    "DiagnosticsProvider",
    "Rule",
    "RuleRegistry",
    "compare",
    "contract",
    "diagnose",
    "diff",
    "edit",
    "extract",
]


_HOMES = {
    "compare": "comparing.api",
    "contract": "contracts.api",
    "diagnose": "checking.api",
    "diff": "changes.api",
    "edit": "edit_commands.api",
    "extract": "edit_commands.api",
}
"""These import onnx, which `--help` and `explain` do without."""


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
