"""How a built-in rule is written: a generator over the subjects that it subscribes to.

@check("empty-graph-name", on=graphs)
def empty_graph_name(graph: Graph) -> Iterator[Finding]: ...
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from onnx_doctor.lint.context import Context
from onnx_doctor.lint.rule import Severity

if TYPE_CHECKING:
    from onnx_doctor.model.editing import Editor
    from onnx_doctor.model.index import Target

Subject = TypeVar("Subject")
Subjects = Callable[[Context], Iterable[Subject]]


class Finding(NamedTuple):
    target: Target
    message: str
    suggestion: str | None = None
    """Replaces the suggestion on the rule's page."""
    fix: Callable[[Editor], object] | None = None
    """As safe as the rule's page says."""
    severity: Severity | None = None
    """Replaces the rule's severity, where this case is less certain or less grave."""


class Check(NamedTuple):
    subjects: Subjects[Any]
    function: Callable[..., Iterable[Finding]]

    def run(self, context: Context) -> Iterator[Finding]:
        function = self.function
        extra = (context,) if function.__code__.co_argcount == 2 else ()
        for subject in self.subjects(context):
            yield from function(subject, *extra)


CHECKS: dict[str, list[Check]] = {}
"""By rule name. A rule may have several, for several kinds of subject."""

Checker = TypeVar("Checker", bound=Callable[..., Iterable[Finding]])


def check(rule_name: str, *, on: Subjects[Any]) -> Callable[[Checker], Checker]:
    """Register a function of one subject, and of the `Context` if it has a second parameter."""

    def register(function: Checker) -> Checker:
        CHECKS.setdefault(rule_name, []).append(Check(on, function))
        return function

    return register
