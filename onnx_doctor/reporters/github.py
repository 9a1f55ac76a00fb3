"""Findings as workflow commands, which GitHub Actions shows as annotations."""

import os
from collections.abc import Sequence
from pathlib import Path

from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.rule import SEVERITIES
from onnx_doctor.reporters.repository import path_within
from onnx_doctor.text.escaping import well_formed
from onnx_doctor.text.wording import printable

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_IN_DATA = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_DATA = str.maketrans(_IN_DATA)
_PROPERTY = str.maketrans(_IN_DATA | {":": "%3A", ",": "%2C"})


def errors_first(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda each: SEVERITIES.index(each.severity))


def render(diagnostics: Sequence[Diagnostic]) -> str:
    files = {file: annotated_path(file) for file in {each.file for each in diagnostics}}
    return "".join(_command(each, files[each.file]) for each in errors_first(diagnostics))


def annotated_path(file: str) -> str:
    """GitHub takes a relative path as relative to the workspace, whatever the step's working directory."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    if workspace and not Path(file).is_absolute():
        return path_within(Path(workspace).resolve(), file) or file
    return file


def _command(diagnostic: Diagnostic, file: str) -> str:
    lines = [f"{diagnostic.location}: {diagnostic.message}", diagnostic.suggestion]
    if diagnostic.source:
        lines.append(f"source: {diagnostic.source}")
    return annotation(diagnostic.severity, file, diagnostic.rule.code, lines)


def annotation(severity: str, file: str, title: str, lines: Sequence[str | None]) -> str:
    """`file` is an `annotated_path`."""
    data = "\n".join(printable(line) for line in lines if line).translate(_DATA)
    properties = f"file={well_formed(file).translate(_PROPERTY)},title={title.translate(_PROPERTY)}"
    return f"::{_COMMANDS[severity]} {properties}::{data}\n"


def inert(line: str) -> str:
    """A line of plain log in which the runner finds no command, of the current form or the old one."""
    return (f"> {line}" if line.lstrip().startswith("::") else line).replace("##[", "## [")
