"""The one way in: a path, a `ModelProto` or an `ir.Model` becomes an indexed `Model`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.files import Snapshot, open_regular
from onnx_doctor.model.index import Model
from onnx_doctor.model.skeleton import read_skeleton
from onnx_doctor.model.text_formats import TEXT_FORMATS, parse_text
from onnx_doctor.model.wire import Wire, WireError

if TYPE_CHECKING:
    import onnx_ir as ir

ModelSource: TypeAlias = "str | os.PathLike[str] | ModelProto | ir.Model | Model"


def open_model(source: ModelSource) -> Model:
    """Index `source` without changing it or copying its weights."""
    if isinstance(source, Model):
        return source
    if isinstance(source, ModelProto):
        return Model(source)
    if isinstance(source, str | os.PathLike):
        return read_model(Path(source))
    from onnx_doctor.model.bridge import from_ir

    return from_ir(source)


def read_model(path: Path) -> Model:
    """Read a model's structure. Raises `UnreadableModelError` for a file that is no model."""
    try:
        with open_regular(path) as file:
            snapshot = Snapshot.of(path, os.fstat(file.fileno()))
            if text_format := TEXT_FORMATS.get(path.suffix.lower()):
                return Model(parse_text(file.read(), text_format), snapshot=snapshot)
            skeleton, payloads = read_skeleton(Wire(file), snapshot)
            proto = ModelProto.FromString(skeleton)
    except OSError as error:
        raise UnreadableModelError(
            "unreadable-file", f"The file cannot be read: {error.strerror}."
        ) from error
    except (WireError, DecodeError, EOFError) as error:
        raise UnreadableModelError("unreadable-file", "The file is not an ONNX model.") from error
    return Model(proto, payloads=payloads, snapshot=snapshot)
