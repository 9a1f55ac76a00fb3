"""The DOT language, with any text kept as text."""

from collections.abc import Iterable, Mapping

from onnx_doctor.text.wording import printable

_LONGEST_LINE = 120
_MOST_LINES = 16  # Graphviz rejects a string of over 16 KB
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def string(*lines: str) -> str:
    """A quoted string that Graphviz shows as these lines."""
    shown = [*lines[: _MOST_LINES - 1], "..."] if len(lines) > _MOST_LINES else lines
    return '"' + "\\n".join(_shortened(printable(line)).translate(_ESCAPES) for line in shown) + '"'


def _shortened(line: str) -> str:
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]}...{line[3 - half :]}"


def statement(subject: str, attributes: Mapping[str, str]) -> str:
    """The attributes' values are DOT already."""
    return f"{subject} [{', '.join(f'{name}={value}' for name, value in attributes.items())}];"


def block(header: str, lines: Iterable[str]) -> list[str]:
    return [f"{header} {{", *(f"  {line}" for line in lines), "}"]
