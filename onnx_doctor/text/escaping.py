"""Text from a model, made safe for a format that would refuse or obey it."""

import re

from onnx_doctor.text.wording import printable

# An underscore inside a word is no markup, and names are full of them.
_MARKUP = r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])"
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "&#64;"})


def valid_unicode(stored: str | bytes) -> str:
    """A stray byte is written as `\\xff`, as the reports write it."""
    if isinstance(stored, str):
        if stored.isascii():
            return stored
        stored = stored.encode("utf-8", "surrogateescape")
    return stored.decode("utf-8", "backslashreplace")


def markdown(line: str) -> str:
    """Printable text for a paragraph or a table's cell: no markup, HTML, link or mention."""
    return re.sub(_MARKUP, r"\\\g<0>", line).translate(_HTML).replace("://", "\\://")


def well_formed(text: str) -> str:
    """With stray bytes as `\\xff`. Strict JSON parsers refuse the lone surrogates that stand for them."""
    return (
        text
        if text.isascii()
        else "".join(printable(each) if "\ud800" <= each <= "\udfff" else each for each in text)
    )
