"""All findings as a Markdown table in a job's summary, since GitHub shows only ten annotations per level."""

from collections.abc import Sequence
from pathlib import Path

from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.reporters.github import errors_first
from onnx_doctor.text.escaping import markdown
from onnx_doctor.text.wording import counted, printable

LIMIT = 1 << 20
"""GitHub drops a step's whole summary if it is larger."""

_HEADER = "\n| Severity | Rule | File | Location | Message | Suggestion |\n" + "| --- " * 6 + "|\n"
_ROOM_FOR_NOTE = 200
_LONGEST_CELL = 2000


def append(path: Path, diagnostics: Sequence[Diagnostic], headline: str) -> None:
    with path.open("ab") as file:
        file.write(render(diagnostics, headline, LIMIT - path.stat().st_size))


def append_text(path: Path, text: str) -> None:
    """Whole, or not at all."""
    content = f"\n{text}".encode()
    with path.open("ab") as file:
        file.write(content if len(content) <= LIMIT - path.stat().st_size else b"")


def render(diagnostics: Sequence[Diagnostic], headline: str, room: int) -> bytes:
    """As many rows as fit in `room` bytes, errors first."""
    parts = [f"\n## ONNX Doctor\n\n{headline}\n{_HEADER if diagnostics else ''}".encode()]
    room -= len(parts[0]) + _ROOM_FOR_NOTE
    if room < 0:
        return b""
    for shown, diagnostic in enumerate(errors_first(diagnostics)):
        row = _row(diagnostic).encode()
        room -= len(row)
        if room < 0:
            left_out = counted(len(diagnostics) - shown, "more finding")
            parts.append(f"\n{left_out} did not fit in this summary. The step's log has them all.\n".encode())
            break
        parts.append(row)
    return b"".join(parts)


def _row(each: Diagnostic) -> str:
    texts = (each.severity, each.rule.code, each.file, each.location, each.message, each.suggestion or "")
    cells = list(map(cell, texts))
    if each.source:
        cells[3] += f"<br>source: {cell(str(each.source))}"
    return f"| {' | '.join(cells)} |\n"


def cell(text: str) -> str:
    return markdown(printable(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."))
