"""External data on its way out: files that are carried along, and tensors that go to a new one."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from onnx import TensorProto

from onnx_doctor.model.build import reindex
from onnx_doctor.model.dtypes import DTYPES, packed_bytes
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.external import ExternalData
from onnx_doctor.model.files import Snapshot, same_bytes
from onnx_doctor.model.index import Model
from onnx_doctor.model.payloads import MARKER, Payload, payloads_of, register
from onnx_doctor.model.tensors import DATA_FIELDS, Tensor, element_count
from onnx_doctor.storage.splicing import Piece, splice, stored_tensors, stream
from onnx_doctor.text.wording import printable, quote

Choice = Callable[[TensorProto], bool]

# Runtimes map a tensor that starts on a page boundary instead of copying it.
_PAGE_BYTES = 1 << 16
_SMALLEST_ALIGNED = 1 << 20
_ELEMENT_ALIGNMENT = 64


def detach(model: Model) -> Model:
    """Turn the model's external tensors into payloads, in place, and index it again.

    It then depends on no folder, so it can be joined with a model from elsewhere. The writer puts
    such payloads in one new data file. Raises `UnwritableModelError` if any data is not there.
    """
    found = [
        (tensor, _as_payload(tensor, external, model))
        for tensor in stored_tensors(model.proto)
        if (external := ExternalData.of(tensor))
    ]
    for tensor, payload in found:
        set_payload(tensor, payload, model)
    return reindex(model) if found else model


def set_payload(tensor: TensorProto, payload: Payload, model: Model) -> None:
    """Make it the tensor's only data. The index is out of date afterwards."""
    for field in ("data_location", "external_data", *DATA_FIELDS):
        tensor.ClearField(field)
    if payload.length:
        tensor.external_data.add(key=MARKER, value=register(model.payloads, payload))


def _as_payload(tensor: TensorProto, external: ExternalData, model: Model) -> Payload:
    file, count = model.data_file(external.location), element_count(tuple(tensor.dims))
    length = None if count is None else packed_bytes(tensor.data_type, count)
    if (
        not isinstance(file, Snapshot)
        or length is None
        or external.malformed
        or external.offset + length > file.size
        or external.length not in (None, 0, length)
    ):
        raise UnwritableModelError(
            f"The data of tensor {quote(tensor.name)} cannot be read from {quote(external.location)}."
        )
    chunks = partial(file.chunks, external.offset, length)
    return Payload("raw_data", length, length, chunks, external=True, place=(file.path, external.offset))


def named_locations(model: Model) -> list[str]:
    """Of the data files that the model names, each once."""
    externals = (ExternalData.of(tensor) for tensor in stored_tensors(model.proto))
    return list(dict.fromkeys(external.location for external in externals if external))


def _named_files(model: Model) -> dict[str, object]:
    return {location: model.data_file(location) for location in named_locations(model)}


def referenced_files(model: Model) -> dict[str, Snapshot]:
    """The data files that the model names and that can be read, by location."""
    return {location: file for location, file in _named_files(model).items() if isinstance(file, Snapshot)}


def require_no_stand_in(model: Model, folder: Path) -> None:
    """A copy in `folder` must not take another model's weights for those that this one lacks."""
    if model.folder and os.path.realpath(model.folder) != os.path.realpath(folder):
        for location, file in _named_files(model).items():
            if not isinstance(file, Snapshot) and _is_file_in(folder, location):
                raise _stranger(folder / location)


def _is_file_in(folder: Path, location: str) -> bool:
    relative = Path(os.path.normpath(location))
    stays_inside = not relative.is_absolute() and ".." not in relative.parts
    return stays_inside and os.path.isfile(folder / relative)  # noqa: PTH113 - this never raises


def _stranger(path: Path) -> UnwritableModelError:
    return UnwritableModelError(
        f"{printable(str(path))} exists and is not this model's data file of that name. "
        "It is never overwritten: move it, or write to another folder."
    )


def copies_needed(files: dict[str, Snapshot], folder: Path) -> dict[Path, Snapshot]:
    """Where in `folder` each of `files` has yet to be copied. A different file is never overwritten."""
    copies = {}
    for location, file in files.items():
        path = folder / os.path.normpath(location)
        if os.path.lexists(path):
            if not (path.is_file() and (path.samefile(file.path) or _holds(path, file.size, file.whole()))):
                raise _stranger(path)
        elif Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
            copies[path] = file
        else:
            raise UnwritableModelError(f"{printable(str(path))} leads out of its folder through a link.")
    return copies


def _holds(path: Path, size: int, chunks: Iterator[bytes]) -> bool:
    file = Snapshot.of(path, path.stat())
    return file.size == size and same_bytes(file.whole(), chunks)


class NewDataFile:
    """Takes in the payloads that came from data files, and those of the chosen tensors."""

    def __init__(self, model: Model, location: str, chosen: Choice | None) -> None:
        self.model = model
        self.location = location
        self.chosen = chosen
        self.pieces: list[Piece] = []
        self.size = 0

    def take(self, tensor: TensorProto) -> None:
        """Point `tensor` at this file, if it belongs here."""
        payloads = list(payloads_of(tensor, self.model.payloads).values())
        if len(payloads) != 1 or len(tensor.external_data) != 1 or ExternalData.of(tensor):
            return
        if not payloads[0].external and not (self.chosen and self.chosen(tensor)):
            return
        payload = self._as_raw_data(tensor, payloads[0])
        if payload is None:
            return
        padding = -self.size % (_PAGE_BYTES if payload.length >= _SMALLEST_ALIGNED else _ELEMENT_ALIGNMENT)
        self.pieces += [bytes(padding), payload]
        offset, self.size = self.size + padding, self.size + padding + payload.length
        del tensor.external_data[:]
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", self.location), ("offset", offset), ("length", payload.length)):
            tensor.external_data.add(key=key, value=str(value))

    def _as_raw_data(self, proto: TensorProto, payload: Payload) -> Payload | None:
        copy = TensorProto()
        copy.CopyFrom(proto)
        tensor = Tensor.unlisted(copy, self.model)
        if tensor.field != payload.field or len(tensor.filled) != 1 or tensor.nbytes is None:
            return None
        if payload.field in ("raw_data", "float_data", "double_data"):  # the same bytes either way
            return payload
        if DTYPES[tensor.dtype].bits < 8:
            return None
        from onnx_doctor.model.arrays import chunks

        return Payload(
            "raw_data", tensor.nbytes, tensor.nbytes, lambda: (c.tobytes() for c in chunks(tensor))
        )

    def is_at(self, path: Path) -> bool:
        return path.is_file() and not path.is_symlink() and _holds(path, self.size, stream(self.pieces))


def data_file_names(model_name: str) -> Iterator[str]:
    """Names for a model's new data file, the usual one first."""
    stem = model_name.encode("utf-8", "replace").decode()
    yield f"{stem}.data"
    yield from (f"{stem}.{number}.data" for number in itertools.count(1))


def unused_data_files(model: Model, path: Path, others: Iterable[str]) -> list[Path]:
    """The files with those names, or among `others`, that a `detach`ed model at `path` would not use."""
    usual = next(data_file_names(path.name)).removesuffix(".data")
    _, _, beside = next(os.walk(path.parent), ("", [], []))
    names = {*others, *(name for name in beside if re.fullmatch(rf"{re.escape(usual)}(\.\d+)?\.data", name))}
    if not names:
        return []
    data = NewDataFile(model, "", None)
    splice(model.proto.SerializeToString(), model.payloads, data.take)
    files = sorted({path.parent / name for name in names})
    return [file for file in files if not (data.pieces and data.is_at(file))]
