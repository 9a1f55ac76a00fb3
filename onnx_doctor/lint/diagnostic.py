"""A finding as plain data: it outlives edits to the model, and can leave a worker process."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Self

from onnx_doctor.lint.rule import Rule, Safety, Severity, TargetType, builtin_rules
from onnx_doctor.model.source import Source
from onnx_doctor.text.escaping import well_formed
from onnx_doctor.text.shortening import shorten, shorten_location
from onnx_doctor.text.wording import printable, quote

_INDEX = re.compile(r"(?:(?<=:node)|(?<=put)|(?<=:value_info))/\d+(?=\()")
_FIX_MARKS = {None: "", "safe": ", fixable", "unsafe": ", fixable with --unsafe-fixes"}

Details = tuple[tuple[str, tuple[str, ...]], ...]
"""Lists of names that a program may want, each under a key of its own in the JSON."""


class Diagnostic(NamedTuple):
    file: str
    rule: Rule
    severity: Severity
    message: str
    location: str = "model"
    target_type: TargetType = "model"
    suggestion: str | None = None
    fix: Safety | None = None
    """`safe` also for an unsafe fix that the settings allow."""
    outputs: tuple[str, ...] = ()
    """What an unnamed node is known by; nothing for any other target."""
    source: Source | None = None
    node: tuple[str, str] | None = None
    """The operator and the name of the node at `location`."""
    runtimes: tuple[str, ...] = ()
    is_aside: bool = False
    """Whether it is a harmless leftover that nobody asked about, which the text report only counts."""
    details: Details = ()

    @classmethod
    def about_file(cls, file: str, rule_name: str, message: str) -> Self:
        rule = builtin_rules()[rule_name]
        return cls(file, rule, rule.severity, message, suggestion=rule.suggestion)

    @property
    def anchor(self) -> str:
        """Its place, in a form that survives renumbering."""
        return " ".join([_INDEX.sub("", self.location), *self.outputs])

    @property
    def brief(self) -> str:
        """The message without the node's name, which the location has."""
        op_type, name = self.node or ("", "")
        message = self.message.replace(f"{op_type} {quote(name)}", op_type, 1) if name else self.message
        return shorten(message, name.rpartition("/")[0])

    @property
    def tag(self) -> str:
        return f"[{self.severity}{_FIX_MARKS[self.fix]}]"

    def __str__(self) -> str:
        """The first line of the text report, without colour."""
        place = f"{self.file}:{shorten_location(self.location)}".removeprefix(":" * (not self.file))
        return printable(f"{place}: {self.rule.code} {self.brief} {self.tag}")

    def as_json(self) -> dict[str, Any]:
        return {
            "file": well_formed(self.file),
            "code": self.rule.code,
            "severity": self.severity,
            "message": well_formed(self.message),
            "target_type": self.target_type,
            "location": well_formed(self.location),
            "rule_name": self.rule.name,
            "suggestion": self.suggestion and well_formed(self.suggestion),
            "fixable": self.fix is not None,
            "targets": list(self.runtimes),
            "source": self.source and self.source.as_json(),
            **{key: list(map(well_formed, names)) for key, names in self.details},
        }
