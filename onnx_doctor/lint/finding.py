"""What a rule finds in a model that is in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from onnx_doctor.lint.diagnostic import Details, Diagnostic
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.rule import Rule, Safety, Severity, TargetType, builtin_rules
from onnx_doctor.model.source import Source, source_of

if TYPE_CHECKING:
    from onnx_doctor.editing.editor import Editor
    from onnx_doctor.model.index import Model, Node, Subject

    Fix = Callable[[Editor], object]


class Finding(NamedTuple):
    """A check gives the fields up to `cost`, and its provider adds the rest."""

    subject: Subject
    message: str
    suggestion: str | None = None
    """Replaces the suggestion on the rule's page."""
    fix: Fix | None = None
    """As safe as the rule's page says, unless `is_unsafe`."""
    severity: Severity | None = None
    """Replaces the rule's severity, where this case is less certain or less grave."""
    is_echo: bool = False
    """Whether it is dropped where a rule of another family reports an error on the same subject."""
    gives_way_to: str = ""
    """The name of a rule that says more about the same fault, where it reports on the same subject."""
    is_explained_by: Callable[[Finding], bool] | None = None
    """Tells a finding that reports the cause of this one. If there is such, this one is dropped."""
    has_source: bool = True
    """False where the line of source behind the subject has no part in the fault."""
    is_unsafe: bool = False
    """Whether this fix may change a result, although those of its rule usually do not."""
    sequels: Callable[[], Iterable[tuple[Subject, Fix]]] | None = None
    """The like faults that this one hides, with their fixes, so that a chain is mended in one round."""
    details: Details = ()
    runtimes: tuple[str, ...] = ()
    """The labels of the targets that it speaks for."""
    cost: int | None = None
    """What the fault costs in each run. Findings that have one come last, the costliest first."""
    rule: Rule = Rule("", "", "")
    producer: str = ""
    original: DiagnosticsMessage | None = None
    """What a plugin yielded."""

    @property
    def level(self) -> Severity:
        """The severity that holds: its own, else its rule's."""
        return self.severity or self.rule.severity

    @property
    def location(self) -> str:
        return (self.original and self.original.location) or self.subject.location

    @property
    def fix_safety(self) -> Safety | None:
        """None if this finding has no fix, whatever others of its rule have."""
        if not (self.original or self).fix:
            return None
        return "unsafe" if self.is_unsafe else self.rule.fix or "safe"

    @property
    def source(self) -> Source | None:
        """Where the author's program made the node, or the value that the subject is or declares."""
        node = _node_at(getattr(self.subject, "value", self.subject)) if self.has_source else None
        return source_of(node) if node else None

    def as_diagnostic(self, file: str = "") -> Diagnostic:
        node = _node_at(self.subject)
        return Diagnostic(
            file,
            self.rule,
            self.level,
            self.message,
            self.location,
            cast("TargetType", (self.original or self.subject).target_type),
            self.suggestion or self.rule.suggestion or None,
            self.fix_safety,
            tuple(node.output_names) if node and not node.name else (),
            self.source,
            (node.op_type, node.name) if node else None,
            self.runtimes,
            details=self.details,
        )

    def as_message(self, originals: Mapping[Subject, object], file: str = "") -> DiagnosticsMessage:
        """`originals` has the caller's own object for a subject. Else the message gets its proto."""
        plain = self.as_diagnostic(file)
        message = self.original or DiagnosticsMessage(
            target_type=plain.target_type,
            target=originals.get(self.subject, getattr(self.subject, "proto", None)),
            message=self.message,
            severity=plain.severity,
            producer=self.producer,
            error_code=self.rule.code,
            rule=self.rule,
            suggestion=plain.suggestion,
        )
        message.location, message._reported = plain.location, plain
        return message


def _node_at(subject: object) -> Node | None:
    node: Any = getattr(subject, "producer", subject)
    return node if node and node.target_type == "node" else None


def file_finding(rule_name: str, model: Model, message: str) -> Finding:
    """A `FILE` finding about the check itself."""
    return Finding(model, message, rule=builtin_rules()[rule_name], producer="FileProvider")


def in_file_order(findings: Iterable[Finding]) -> list[Finding]:
    """But for those with a cost."""
    return sorted(
        findings,
        key=lambda each: (each.cost is not None, -(each.cost or 0), each.subject.position, each.rule.code),
    )


def _is_explained(finding: Finding, others: Iterable[Finding]) -> bool:
    return finding.is_explained_by is not None and any(map(finding.is_explained_by, others))


def reported(findings: list[Finding]) -> list[Finding]:
    """A `FILE` finding gives way only now, since a suppressed cause must not let the check look complete."""
    return [each for each in findings if not _is_explained(each, findings)]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Each fault once: without what repeats a built-in rule's finding, and without echoes."""
    seen: set[object] = set()
    kept = []
    for finding in findings:
        if (key := (finding.rule.code, finding.subject, finding.message)) not in seen:
            kept.append(finding)
            seen.add(None if finding.original else key)
    reported = {(finding.rule.name, finding.subject) for finding in kept}
    kept = [
        each for each in kept if not (each.gives_way_to and (each.gives_way_to, each.subject) in reported)
    ]
    kept = [each for each in kept if each.rule.family == "FILE" or not _is_explained(each, kept)]
    if not any(finding.is_echo for finding in kept):
        return kept
    families: dict[object, set[str]] = {}
    for finding in kept:
        if finding.level == "error" and not finding.is_echo and not finding.original:
            families.setdefault(finding.subject, set()).add(finding.rule.family)
    return [
        finding
        for finding in kept
        if not (finding.is_echo and families.get(finding.subject, set()) - {finding.rule.family})
    ]
