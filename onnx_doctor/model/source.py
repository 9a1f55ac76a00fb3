"""The line of the author's own program that a node came from, as PyTorch's exporters record it.

All of it is read from the model. The files that a trace names are never opened.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, takewhile
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple

from onnx_doctor.text.escaping import well_formed
from onnx_doctor.text.shortening import elide
from onnx_doctor.text.wording import decode

if TYPE_CHECKING:
    from onnx_doctor.model.index import Node

_PYTHON_FRAME = r'(?m)^ *File "([^"\n]*)", line (\d{1,9})\b(?:, in (\S+))?.*'
_TRACED_FRAME = r"(?m)^(.*\.py|<[^>\n]*>)(?:\((\d{1,9})\): (\S+)|:(\d{1,9}):\d+)\r?$"
_INSTALLED = (
    r"(?i)/(?:site|dist)-packages/|/lib(?:64)?/python\d[\d.]*/|/python\d*/lib/"
    r"|^/torch/|^/<(?:frozen |eval_with_key)"
)
_LONGEST_CODE = 120
_MODULES = "pkg.torch.onnx.name_scopes"


class Source(NamedTuple):
    file: str
    line: int
    function: str | None = None
    code: str | None = None
    module: str | None = None
    """The path of the `nn.Module` that the node belongs to, such as `encoder.layers.0`."""

    def __str__(self) -> str:
        """`model.py:42 in forward: x = x.view(2, -1)  (module encoder.head)`."""
        text = f"{_short_path(self.file)}:{self.line}"
        text += f" in {self.function}" if self.function else ""
        text += f": {elide(self.code, _LONGEST_CODE)}" if self.code else ""
        return f"{text}  (module {self.module})" if self.module else text

    def as_json(self) -> dict[str, Any]:
        return {
            "file": well_formed(self.file),
            "line": self.line,
            "function": self.function and well_formed(self.function),
            "code": self.code and well_formed(self.code),
        }


def _short_path(file: str) -> str:
    """From the working directory. A folder elsewhere is most likely on another machine, and is left off."""
    if Path(file).is_relative_to(here := Path.cwd()):
        return Path(file).relative_to(here).as_posix()
    path = PureWindowsPath(file)  # which reads both kinds of slash
    return path.name if path.root else file


def has_frames(text: str) -> bool:
    """Far quicker than the patterns. Most text fails it, and no stack trace does."""
    return '", line ' in text or ".py(" in text or ".py:" in text or ">(" in text


def source_of(node: Node) -> Source | None:
    """The innermost frame outside installed packages. A node without one has that of its If or Loop."""
    for text in map(decode, (*(entry.value for entry in node.proto.metadata_props), node.proto.doc_string)):
        if has_frames(text) and (source := _own_frame(text)):
            return source._replace(module=module_of(node) or None)
    return source_of(node.graph.owner) if node.graph.owner else None


def module_of(node: Node) -> str:
    """The path of the `nn.Module` that the node belongs to; empty for the model itself, or if not known."""
    scopes = next((decode(entry.value) for entry in node.proto.metadata_props if entry.key == _MODULES), "")
    # The list runs from the model, which has no name, through its modules to the operator.
    return "".join(re.findall(r"'([^']*)'", scopes)[-2:-1])


@lru_cache(maxsize=256)  # the nodes from one line of code share a trace
def _own_frame(trace: str) -> Source | None:
    frames = [*_python_frames(trace)][::-1] or _traced_frames(trace)
    # Beyond the tracer lies the script that called the export, which is no part of the model.
    within = takewhile(lambda frame: not _slashed(frame.file).endswith("/torch/jit/_trace.py"), frames)
    return next((frame for frame in within if not re.search(_INSTALLED, _slashed(frame.file))), None)


def _slashed(path: str) -> str:
    return "/" + path.replace("\\", "/")


def _traced_frames(trace: str) -> Iterator[Source]:
    """As `torch.jit.trace` writes them: innermost first, and without the code."""
    for match in re.finditer(_TRACED_FRAME, trace):
        yield Source(match[1], int(match[2] or match[4]), match[3])


def _python_frames(trace: str) -> Iterator[Source]:
    """As Python writes them, outermost first. `torch.jit.script` shows several lines, and underlines one."""
    for head, following in pairwise([*re.finditer(_PYTHON_FRAME, trace), None]):
        assert head
        lines = trace[head.end() : following.start() if following else None].splitlines()[1:]
        marks = (at for at, line in enumerate(lines) if at and line.lstrip().startswith("~"))
        underline = next(marks, 0) if any(line.endswith("<--- HERE") for line in lines) else 0
        if underline:
            functions = re.findall(r"\bdef (\w+)\(", "\n".join(lines[:underline]))
            function, code = head[3] or (functions or [None])[-1], lines[underline - 1]
        else:
            function, code = head[3], lines[0] if lines and lines[0][:1].isspace() else ""
        yield Source(head[1], int(head[2]), function, code.strip() or None)
