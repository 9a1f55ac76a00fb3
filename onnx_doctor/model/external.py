"""Where a tensor's external data is. Nothing outside the model's folder is ever opened."""

import os
import re
import stat
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple, Self

from onnx import TensorProto

from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.payloads import MARKER
from onnx_doctor.text.wording import decode, quote

_NUMBER = re.compile(r"-0+|0*([0-9]{1,19})")
_KNOWN_KEYS = frozenset({"location", "offset", "length", "checksum", MARKER})


class Obstacle(Enum):
    """Why a data file cannot be used."""

    EMPTY_LOCATION = auto()
    ABSOLUTE = auto()
    OUTSIDE = auto()
    INACCESSIBLE = auto()
    NOT_A_FILE = auto()
    NO_FOLDER = auto()
    """The model is in memory, so there is nowhere to look."""


class ExternalData(NamedTuple):
    """A tensor's `external_data` entries."""

    location: str
    offset: int
    length: int | None
    malformed: tuple[tuple[str, str], ...]
    """The offset and length entries that are no whole numbers."""

    @classmethod
    def of(cls, tensor: TensorProto) -> Self | None:
        """None for a tensor whose data is in the model."""
        if tensor.data_location != TensorProto.EXTERNAL:
            return None
        return cls.parse({decode(entry.key): decode(entry.value) for entry in tensor.external_data})

    @classmethod
    def parse(cls, entries: Mapping[str, str]) -> Self:
        given = {key: entries[key] for key in ("offset", "length") if key in entries}
        numbers = {
            key: int(number[1] or 0) for key, text in given.items() if (number := _NUMBER.fullmatch(text))
        }
        malformed = tuple((key, text) for key, text in given.items() if key not in numbers)
        return cls(entries.get("location", ""), numbers.get("offset", 0), numbers.get("length"), malformed)


def surplus_key(tensor: TensorProto) -> str | None:
    """The first key in `external_data` that the specification does not have, or else a repeated location."""
    keys = [entry.key for entry in tensor.external_data]
    if unknown := [key for key in keys if key not in _KNOWN_KEYS]:
        return f"the unknown key {quote(unknown[0])}"
    return "more than one 'location'" if keys.count("location") > 1 else None


def hub_blobs(model_path: Path) -> Path | None:
    """The `blobs` folder, if the model is a link in a snapshot of a Hugging Face cache."""
    if not model_path.is_symlink():
        return None
    target = Path(os.path.realpath(model_path))
    return next((store for store in _blob_stores(model_path) if target.is_relative_to(store)), None)


def _blob_stores(link: Path) -> list[Path]:
    folders = Path(os.path.realpath(link.parent)).parents
    repositories = [folder.parent for folder in folders if folder.name == "snapshots"]
    # Repositories may share their blobs, in a folder beside them.
    caches = [repository.parent for repository in repositories if "--" in repository.name]
    return [folder / "blobs" for folder in repositories + caches]


def locate(location: str, folder: Path | None, model_path: Path | None) -> Snapshot | Obstacle:
    """The file that `location` names, for a model in `folder`."""
    if not location:
        return Obstacle.EMPTY_LOCATION
    if PurePosixPath(location).is_absolute() or PureWindowsPath(location).is_absolute():
        return Obstacle.ABSOLUTE
    relative = os.path.normpath(location)
    parts = relative.replace("\\", "/").split("/")
    if ".." in parts:
        return Obstacle.OUTSIDE
    # Windows reads a name of only dots and spaces as a folder.
    if location.endswith(("/", "\\", "/.")) or any(part and not part.strip(". ") for part in parts):
        return Obstacle.NOT_A_FILE
    if folder is None:
        return Obstacle.NO_FOLDER
    try:
        path = Path(os.path.realpath(folder / relative))
        stores = _blob_stores(model_path) if model_path and hub_blobs(model_path) else []
        if not any(map(path.is_relative_to, [Path(os.path.realpath(folder)), *stores])):
            return Obstacle.OUTSIDE
        status = path.stat()
    except (OSError, ValueError):
        return Obstacle.INACCESSIBLE
    if not stat.S_ISREG(status.st_mode):
        return Obstacle.NOT_A_FILE
    return Snapshot.of(path, status) if os.access(path, os.R_OK) else Obstacle.INACCESSIBLE
