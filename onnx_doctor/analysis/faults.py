"""What the analysis runs into. The rule of the same name as a fault's `kind` reports it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from onnx_doctor.model.index import Declaration, Model, Node, Value


class Fault(NamedTuple):
    kind: str
    target: Node | Value | Declaration | Model
    message: str
    certain: bool = True
    """False where the model may still run, for some inputs or down another branch."""
    suggestion: str | None = None
    detail: object = None
    """What a rule needs to word or to fix it. Each kind has its own."""
    calls: tuple[Node, ...] = ()
    """For a fault inside a function, the calls that lead to it, outermost first."""
    needs_checker: bool = False
    """Runtimes put up with it, so it is an error only where `onnx.checker` sees it too."""

    @property
    def text(self) -> str:
        if not self.calls:
            return self.message
        return f"{self.message} The call at {self.calls[0].location} exposes this."


class Halt(Exception):
    """Ends the inference of one node, after its fault was recorded."""
