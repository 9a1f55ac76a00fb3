"""A model in one of onnx's text forms, only if that loses nothing."""

import re
from typing import Any

from google.protobuf import json_format
from google.protobuf import text_format as textproto
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import ModelProto, TensorProto, numpy_helper, printer

from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.tensors import DATA_FIELDS
from onnx_doctor.storage.text_reader import FORMAT_NAMES, parse_text
from onnx_doctor.text.encodings import encoding_of

_STRING_OR_COMMENT = {
    "onnxtxt": r'"(?:[^"\\]|\\.)*+"|(#)',
    "textproto": r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(#)""",
}


def as_text(proto: ModelProto, text_format: str, original: bytes) -> bytes:
    """The file's content, with the encoding and line ends of the `original` file, if there is one."""
    encoding = encoding_of(original)
    old = original.decode(encoding)
    if line := _first_comment(old, text_format):
        raise _refusal(text_format, f"its comments (the first is on line {line})")
    try:
        text = _print(proto, text_format, old).rstrip("\n") + "\n"
        content = (text.replace("\n", "\r\n") if "\r\n" in old else text).encode(encoding)
        reread = parse_text(content, text_format)
    except Exception as error:  # each printer has errors of its own for a model that it cannot print
        raise _refusal(text_format, "what that format cannot express") from error
    if lost := _first_loss(proto, reread, "model"):
        raise _refusal(text_format, lost)
    return content


def _refusal(text_format: str, lost: str) -> UnwritableModelError:
    return UnwritableModelError(
        f"Saving the model in {FORMAT_NAMES[text_format]} would lose {lost}. "
        "Write a .onnx file with -o instead."
    )


def _first_comment(text: str, text_format: str) -> int | None:
    if text_format not in _STRING_OR_COMMENT:
        return None
    tokens = re.finditer(_STRING_OR_COMMENT[text_format], text, re.DOTALL)
    return next((text.count("\n", 0, token.start()) + 1 for token in tokens if token[1]), None)


def _print(proto: ModelProto, text_format: str, old: str) -> str:
    if text_format == "json":
        return json_format.MessageToJson(proto, preserving_proto_field_name='"irVersion"' not in old)
    return textproto.MessageToString(proto) if text_format == "textproto" else printer.to_text(proto)


def _first_loss(wanted: Message, got: Message, path: str) -> str | None:
    """The first field that differs. An unset field equals its default, and a tensor is its elements."""
    if wanted.SerializeToString() == got.SerializeToString():
        return None
    if len(UnknownFieldSet(wanted)):
        return f"the unknown fields of {path}"
    same_data = isinstance(wanted, TensorProto) and _same_elements(wanted, got)
    for field in dict.fromkeys(field for field, _ in (*wanted.ListFields(), *got.ListFields())):
        if same_data and field.name in DATA_FIELDS:
            continue
        here, ours, theirs = f"{path}.{field.name}", getattr(wanted, field.name), getattr(got, field.name)
        presence_counts = field.containing_oneof or field.name == "shape"
        if presence_counts and wanted.HasField(field.name) != got.HasField(field.name):
            return here
        if field.message_type is None:
            lost = None if repr(ours) == repr(theirs) else here  # NaN equals NaN this way, and -0 is not 0
        elif isinstance(ours, Message):
            lost = _first_loss(ours, theirs, here)
        elif len(ours) == len(theirs):
            losses = (
                _first_loss(a, b, f"{here}[{i}]") for i, (a, b) in enumerate(zip(ours, theirs, strict=True))
            )
            lost = next(filter(None, losses), None)
        else:
            lost = here
        if lost:
            return lost
    return None


def _same_elements(first: Any, second: Any) -> bool:
    if TensorProto.EXTERNAL in (first.data_location, second.data_location) or first.string_data:
        return False
    if any(sum(bool(getattr(tensor, field)) for field in DATA_FIELDS) > 1 for tensor in (first, second)):
        return False
    try:
        return numpy_helper.to_array(first).tobytes() == numpy_helper.to_array(second).tobytes()
    except (ValueError, TypeError, KeyError):
        return False
