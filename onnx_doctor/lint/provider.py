"""The interface that plugins implement, and through which the engine runs every provider."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.rule import Rule

if TYPE_CHECKING:
    import onnx_ir as ir

    from onnx_doctor.lint.context import Context
    from onnx_doctor.lint.finding import Finding

Enabled = Callable[[Rule], bool]


class DiagnosticsProvider(ABC):
    """A source of findings."""

    rules: Sequence[Rule] = ()
    """The rules that it reports, for `list-rules` and `explain`. Declaring them is optional."""

    @abstractmethod
    def diagnose(self, model: ir.Model) -> Iterable[DiagnosticsMessage]:
        """Yield a message per finding, without changing `model`.

        An override that has a parameter named `context` can ask `context.type_of(value)`.
        """

    def _provide_findings(self, context: Context, enabled: Enabled | None) -> Iterable[Finding]:
        """What the engine calls. Its name is one that no plugin uses for a method of its own."""
        if enabled and self.rules and not any(map(enabled, self.rules)):
            return ()
        from onnx_doctor.lint.ir_view import run_plugin

        return run_plugin(self, context)
