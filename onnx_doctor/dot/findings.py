"""The findings of `check`, by the box that they are drawn on."""

from collections.abc import Iterable

from onnx_doctor.dot.palette import OUTLINES
from onnx_doctor.dot.syntax import string
from onnx_doctor.lint.finding import Hit
from onnx_doctor.model.index import Declaration, Function, Graph, Node, Target, Value

Box = Node | Value | Declaration
"""A node, an input or initializer, or an output."""
Marks = dict[Box, list[Hit]]

_MOST_SHOWN = 4


def findings_by_box(found: Iterable[Hit], *, owners: bool) -> Marks:
    """With `owners`, the nodes that hold or call a scope stand in for what is found in it."""
    marks: Marks = {}
    inside: dict[Graph, list[Hit]] = {}
    for hit in found:
        target = hit.finding.target
        if box := _box(target):
            marks.setdefault(box, []).append(hit)
        if scope := box.graph if box and owners else target if isinstance(target, Graph) else None:
            inside.setdefault(scope, []).append(hit)
    for severity in OUTLINES:  # the gravest first, so that each scope is passed once per severity
        waiting = [(scope, hit) for scope, hits in inside.items() for hit in hits if hit.severity == severity]
        seen: set[Graph] = set()
        for scope, hit in waiting:
            if scope not in seen:
                seen.add(scope)
                for node in _owners(scope):
                    marks.setdefault(node, []).append(hit)
                    waiting += [(node.graph, hit)] * owners
    return marks


def _owners(scope: Graph) -> list[Node]:
    return scope.callers if isinstance(scope, Function) else [scope.owner] if scope.owner else []


def _box(target: Target) -> Box | None:
    if isinstance(target, Declaration) and target.role != "output":
        return target.value and _box(target.value)
    if isinstance(target, Value):
        return target.producer or target
    return target if isinstance(target, Node | Declaration) else None


def outline(hits: list[Hit]) -> dict[str, str]:
    """The DOT attributes of a box with these findings."""
    hits = sorted(hits, key=lambda hit: list(OUTLINES).index(hit.severity))
    codes = list(dict.fromkeys(hit.rule.code for hit in hits))[:_MOST_SHOWN]
    return {
        "color": string(OUTLINES[hits[0].severity]),
        "penwidth": "3",
        "xlabel": string(" ".join(codes)),
        "tooltip": string(*(f"{hit.rule.code} {hit.finding.message}" for hit in hits[:_MOST_SHOWN])),
    }
