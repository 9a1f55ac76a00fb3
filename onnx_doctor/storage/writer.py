"""The one way out: a `Model` becomes a file, atomically and without its weights in memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from google.protobuf.message import DecodeError, EncodeError
from onnx import ModelProto

from onnx_doctor.model.errors import (
    LARGEST_FILE,
    LARGEST_TEXT,
    UnreadableModelError,
    UnwritableModelError,
    too_deep,
)
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.index import Model
from onnx_doctor.model.payloads import Payload
from onnx_doctor.storage.atomic import require_replaceable, staging
from onnx_doctor.storage.data_files import (
    Choice,
    NewDataFile,
    copies_needed,
    data_file_names,
    named_locations,
    referenced_files,
    require_no_stand_in,
)
from onnx_doctor.storage.splicing import Piece, splice, stream, total_size
from onnx_doctor.storage.text_reader import TEXT_FORMATS
from onnx_doctor.text.wording import byte_size, printable

Progress = Callable[[int, int], object]
"""Told the bytes written so far and the bytes in all."""
Files = dict[Path, list[Piece]]


def write_model(
    model: Model,
    path: Path,
    *,
    external: Choice | None = None,
    spill: bool = False,
    verbatim: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Save `model` in the format that the extension names, and return the files written, the model last.

    Its data files are copied along to another folder. A new data file beside it takes the payloads
    of a `detach`ed model, those of the tensors that `external` chooses, and with `spill` all
    payloads if the model would pass 2 GiB. `verbatim` says that nothing has changed since the model
    was read, so that its file can be copied. Raises `UnwritableModelError`, and then nothing has changed.
    """
    try:
        require_replaceable(path)
        files = _plan(model, path, external, spill, verbatim)
        _write(files, model.snapshot, progress)
    except OSError as error:
        raise UnwritableModelError(f"{printable(str(path))} cannot be written: {error.strerror}.") from error
    except UnreadableModelError as error:
        raise UnwritableModelError(error.message) from error
    return list(files)


def _plan(model: Model, path: Path, external: Choice | None, spill: bool, verbatim: bool) -> Files:
    source, data_files = model.snapshot, referenced_files(model)
    if source:
        _require_unchanged(source)
    if named_locations(model) and not (source and os.path.realpath(source.path) == os.path.realpath(path)):
        _require_one_folder(path)
    require_no_stand_in(model, path.parent)
    copies = copies_needed(data_files, path.parent)
    taken = {os.path.realpath(each) for each in (*copies, *(file.path for file in data_files.values()))}
    if os.path.realpath(path) in taken:
        raise UnwritableModelError(f"{path.name} is the name of the model's own data file.")
    files: Files = {copy: [_whole(file)] for copy, file in copies.items()}
    if verbatim and source and _format(source.path) == _format(path):
        return files | {path: [_whole(source)]}
    skeleton = _serialize(model.proto)
    if spill and total_size(splice(skeleton, model.payloads)) > LARGEST_FILE:
        external = lambda tensor: True  # noqa: E731
    for name in data_file_names(path.name):
        data, data_path = NewDataFile(model, name, external), path.parent / name
        pieces = splice(skeleton, model.payloads, data.take)
        if not data.pieces or data.is_at(data_path):
            break
        if not os.path.lexists(data_path) and data_path not in files:
            files[data_path] = data.pieces
            break
    if data.pieces:
        _require_one_folder(path)
    return files | {path: _in_format(pieces, path, source)}


def _require_one_folder(path: Path) -> None:
    """Data files are looked for beside the name by which a model is opened, and a link gives it two."""
    target = Path(os.path.realpath(path))
    if target.parent != Path(os.path.realpath(path.parent)):
        raise UnwritableModelError(
            printable(
                f"{path} is a link into another folder, and the model's data files cannot lie beside both "
                f"the link and its target. Write to {target}, or remove the link."
            )
        )


def _format(path: Path) -> str | None:
    return TEXT_FORMATS.get(path.suffix.lower())


def _whole(file: Snapshot) -> Payload:
    return Payload("", file.size, file.size, file.whole)


def _serialize(proto: ModelProto) -> bytes:
    try:
        skeleton = proto.SerializeToString()
        ModelProto.FromString(skeleton)
    except DecodeError as error:
        raise too_deep() from error
    except (EncodeError, ValueError) as error:
        raise UnwritableModelError(f"The model cannot be serialized: {error}") from error
    return skeleton


def _in_format(pieces: list[Piece], path: Path, source: Snapshot | None) -> list[Piece]:
    size, text_format = total_size(pieces), _format(path)
    if size > LARGEST_FILE:
        raise UnwritableModelError(f"The model would have {byte_size(size)}, past protobuf's limit of 2 GiB.")
    if text_format is None:
        return pieces
    if size > LARGEST_TEXT:
        raise UnwritableModelError(f"The model has {byte_size(size)}, too much for text. Write it as .onnx.")
    from onnx_doctor.storage.text_writer import as_text

    original = b"".join(source.whole()) if source and _format(source.path) == text_format else b""
    return [as_text(ModelProto.FromString(b"".join(stream(pieces))), text_format, original)]


def _write(files: Files, source: Snapshot | None, progress: Progress | None) -> None:
    done, total = 0, sum(map(total_size, files.values()))

    def reported(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal done
        for chunk in chunks:
            yield chunk
            done += len(chunk)
            if progress:
                progress(done, total)

    # A copy of a private model is private, and a copy of a read-only one is writable.
    mode = source.path.stat().st_mode & 0o666 | 0o600 if source else 0o666
    with staging() as staged:
        for path, pieces in files.items():
            staged.add(path, reported(stream(pieces)), mode)
        if source:
            _require_unchanged(source)
        staged.commit()


def _require_unchanged(source: Snapshot) -> None:
    if not source.is_current():
        raise UnwritableModelError(
            f"{source.path.name} has changed since it was read. Run the command again."
        )
