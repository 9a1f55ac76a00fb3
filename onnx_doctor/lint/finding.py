"""A finding together with its rule, whoever reported it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.rule import Rule, Safety, Severity, TargetType, builtin_rules

if TYPE_CHECKING:
    from onnx_doctor.editing.editor import Editor
    from onnx_doctor.model.index import Model, Target

_INDEX = re.compile(r"(?:(?<=:node)|(?<=put)|(?<=:value_info))/\d+(?=\()")


class Finding(NamedTuple):
    target: Target
    message: str
    suggestion: str | None = None
    """Replaces the suggestion on the rule's page."""
    fix: Callable[[Editor], object] | None = None
    """As safe as the rule's page says."""
    severity: Severity | None = None
    """Replaces the rule's severity, where this case is less certain or less grave."""
    is_echo: bool = False
    """Whether it is dropped where a rule of another family reports an error on the same target."""


class Hit(NamedTuple):
    rule: Rule
    finding: Finding
    producer: str
    original: DiagnosticsMessage | None = None
    """What a plugin yielded."""

    @property
    def severity(self) -> Severity:
        return self.finding.severity or self.rule.severity

    @property
    def location(self) -> str:
        return (self.original and self.original.location) or self.finding.target.location

    @property
    def outputs(self) -> tuple[str, ...]:
        """What an unnamed node is known by; nothing for any other target."""
        target = self.finding.target
        node: Any = getattr(target, "producer", target)
        is_unnamed = node and node.target_type == "node" and not node.name
        return tuple(node.output_names) if is_unnamed else ()

    @property
    def target_type(self) -> TargetType:
        return cast("TargetType", (self.original or self.finding.target).target_type)

    @property
    def suggestion(self) -> str | None:
        return self.finding.suggestion or self.rule.suggestion or None

    @property
    def fix_safety(self) -> Safety | None:
        """None if this finding has no fix, whatever others of its rule have."""
        return (self.rule.fix or "safe") if (self.original or self.finding).fix else None

    def as_message(self, model: Model) -> DiagnosticsMessage:
        if self.original:
            self.original.location = self.location
            return self.original
        target = self.finding.target
        return DiagnosticsMessage(
            target_type=self.target_type,
            target=model.originals.get(target, getattr(target, "proto", None)),
            message=self.finding.message,
            severity=self.severity,
            producer=self.producer,
            error_code=self.rule.code,
            rule=self.rule,
            suggestion=self.suggestion,
            location=self.location,
        )


def anchor(location: str, outputs: tuple[str, ...]) -> str:
    """A hit's place in a form that survives renumbering."""
    return " ".join([_INDEX.sub("", location), *outputs])


def file_hit(rule_name: str, model: Model, message: str) -> Hit:
    """A `FILE` finding about the check itself."""
    return Hit(builtin_rules()[rule_name], Finding(model, message), "FileProvider")


def in_file_order(hits: list[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (hit.finding.target.position, hit.rule.code))
