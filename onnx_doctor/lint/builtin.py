"""Providers whose rules are pages in `rules/` and checks in a package."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, ClassVar

from onnx_doctor.lint.context import Options
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.registry import builtin_rules

if TYPE_CHECKING:
    import onnx_ir as ir


class BuiltinProvider(DiagnosticsProvider):
    """One rule family. Its checks are in the modules of the package that defines the subclass."""

    family: ClassVar[str]
    _package: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "family" in vars(cls):
            cls._package = cls.__module__

    def __init__(self) -> None:
        self.rules = [rule for rule in builtin_rules().values() if rule.family == self.family]

    def load_checks(self) -> None:
        _import_modules(self._package)

    def configure(self, options: Options) -> Options:
        """`options`, with what this provider's constructor was given."""
        return options

    def diagnose(self, model: ir.Model) -> Iterable[DiagnosticsMessage]:
        from onnx_doctor.lint.engine import lint
        from onnx_doctor.model.reader import open_model

        return lint(open_model(model), [self])


@cache
def _import_modules(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if not module.ispkg:  # a subpackage holds what the checks import when they need it
            importlib.import_module(f"{package}.{module.name}")
