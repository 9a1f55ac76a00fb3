"""The files that external tensors name. A fault of a file is reported once, on its first tensor."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from onnx_doctor.lint.checks import Subjects, check, needing
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.external import Obstacle, hub_blobs
from onnx_doctor.model.files import Snapshot, file_kind
from onnx_doctor.model.index import Model
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.storage.other_formats import lfs_pointer
from onnx_doctor.text.wording import counted, quote

_LARGEST_POINTER = 1024


class DataFile(NamedTuple):
    model: Model
    location: str
    found: Snapshot | Obstacle
    tensors: list[Tensor]
    pointer: str | None
    """What to call it, if it is a Git LFS pointer."""

    @property
    def path(self) -> Path:
        assert self.model.folder
        return self.model.folder / os.path.normpath(self.location)

    def finding(self, which: str, suggestion: str | None = None) -> Finding:
        message = f"The data of {described(self.tensors)} is in {quote(self.location)}, which {which}."
        return Finding(self.tensors[0].owner, message, suggestion)


def described(tensors: list[Tensor]) -> str:
    others = f" and {counted(len(tensors) - 1, 'more tensor')}" if tensors[1:] else ""
    return f"the {tensors[0].label}{others}"


@needing("external data")
def data_files(context: Context) -> list[DataFile]:
    return context.shared(_find_data_files)


def _find_data_files(context: Context) -> list[DataFile]:
    model = context.model
    by_location: dict[str, list[Tensor]] = {}
    for tensor in model.tensors:
        if tensor.external:
            by_location.setdefault(tensor.external.location, []).append(tensor)
    files = []
    for location, tensors in by_location.items():
        found = model.data_file(location)
        pointer = None
        if isinstance(found, Snapshot) and found.size <= _LARGEST_POINTER:
            pointer = lfs_pointer(b"".join(found.whole()))
        files.append(DataFile(model, location, found, tensors, pointer))
    return files


def _blocked_by(obstacle: Obstacle) -> Subjects[DataFile]:
    @needing("external data")
    def select(context: Context) -> Iterator[DataFile]:
        return (file for file in data_files(context) if file.found is obstacle)

    return select


@check("external-tensor-empty-location", on=_blocked_by(Obstacle.EMPTY_LOCATION))
def empty_location(file: DataFile) -> Iterator[Finding]:
    message = f"The data of {described(file.tensors)} is marked as external, but has no location."
    yield Finding(file.tensors[0].owner, message)


@check("external-tensor-absolute-path", on=_blocked_by(Obstacle.ABSOLUTE))
def absolute_path(file: DataFile) -> Iterator[Finding]:
    yield file.finding("is an absolute path", _cure_nearby(file))


@check("external-tensor-outside-model-dir", on=_blocked_by(Obstacle.OUTSIDE))
def outside_model_dir(file: DataFile) -> Iterator[Finding]:
    if ".." in file.location:
        yield file.finding("is outside the model's folder", _cure_nearby(file))
    else:
        yield file.finding("leads out of the model's folder through a symbolic link")


@check("external-tensor-inaccessible", on=_blocked_by(Obstacle.INACCESSIBLE))
def inaccessible(file: DataFile) -> Iterator[Finding]:
    try:
        file.path.stat()
    except (FileNotFoundError, NotADirectoryError):
        which = "is a link to nothing" if file.path.is_symlink() else "does not exist"
        yield file.finding(which, _cure_nearby(file))
    except OSError as error:
        yield file.finding(f"cannot be read: {error.strerror}")
    except ValueError:
        yield file.finding("is not a possible file name")
    else:
        yield file.finding("you have no permission to read", "Give yourself read permission on the file.")


@check("external-tensor-not-file", on=_blocked_by(Obstacle.NOT_A_FILE))
def not_a_file(file: DataFile) -> Iterator[Finding]:
    is_special = file.model.folder and os.path.exists(file.path) and not file.path.is_file()  # noqa: PTH110
    kind = file_kind(file.path.stat().st_mode) if is_special else "the name of a directory"
    yield file.finding(f"is {kind}, not a regular file")


@check("external-data-lfs-pointer", on=data_files)
def lfs_pointer_as_data(file: DataFile) -> Iterator[Finding]:
    if file.pointer:
        yield file.finding(f"is {file.pointer}, not the data itself")


@check("external-data-link", on=data_files)
def linked_data(file: DataFile) -> Iterator[Finding]:
    source = file.model.snapshot
    if not isinstance(file.found, Snapshot) or (source and hub_blobs(source.path)):
        return
    if file.path.is_symlink():
        yield file.finding("is a symbolic link")
    elif (links := file.found.path.stat().st_nlink) > 1:
        yield file.finding(f"has {links} hard links")


def _cure_nearby(file: DataFile) -> str | None:
    """A suggestion that names the file that was probably meant, if it lies beside the model."""
    model = file.model
    names = [PureWindowsPath(file.location).name, file.location.replace("\\", "/")]
    if model.snapshot:  # the two were renamed together
        names += [f"{model.snapshot.path.name}{ending}" for ending in (".data", "_data")]
    for name in names:
        if isinstance(model.data_file(name), Snapshot):
            return f"{quote(name)} lies beside the model. If that is the file, make it the tensors' location."
    return None
