"""What a runtime implements, and what it answers with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis
    from onnx_doctor.model.index import Model, Node

Version = tuple[int, int]
Operator = tuple[str, str]
"""Domain and name."""
Failure = Literal["load", "run", "maybe", "fallback"]
"""When the model is loaded; in every run; only on some branch or system; or never, as the CPU steps in."""


class TargetError(ValueError):
    """There are no facts about that version or build of a runtime."""


class Refusal(NamedTuple):
    """One thing that a runtime has against a node, or against the model as a whole."""

    text: str
    """Of a node, it goes on from the label: "has ...", "needs ...". Of the model, it is a sentence."""
    suggestion: str | None = None
    fails: Failure = "load"
    rule: str = "kernel-limit"
    """The name of the rule that reports it."""
    subject: Node | Model | None = None
    """None only inside a target, while the refusal stands for all nodes that are alike."""
    since: Version = (0, 0)
    lifted: Version | None = None
    """The first release that no longer refuses this."""
    at_most: int | None = None
    """The newest IR version or opset that the runtime takes, where the model's is too new."""
    is_echo: bool = False
    """Whether a default rule may report the same fault."""

    @property
    def is_fatal(self) -> bool:
        return self.fails in ("load", "run")

    def holds_in(self, version: Version) -> bool:
        return self.since <= version and (self.lifted is None or version < self.lifted)


class Target(Protocol):
    """A runtime at one version: a frozen dataclass, since settings compare it and send it to workers.

    Both methods raise `TargetError` if there are no facts about it.
    """

    def describe(self) -> str:
        """A sentence that says which version is meant, and why that one."""

    def refusals(self, analysis: Analysis) -> Iterable[Refusal]:
        """All that it has against the model. It runs the model if none of them is fatal."""
