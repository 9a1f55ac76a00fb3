"""Reading onnx's text forms of a model."""

import json
import re
from collections.abc import Callable

from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnx_doctor.model.errors import UnreadableModelError, too_deep
from onnx_doctor.text.encodings import encoding_of
from onnx_doctor.text.wording import printable

TEXT_FORMATS = {
    ".onnxtxt": "onnxtxt",
    ".onnxtext": "onnxtxt",
    ".textproto": "textproto",
    ".pbtxt": "textproto",
    ".txtpb": "textproto",
    ".prototxt": "textproto",
    ".onnxjson": "json",
}
FORMAT_NAMES = {"onnxtxt": "ONNX's text syntax", "textproto": "protobuf's text format", "json": "JSON"}
_LONGEST_REASON = 200
_PROTOBUF_FIELD = re.compile(r"(?:\s|#.*+)*+\w+\s*[:{]")
"""A model in ONNX's own syntax starts with `<`, or with a graph's name and `(`."""


class _SyntaxError(Exception):
    def __init__(self, reason: str, line: int | None = None, column: int | None = None) -> None:
        self.reason, self.line, self.column = reason, line, column


def parse_text(content: bytes, text_format: str) -> ModelProto:
    """Raises `UnreadableModelError`, with the line of a syntax error."""
    try:
        proto = _PARSERS[text_format](_decode(content))
        # The Python parsers nest deeper than any reader of binary models would.
        return ModelProto.FromString(proto.SerializeToString())
    except (RecursionError, DecodeError):
        raise too_deep() from None
    except _SyntaxError as error:
        if re.search(r"(?i)recursion depth|too deep", error.reason):
            raise too_deep() from None
        place = f" at line {error.line}" if error.line else ""
        place += f", column {error.column}" if error.column else ""
        reason = printable(" ".join(error.reason.split()))[:_LONGEST_REASON].rstrip(".")
        message = f"The file is no model in {FORMAT_NAMES[text_format]}{place and ','}{place}: {reason}."
        raise UnreadableModelError("text-syntax-error", message) from None


def _decode(content: bytes) -> str:
    if content.startswith(b"\x08"):
        raise _SyntaxError("it looks like a binary model, which needs the extension .onnx")
    encoding = encoding_of(content)
    try:
        text = content.decode(encoding).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _SyntaxError(f"the text is not valid {error.encoding.upper()}", line) from None
    if "\0" in text:  # onnx's parser would take it for the end of the text
        raise _SyntaxError("there is a NUL character", text.count("\n", 0, text.index("\0")) + 1)
    if not text.strip():
        raise UnreadableModelError("empty-file", "The file holds only white space.")
    return text


def _parse_onnx_syntax(text: str) -> ModelProto:
    from onnx.parser import ParseError, parse_model

    if _PROTOBUF_FIELD.match(text):
        raise _SyntaxError("it is in protobuf's text format, which needs the extension .textproto")
    try:
        return parse_model(text)
    except ParseError as error:
        report = error.args[0]
        report = report.decode("utf-8", "replace") if isinstance(report, bytes) else str(report)
        if found := re.match(r"(?s).*?\(line: (\d+) column: (\d+)\)\]\n[^\n]*\n(.*)", report):
            raise _SyntaxError(found[3], int(found[1]), int(found[2])) from None
        raise _SyntaxError(report) from None
    except (ValueError, IndexError, OverflowError, RuntimeError) as error:  # C++ exceptions, translated
        raise _SyntaxError(str(error)) from None


def _parse_textproto(text: str) -> ModelProto:
    from google.protobuf import text_format

    try:
        return text_format.Parse(text, ModelProto())
    except text_format.ParseError as error:
        reason = re.sub(r"(?s)^\d+(:\d+)? : ('.*': )?", "", str(error))
        raise _SyntaxError(reason, error.GetLine(), error.GetColumn()) from None
    except (ValueError, TypeError) as error:
        raise _SyntaxError(str(error)) from None


def _parse_json(text: str) -> ModelProto:
    from google.protobuf import json_format

    try:
        return json_format.Parse(text, ModelProto(), max_recursion_depth=101)
    except json_format.ParseError as error:
        if isinstance(cause := error.__cause__, json.JSONDecodeError):
            raise _SyntaxError(cause.msg, cause.lineno, cause.colno) from None
        raise _SyntaxError(str(error).partition("\n")[0]) from None


_PARSERS: dict[str, Callable[[str], ModelProto]] = {
    "onnxtxt": _parse_onnx_syntax,
    "textproto": _parse_textproto,
    "json": _parse_json,
}
