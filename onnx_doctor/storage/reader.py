"""The one way in: a path, a `ModelProto` or an `ir.Model` becomes an indexed `Model`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias

from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnx_doctor.model.build import index_model
from onnx_doctor.model.errors import (
    LARGEST_FILE,
    LARGEST_TEXT,
    UnreadableModelError,
    text_too_large,
    too_large,
)
from onnx_doctor.model.files import Snapshot, open_regular
from onnx_doctor.model.index import Model
from onnx_doctor.model.payloads import Payloads
from onnx_doctor.model.wire import Wire, WireError
from onnx_doctor.storage.corruption import damage, is_model, no_graph, other_message
from onnx_doctor.storage.other_formats import other_format, plain_text, starts_like_a_model
from onnx_doctor.storage.skeleton import read_skeleton
from onnx_doctor.storage.text_reader import TEXT_FORMATS, parse_text

if TYPE_CHECKING:
    import onnx_ir as ir


class _Program(Protocol):
    """PyTorch's `ONNXProgram`."""

    @property
    def model(self) -> ir.Model: ...


ModelSource: TypeAlias = "str | os.PathLike[str] | ModelProto | ir.Model | _Program | Model"


def open_model(source: ModelSource) -> Model:
    """Index `source` without changing it or copying its weights."""
    if isinstance(source, Model):
        return source
    if isinstance(source, ModelProto):
        return index_model(source)
    if isinstance(source, str | os.PathLike):
        return read_model(Path(source))
    from onnx_doctor.storage.ir_bridge import from_ir

    if (held := ir_model_of(source)) is None:
        raise TypeError(
            f"Expected a path, a ModelProto, an ir.Model or an ONNXProgram, not {type(source).__name__}."
        )
    return from_ir(held)


def ir_model_of(source: object) -> ir.Model | None:
    """Itself, or what it holds. An `ONNXProgram`'s proto would be a copy, and cannot pass 2 GiB."""
    import onnx_ir

    return next(
        (each for each in (source, getattr(source, "model", None)) if isinstance(each, onnx_ir.Model)), None
    )


def read_model(path: Path) -> Model:
    """Read a model's structure. Raises `UnreadableModelError` for a file that is no model."""
    try:
        with open_regular(path) as file:
            snapshot = Snapshot.of(path, os.fstat(file.fileno()))
            try:
                proto, payloads = _read(Wire(file), snapshot)
            except EOFError:
                raise snapshot.changed() from None
            if snapshot != Snapshot.of(path, os.fstat(file.fileno())):
                raise snapshot.changed()
    except (FileNotFoundError, NotADirectoryError) as error:
        message = "The file is a link to nothing." if path.is_symlink() else "The file does not exist."
        raise UnreadableModelError("missing-file", message) from error
    except OSError as error:
        message = f"The file cannot be read: {error.strerror}."
        raise UnreadableModelError("unreadable-file", message) from error
    return index_model(proto, payloads=payloads, snapshot=snapshot)


def _read(wire: Wire, snapshot: Snapshot) -> tuple[ModelProto, Payloads]:
    text_format = TEXT_FORMATS.get(snapshot.path.suffix.lower())
    if text_format:
        return _read_text(wire, text_format), {}
    # Walking gigabytes of something else could take minutes, so an odd first byte is looked into first.
    if not starts_like_a_model(wire) and (error := other_format(wire) or plain_text(wire)):
        raise error
    if wire.size > LARGEST_FILE:
        raise other_format(wire) or too_large(wire.size)
    try:
        skeleton, payloads = read_skeleton(wire, snapshot)
        proto = ModelProto.FromString(skeleton)
    except (WireError, DecodeError) as error:
        raise other_format(wire) or other_message(wire) or damage(wire) from error
    if not is_model(proto):
        raise other_format(wire) or other_message(wire) or no_graph()
    return proto, payloads


def _read_text(wire: Wire, text_format: str) -> ModelProto:
    if wire.size > LARGEST_TEXT:
        raise other_format(wire) or text_too_large(wire.size)
    try:
        proto = parse_text(wire.read(0, wire.size), text_format)
    except UnreadableModelError as error:
        raise other_format(wire) or error from None
    if not is_model(proto):
        raise other_format(wire) or no_graph()
    return proto
