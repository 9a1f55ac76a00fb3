"""The DOT language, with any text kept as text."""

from collections.abc import Iterable, Mapping

from onnx_doctor.text.wording import printable

_LONGEST_LINE = 120
_MOST_LINES = 16  # Graphviz rejects a string of over 16 KB


def string(*lines: str) -> str:
    """A quoted string that Graphviz shows as these lines."""
    if len(lines) == 1:
        return f'"{_escaped(lines[0])}"'
    shown = [*lines[: _MOST_LINES - 1], "..."] if len(lines) > _MOST_LINES else lines
    return '"' + "\\n".join(map(_escaped, shown)) + '"'


def _escaped(line: str) -> str:
    line, half = printable(line), _LONGEST_LINE // 2
    if len(line) > _LONGEST_LINE:
        line = f"{line[:half]}...{line[3 - half :]}"
    return line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def statement(subject: str, attributes: Mapping[str, str]) -> str:
    """The attributes' values are DOT already."""
    return f"{subject} [{', '.join(map('='.join, attributes.items()))}];"


def block(header: str, lines: Iterable[str]) -> list[str]:
    return [f"{header} {{", *[f"  {line}" for line in lines], "}"]
