"""The findings of `check`, by the box that they are drawn on."""

from collections.abc import Iterable

from onnx_doctor.dot.palette import OUTLINES
from onnx_doctor.dot.syntax import string
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration, Function, Graph, Node, Subject, Value

Box = Node | Value | Declaration
"""A node, an input or initializer, or an output."""
Marks = dict[Box, list[Finding]]

_MOST_SHOWN = 4


def findings_by_box(found: Iterable[Finding], *, owners: bool) -> Marks:
    """With `owners`, the nodes that hold or call a scope stand in for what is found in it."""
    marks: Marks = {}
    inside: dict[Graph, list[Finding]] = {}
    for finding in found:
        subject = finding.subject
        if box := _box(subject):
            marks.setdefault(box, []).append(finding)
        if scope := box.graph if box and owners else subject if isinstance(subject, Graph) else None:
            inside.setdefault(scope, []).append(finding)
    for severity in OUTLINES:  # the gravest first, so that each scope is passed once per severity
        waiting = [
            (scope, finding)
            for scope, findings in inside.items()
            for finding in findings
            if finding.level == severity
        ]
        seen: set[Graph] = set()
        for scope, finding in waiting:
            if scope not in seen:
                seen.add(scope)
                for node in _owners(scope):
                    marks.setdefault(node, []).append(finding)
                    waiting += [(node.graph, finding)] * owners
    return marks


def _owners(scope: Graph) -> list[Node]:
    return scope.callers if isinstance(scope, Function) else [scope.owner] if scope.owner else []


def _box(subject: Subject) -> Box | None:
    if isinstance(subject, Declaration) and subject.role != "output":
        return subject.value and _box(subject.value)
    if isinstance(subject, Value):
        return subject.producer or subject
    return subject if isinstance(subject, Node | Declaration) else None


def outline(findings: list[Finding]) -> dict[str, str]:
    """The DOT attributes of a box with these findings."""
    findings = sorted(findings, key=lambda finding: list(OUTLINES).index(finding.level))
    codes = list(dict.fromkeys(finding.rule.code for finding in findings))[:_MOST_SHOWN]
    return {
        "color": string(OUTLINES[findings[0].level]),
        "penwidth": "3",
        "xlabel": string(" ".join(codes)),
        "tooltip": string(*(f"{finding.rule.code} {finding.message}" for finding in findings[:_MOST_SHOWN])),
    }
