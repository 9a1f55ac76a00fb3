"""Byte ranges of files, read without holding the file open or in memory."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from onnx_doctor.model.errors import UnreadableModelError

CHUNK_BYTES = 3 << 20  # a multiple of every element size, 6-bit types included


def open_regular(path: Path) -> BinaryIO:
    """Open a regular file. A FIFO or a device raises `OSError` instead of blocking."""
    _require_regular(path, path.stat())  # merely opening a device or a FIFO can have effects
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    try:
        _require_regular(path, os.fstat(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return os.fdopen(descriptor, "rb")


def file_kind(mode: int) -> str:
    """What a message calls something that is not a regular file."""
    kinds = {stat.S_IFDIR: "a directory", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}
    return kinds.get(stat.S_IFMT(mode), "a device")


def same_bytes(first: Iterable[bytes], second: Iterable[bytes]) -> bool:
    """Whether two streams are equal, however each is cut into chunks."""
    others, ahead = filter(None, second), b""
    for chunk in first:
        while chunk:
            ahead = ahead or next(others, b"")
            shared = min(len(chunk), len(ahead))
            if not shared or chunk[:shared] != ahead[:shared]:
                return False
            chunk, ahead = chunk[shared:], ahead[shared:]
    return not ahead and next(others, None) is None


def _require_regular(path: Path, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, f"it is {file_kind(status.st_mode)}, not a regular file", str(path))


class Snapshot(NamedTuple):
    """A file as it was when first seen. Reading it after a change is an error."""

    path: Path
    size: int
    modified: int
    inode: int

    @classmethod
    def of(cls, path: Path, status: os.stat_result) -> Self:
        return cls(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ino)

    def is_current(self) -> bool:
        try:
            return self == self.of(self.path, self.path.stat())
        except OSError:
            return False

    def changed(self) -> UnreadableModelError:
        return UnreadableModelError("unreadable-file", f"{self.path.name} changed while it was being read.")

    def whole(self) -> Iterator[bytes]:
        return self.chunks(0, self.size)

    def chunks(self, offset: int, length: int) -> Iterator[bytes]:
        """The range in pieces of `CHUNK_BYTES`."""
        try:
            with open_regular(self.path) as file:
                if self != self.of(self.path, os.fstat(file.fileno())):
                    raise self.changed()
                file.seek(offset)
                while length > 0:
                    wanted = min(length, CHUNK_BYTES)
                    chunk = file.read(wanted)
                    if len(chunk) < wanted:
                        raise self.changed()
                    length -= wanted
                    yield chunk
        except OSError as error:
            message = f"{self.path.name} cannot be read: {error.strerror}."
            raise UnreadableModelError("unreadable-file", message) from error
