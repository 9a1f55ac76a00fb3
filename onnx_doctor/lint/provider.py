"""The interface that plugins implement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.rule import Rule

if TYPE_CHECKING:
    import onnx_ir as ir


class DiagnosticsProvider(ABC):
    """A source of findings."""

    rules: Sequence[Rule] = ()
    """The rules that it reports, for `list-rules` and `explain`. Declaring them is optional."""

    @abstractmethod
    def diagnose(self, model: ir.Model) -> Iterable[DiagnosticsMessage]:
        """Yield a message per finding, without changing `model`."""
