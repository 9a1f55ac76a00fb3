"""Findings counted by rule."""

from collections.abc import Sequence
from typing import Any

from click import style

from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.reporters.json import dump
from onnx_doctor.reporters.text import COLORS
from onnx_doctor.text.wording import printable


def _rows(diagnostics: Sequence[Diagnostic]) -> list[dict[str, Any]]:
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for each in diagnostics:
        empty = {
            "code": each.rule.code,
            "name": each.rule.name,
            "severity": each.severity,
            "count": 0,
            "fixable": False,
        }
        row = rows.setdefault((each.rule.code, each.severity), empty)
        row["count"] += 1
        row["fixable"] |= each.fix is not None
    return sorted(rows.values(), key=lambda row: (-row["count"], row["code"]))


def render_json(diagnostics: Sequence[Diagnostic]) -> str:
    return dump(_rows(diagnostics))


def render(diagnostics: Sequence[Diagnostic]) -> str:
    rows = _rows(diagnostics)
    if not rows:
        return ""
    count_width, code_width = len(str(rows[0]["count"])), max(len(row["code"]) for row in rows)
    lines = []
    for row in rows:
        code = style(printable(row["code"]).ljust(code_width), fg=COLORS[row["severity"]], bold=True)
        name = printable(row["name"]) + " [fixable]" * row["fixable"]
        lines.append(f"{row['count']:>{count_width}}  {code}  {row['severity']:7}  {name}\n")
    return "".join(lines) + "\n"
