"""The `RUN` rules. `running/properties/` makes the runs, and words what they show."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from onnx_doctor.analysis.structure.usage import sources
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model, Node

if TYPE_CHECKING:
    from onnx_doctor.running.properties.bench import Breach

_HALF_FAULTS = ("cast-overflows-constant", "cast-erases-constant", "vanished-epsilon", "clamped-weights")
_BAD_NUMBERS = ("division-by-zero", "nan-weights", "infinite-weights", "negative-variance", "invalid-scale")
_PROPERTIES = {
    "non-finite-output": ("finite", (*_HALF_FAULTS, *_BAD_NUMBERS, "fully-masked-row")),
    "unrepeatable-output": ("repeatable", ("training-mode",)),
    "samples-interact": (
        "batch",
        ("reshape-mixes-samples", "softmax-over-batch", "unrolled-loop", "training-mode"),
    ),
    "padding-changes-output": ("padding", ("clipped-mask",)),
    "steps-differ-from-one-pass": ("cache", ("traced-position",)),
    "input-partly-ignored": ("ignored input", ("unrolled-loop", "traced-pooling-window", "traced-position")),
    "optimizer-changes-output": ("optimizer", ("declared-shape-mismatch", "frozen-declaration")),
}
"""By rule, its property, and the rules that see a cause of its breach in the file."""


@check("run-fails", on=whole_model)
def run_fails(_: Model, context: Context) -> Iterator[Finding]:
    """A failure on the user's inputs is an "error"."""
    for breach in context.examination.breaches("runs"):
        explains = partial(_explains_failure, breach)
        yield Finding(
            breach.subject, breach.text, breach.cure, severity=breach.severity, is_explained_by=explains
        )


def _explains_failure(breach: Breach, other: Finding) -> bool:
    """A warning of a limit does not stand in for the error on the user's inputs."""
    if other.rule.family == "RUN":
        return False
    if other.level == "error":
        return breach.is_refusal or (isinstance(other.subject, Node) and _is_behind(breach, other))
    is_about_sizes = other.rule.family == "SHAPE" and other.level == "warning"
    return is_about_sizes and other.subject is breach.subject and breach.severity != "error"


def _is_behind(breach: Breach, other: Finding) -> bool:
    """Whether the other finding is on a node that leads up to the breach, or either is on no node."""
    if not (isinstance(breach.subject, Node) and isinstance(other.subject, Node)):
        return True
    return not sources(breach.subject.outputs).isdisjoint(other.subject.outputs)


def _report(rule_name: str, name: str, causes: tuple[str, ...]) -> None:
    def explains(breach: Breach, other: Finding) -> bool:
        if other.rule.name == "unused-input":
            return getattr(other.subject, "name", None) in breach.guides
        return other.rule.name in causes and other.level != "info" and _is_behind(breach, other)

    @check(rule_name, on=lambda context: context.examination.breaches(name))
    def broken_property(breach: Breach) -> Iterator[Finding]:
        yield Finding(breach.subject, breach.text, breach.cure, is_explained_by=partial(explains, breach))


for _rule_name, _property in _PROPERTIES.items():
    _report(_rule_name, *_property)
