"""Reading inputs from `.npz` files and ONNX test-data folders, and saving them. Nothing is unpickled."""

from __future__ import annotations

import io
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from onnx import OptionalProto, SequenceProto, TensorProto, numpy_helper

from onnx_doctor.model.arrays import Array
from onnx_doctor.model.files import open_regular
from onnx_doctor.model.index import Model
from onnx_doctor.running.inputs.fitting import declared_type, fitted, sizes_of
from onnx_doctor.running.inputs.samples import Feed, InputError, Sample, fed_inputs
from onnx_doctor.storage.atomic import write_file
from onnx_doctor.text.wording import byte_size, printable, quote

Source = str | os.PathLike[str] | Mapping[str, Any]

_MOST_BYTES = 1 << 32
"""Of one file once unpacked. A few megabytes of zip can claim more than the machine has."""
_SEQUENCE = "#sequence.v1"
"""An `.npz` has no lists, so `x#sequence.v1` holds the length of `x`, and `x#0` its first tensor."""


def read_samples(sources: Iterable[Source], model: Model) -> list[Sample]:
    """Raises `InputError`, which names the source, the input and the cause."""
    samples = []
    for number, source in enumerate(sources, 1):
        for label, arrays in _contents(source, number, model):
            try:
                feed = fitted(arrays, model)
                samples.append(Sample(feed, label, sizes_of(feed, model), is_generated=False))
            except InputError as error:
                raise InputError(f"{label}: {error}") from None
    return samples


def _contents(source: Source, number: int, model: Model) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if isinstance(source, Mapping):
        yield f"inputs {number}", source
    elif not isinstance(source, str | os.PathLike):
        raise InputError(f"Inputs are a path or a mapping of names to arrays, not {type(source).__name__}.")
    elif (path := Path(source)).is_dir():
        for folder in _numbered(path, r"test_data_set_(\d+)").values() or [path]:
            yield printable(str(folder)), _read_folder(folder, model)
    else:
        yield printable(str(path)), read_arrays(path)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{printable(str(path))}: {error}") from None
    except Exception as error:  # zipfile, zlib, NumPy and protobuf share no base class
        cause = printable(getattr(error, "strerror", None) or str(error) or type(error).__name__)
        raise InputError(f"{printable(str(path))} cannot be read as {kind}: {cause.rstrip('.')}.") from error


def read_arrays(path: str | os.PathLike[str]) -> Feed:
    """What an `.npz` file holds, in its order. Raises `InputError`."""
    path = Path(path)
    with _reading(path, "an .npz file"), open_regular(path) as file, zipfile.ZipFile(file) as archive:
        if (size := sum(entry.file_size for entry in archive.infolist())) > _MOST_BYTES:
            raise InputError(f"It unpacks to {byte_size(size)}, and the limit is {byte_size(_MOST_BYTES)}.")
        arrays: Feed = {
            entry.filename.removesuffix(".npy"): _read_entry(archive, entry) for entry in archive.infolist()
        }
        feed: Feed = {}
        while arrays:
            array = arrays.pop(name := next(iter(arrays)))
            if name.endswith(_SEQUENCE):
                name = name.removesuffix(_SEQUENCE)
                array = [arrays.pop(f"{name}#{at}") for at in range(array.item())]
            feed[name] = array
        return feed


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    name = quote(entry.filename.removesuffix(".npy"))
    if not entry.filename.endswith(".npy"):
        raise InputError(f"It holds {name}, which is no array. Write the inputs with numpy.savez.")
    with archive.open(entry) as file:
        is_old = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(f"{name} is a pickle, which is never loaded. Save text with .astype(str).")
        if np.prod(shape, dtype=object) * max(dtype.itemsize, 1) > entry.file_size:
            raise InputError(f"{name} claims the shape {list(shape)}, and the file holds less than that.")
        file.seek(0)
        array = np.lib.format.read_array(file, allow_pickle=False)
    return array.astype(object) if array.dtype.kind == "U" else array


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    with _reading(folder, "a folder"):
        found = {
            int(match[1]): path for path in folder.iterdir() if (match := re.fullmatch(pattern, path.name))
        }
    return dict(sorted(found.items()))


def _read_folder(folder: Path, model: Model) -> Feed:
    """A tensor that bears no input's name is for the input at its file's number."""
    files = _numbered(folder, r"input_(\d+)\.pb")
    if not files:
        raise InputError(f"{printable(str(folder))} holds neither input_0.pb nor test_data_set_0.")
    required, names = list(fed_inputs(model).values()), {port.name for port in model.graph.inputs}
    feed: Feed = {}
    for at, path in files.items():
        kind = declared_type(required[at]).kind if at < len(required) else "tensor"
        with _reading(path, f"an ONNX {kind}"), open_regular(path) as file:
            proto: Any = {"sequence": SequenceProto, "optional": OptionalProto}.get(kind, TensorProto)()
            proto.ParseFromString(file.read())
            name = proto.name if proto.name in names else f"arr_{at}"
            if name in feed:
                raise InputError(f"An earlier file holds {quote(name)} too.")
            feed[name] = _unpacked(proto)
    return feed


def _unpacked(proto: Any) -> Any:
    if isinstance(proto, OptionalProto):
        held = [field for field in ("tensor_value", "sequence_value") if proto.HasField(field)]
        return _unpacked(getattr(proto, held[0])) if held else None
    if isinstance(proto, SequenceProto):
        return [_unpacked(tensor) for tensor in proto.tensor_values]
    if proto.data_location == TensorProto.EXTERNAL:
        raise InputError("Its data is in another file, which is not read.")
    if not proto.data_type:
        raise InputError("It holds no tensor.")
    return numpy_helper.to_array(proto)


def save_feed(feed: Feed, path: str | os.PathLike[str]) -> None:
    """Write an `.npz` that `read_samples` reads back. Raises `UnwritableModelError`."""
    content = io.BytesIO()
    # `numpy.savez` takes names as keywords, so it fails on an input called `file`.
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in _entries(feed):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, _storable(array), allow_pickle=False)
    write_file(Path(path), content.getvalue())


def _entries(feed: Feed) -> Iterator[tuple[str, Array]]:
    for name, value in feed.items():
        if isinstance(value, list):
            yield name + _SEQUENCE, np.array(len(value))
            yield from ((f"{name}#{at}", item) for at, item in enumerate(value))
        elif value is not None:
            yield name, np.asarray(value)


def _storable(array: Array) -> Array:
    """The format has no objects without a pickle, and no bfloat16 or smaller types, which float32 holds."""
    if array.dtype.hasobject:
        return array.astype(str)
    return array.astype(np.float32) if array.dtype.isbuiltin == 2 else array
