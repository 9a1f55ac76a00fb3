"""A rule's metadata, and the page in `rules/` that states it."""

import json
import string
from typing import Any, Literal, NamedTuple, Self

Severity = Literal["error", "warning", "info"]
TargetType = Literal["model", "graph", "node", "value", "function"]
Safety = Literal["safe", "unsafe"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


def reaches(severity: Severity, level: Severity) -> bool:
    """Whether `severity` is `level` or graver."""
    return SEVERITIES.index(severity) <= SEVERITIES.index(level)


class Rule(NamedTuple):
    code: str
    name: str
    message: str
    """What the rule finds, in one line. A finding's own message adds the names and numbers."""
    severity: Severity = "warning"
    category: str = "custom"
    target_type: TargetType = "model"
    suggestion: str = ""
    explanation: str = ""
    """Markdown."""
    default_enabled: bool = True
    fix: Safety | None = None

    @property
    def family(self) -> str:
        return self.code.rstrip(string.digits)

    @property
    def fixable(self) -> bool:
        return self.fix is not None

    @classmethod
    def from_page(cls, page: str) -> Self:
        """Parse a rule page. Its front matter is YAML of one kind only: `key: value`, on one line."""
        _, front_matter, body = page.split("---\n", 2)
        fields: dict[str, Any] = {}
        for line in front_matter.splitlines():
            key, _, text = line.partition(": ")
            fields[key] = json.loads(text) if text.startswith('"') else text
        return cls(
            target_type=fields.pop("target"),
            default_enabled=fields.pop("default") == "true",
            explanation=body.strip(),
            **fields,
        )
