"""Providers whose rules are pages in `rules/` and checks in a package."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, ClassVar

from onnx_doctor.lint.context import Options
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule, builtin_rules

if TYPE_CHECKING:
    import onnx_ir as ir


class BuiltinProvider(DiagnosticsProvider):
    """One rule family. Its checks are in the modules of the package that defines the subclass."""

    family: ClassVar[str]
    needs_weights: ClassVar[frozenset[str]] = frozenset()
    """The names of the rules that are silent without `Options.weights`."""
    _checks: ClassVar[str]
    """The module or the package that holds its checks."""

    def __init__(self) -> None:
        self.rules = [rule for rule in builtin_rules().values() if rule.family == self.family]

    @property
    def usual_rules(self) -> Sequence[Rule]:
        """Those that are on by default; all of them, in a family that is off until it is asked for."""
        return [rule for rule in self.rules if rule.default_enabled] or self.rules

    @property
    def is_extended(self) -> bool:
        """Whether a subclass has a `diagnose` of its own, which makes it a plugin."""
        return type(self).diagnose is not BuiltinProvider.diagnose

    def load_checks(self) -> None:
        _import_modules(self._checks)

    def configure(self, options: Options) -> Options:
        """`options`, with what this provider's constructor was given."""
        return options

    def diagnose(self, model: ir.Model) -> Iterable[DiagnosticsMessage]:
        from onnx_doctor.lint.engine import run_configured
        from onnx_doctor.storage.reader import open_model

        indexed = open_model(model)
        return [hit.as_message(indexed) for hit in run_configured(indexed, [self])]


@cache
def _import_modules(package: str) -> None:
    for module in pkgutil.iter_modules(getattr(importlib.import_module(package), "__path__", [])):
        if not module.ispkg:  # a subpackage holds what the checks import when they need it
            importlib.import_module(f"{package}.{module.name}")
