"""Stack traces and home directories from the machine that exported a model."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from onnx_doctor.analysis.structure.free_text import Notes, notes
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.model.source import has_frames
from onnx_doctor.text.wording import byte_size, counted, decode, quote

_FRAME = re.compile(
    r"""^(?:
        Traceback\ \(most\ recent\ call\ last\):
      | [ ]*File\ "[^"\n]*",\ line\ \d+.*(?:\n[ ]{4}(?![ ]*File\ ").*)*  # Python, with the source lines below
      | (?:[^\n(]*\.py|<[^>\n]*>)\(\d+\):\ \S+                        # TorchScript
      | \S*\.py:\d+:\d+
    )\r?(?:\n|\Z)""",
    re.MULTILINE | re.VERBOSE,
)
_HOME = re.compile(
    r"""(?<![\w.~-])  # not the tail of a URL or of a longer path
    (?: (?:/mnt/[a-z]|[A-Za-z]:)?/(?:home|Users)/[\w.@-]+
      | [A-Za-z]:\\+Users\\+(?:[\w.@ -]+(?=\\)|[\w.@-]+)
      | /root(?=/)
    )""",
    re.VERBOSE,
)


class _Scan(NamedTuple):
    cleaned: str
    trace_bytes: int
    home_bytes: int
    home: str | None


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogateescape"))


def _scan(stored: str | bytes) -> _Scan | None:
    """The text without its traces and with `~` for its home directories; None if it has neither."""
    text = decode(stored)
    # Substring tests are far quicker than the patterns, and most text fails them.
    may_have_homes = "/home/" in text or "Users" in text or "/root/" in text
    rest = _FRAME.sub("", text) if has_frames(text) else text
    home = _HOME.search(text) if may_have_homes else None
    if home is None and len(rest) == len(text):
        return None
    home_bytes = sum(map(_size, _HOME.findall(rest)))
    return _Scan(_HOME.sub("~", rest), _size(text) - _size(rest), home_bytes, home[0] if home else None)


class _Leak(NamedTuple):
    note: Notes
    entry: int | None
    """Its place in the metadata; None for the doc string."""
    scan: _Scan


def _leaks(context: Context) -> Iterator[_Leak]:
    scan = cache(_scan)  # the nodes from one line of code share a trace
    for note in notes(context.model):
        if note.doc_string and (found := scan(note.doc_string)):
            yield _Leak(note, None, found)
        for entry, value in enumerate(note.values):
            if found := scan(value):
                yield _Leak(note, entry, found)


@check("stack-trace-or-local-path", on=whole_model, needs=["note"])
def stack_trace_or_local_path(model: Model, context: Context) -> Iterator[Finding]:
    if not (leaks := list(_leaks(context))):
        return
    traces, homes = sum(leak.scan.trace_bytes for leak in leaks), sum(leak.scan.home_bytes for leak in leaks)
    first = leaks[0]
    place = "the doc string" if first.entry is None else f"the metadata {quote(first.note.keys[first.entry])}"
    what = "Stack traces and local paths" if traces and homes else "Stack traces" if traces else "Local paths"
    message = (
        f"{what} take {byte_size(traces + homes)} in {counted(len(leaks), 'place')}, "
        f"starting with {place} here."
    )
    if home := next((leak.scan.home for leak in leaks if leak.scan.home), None):
        message += f" They reveal the home directory {quote(home)}."
    yield Finding(first.note.subject, message, fix=partial(_strip, leaks), has_source=False)


def _strip(leaks: list[_Leak], editor: Editor) -> None:
    for note, entry, (cleaned, *_) in leaks:
        if entry is None and cleaned.strip():
            editor.set_text(note.proto, "doc_string", cleaned)
        elif entry is None:
            note.proto.ClearField("doc_string")
        elif cleaned.strip() and not decode(note.keys[entry]).endswith("stack_trace"):
            editor.set_text(note.proto.metadata_props[entry], "value", cleaned)
        else:
            editor.remove(note.proto.metadata_props, note.proto.metadata_props[entry])
