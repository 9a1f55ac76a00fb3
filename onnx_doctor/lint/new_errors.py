"""Which errors a change brought in, although it renamed and renumbered things.

Errors are told apart by their rule and by what they are about, never by their wording.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from onnx import NodeProto, SparseTensorProto

from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.rule import Rule
from onnx_doctor.model.index import Declaration, Model, Node, Subject, Value
from onnx_doctor.text.wording import printable


class Anchored(NamedTuple):
    """An error as it read before any later edit, and what it can be recognized by afterwards."""

    rule: Rule
    location: str
    message: str
    anchor: object
    """The proto at fault. An edit in place keeps it the same object, wherever it moves."""
    operator: str

    def __str__(self) -> str:
        return printable(f"{self.location}: {self.rule.code} {self.message}")


def errors_among(findings: Iterable[Finding]) -> list[Anchored]:
    errors = {}
    for finding in findings:
        if finding.level == "error":
            subject = finding.subject
            node = subject.producer if isinstance(subject, Value) else subject
            operator = node.op_type if isinstance(node, Node) else ""
            key = finding.rule.code, subject, finding.message
            errors[key] = Anchored(
                finding.rule, finding.location, finding.message, anchor_of(subject), operator
            )
    return list(errors.values())


def anchor_of(subject: Subject) -> object:
    """The proto behind `subject`. Hold on to it, since its `id` is only good while it lives."""
    if isinstance(subject, Value):
        return (
            subject.producer or subject.initializer or subject.declarations[0]
        ).proto or subject.graph.proto
    return (subject.proto or subject.graph.proto) if isinstance(subject, Declaration) else subject.proto


def anchors_in(model: Model) -> Iterator[object]:
    """Every proto that can be an anchor, in an order that a copy of the model shares."""
    yield model.proto
    for graph in model.graphs:
        yield graph.proto
        for part in (*graph.inputs, *graph.outputs, *graph.value_info, *graph.initializers, *graph.nodes):
            yield part.proto


def name_of(anchor: object) -> Hashable:
    """What the proto is called now. Unlike its `id`, this survives a copy."""
    if isinstance(anchor, NodeProto):
        return "node", anchor.op_type, *anchor.output[:]
    named = anchor.values if isinstance(anchor, SparseTensorProto) else anchor
    return type(anchor).__name__, getattr(named, "name", "")


def new_errors(
    before: Sequence[Anchored], after: Sequence[Anchored], *, dropped_nodes: bool = False
) -> list[Anchored]:
    """The errors of `after` that are left once each is paired with at most one of `before`.

    Unless nodes were dropped, and their errors with them, two errors of one rule on one operator pair up.
    """
    for likeness in (
        lambda error: id(error.anchor),
        lambda error: name_of(error.anchor),
        lambda error: id(error.anchor) if dropped_nodes and error.operator else error.operator,
    ):
        old, new = ([(error.rule.code, likeness(error)) for error in errors] for errors in (before, after))
        before, after = _unpaired(before, old, new), _unpaired(after, new, old)
    return list(after)


def _unpaired(
    errors: Sequence[Anchored], keys: Sequence[Hashable], others: Sequence[Hashable]
) -> list[Anchored]:
    partners = Counter(others)
    left = []
    for error, key in zip(errors, keys, strict=True):
        if partners.get(key):
            partners[key] -= 1
        else:
            left.append(error)
    return left
