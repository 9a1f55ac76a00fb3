"""Rules for `explain` and `list-rules`."""

from collections.abc import Iterator, Sequence

from click import style

from onnx_doctor.lint.rule import Rule
from onnx_doctor.reporters.json import dump
from onnx_doctor.reporters.text import COLORS

_FIXES = {"safe": "with --fix", "unsafe": "with --fix --unsafe-fixes"}
_NARROWEST_SUMMARY = 40


def page(rule: Rule) -> str:
    fields = {
        "Message": rule.message,
        "Severity": style(rule.severity, fg=COLORS[rule.severity]),
        "Category": rule.category,
        "Target": rule.target_type,
        "Suggestion": rule.suggestion or "none",
    }
    facts = [f"Fixable {_FIXES[rule.fix]}."] if rule.fix in _FIXES else []
    if not rule.default_enabled:
        flag = "--ort" if rule.family == "ORT" else f"--extend-select {rule.code}"
        facts.append(f"Off by default: turn it on with {flag}.")
    details = "\n".join(_details(rule.explanation or rule.message))
    blocks = [
        style(f"{rule.code}: {rule.name}", bold=True),
        "\n".join(f"{style(f'{label}:', bold=True)} {text}" for label, text in fields.items()),
        style("Details", bold=True, underline=True),
        " ".join(facts),
        details,
    ]
    return "\n\n".join(filter(None, blocks))


def _details(markdown: str) -> Iterator[str]:
    """Markdown reads well as it is, but for its fences and heading marks."""
    in_code = False
    for line in markdown.splitlines():
        if line.startswith("```"):
            in_code = not in_code
        elif in_code:
            yield line and style(f"    {line}", fg="cyan")
        else:
            yield style(line.lstrip("# "), bold=True) if line.startswith("#") else line


def table(rules: Sequence[Rule], width: int) -> str:
    """Names are never cut. Summaries are added where `width` has room for them."""
    header = ("Code", "Name", "Severity", "Fix", "Default")
    rows = [
        (each.code, each.name, each.severity, each.fix or "", "on" if each.default_enabled else "off")
        for each in rules
    ]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    room = width - sum(widths) - 2 * len(widths)
    lines = []
    for row, summary in zip([header, *rows], ["Summary", *(rule.message for rule in rules)], strict=True):
        cells = [cell.ljust(size) for cell, size in zip(row, widths, strict=True)]
        if room >= _NARROWEST_SUMMARY:
            cells.append(summary if len(summary) <= room else f"{summary[: room - 3]}...")
        if row is not header:
            cells[2] = style(cells[2], fg=COLORS[row[2]])
        lines.append("  ".join(cells).rstrip())
    return "\n".join([style(lines[0], bold=True), *lines[1:]])


def as_json(rules: Sequence[Rule]) -> str:
    keys = ("code", "name", "severity", "fixable", "default_enabled")
    return dump([{key: getattr(rule, key) for key in keys} | {"summary": rule.message} for rule in rules])
