"""Files that appear whole or not at all."""

import os
import signal
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import FrameType

from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.external import hub_blobs
from onnx_doctor.model.files import file_kind

_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))
"""`/dev/stdout` leads to a regular file if the shell redirects it, and is a stream all the same."""


class Staging:
    """Temporary files beside their destinations, until `commit` renames them in the order of `add`."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Path, Path]] = []
        self._new_folders: list[Path] = []
        self._absent: set[Path] = set()
        self._new_files: list[Path] = []

    def add(self, path: Path, chunks: Iterable[bytes], mode: int = 0o666) -> None:
        """A new file gets `mode` less the umask, a replaced one keeps its own. A link is written through."""
        target = Path(os.path.realpath(path))
        for folder in reversed(target.parents):
            if not folder.exists():
                self._new_folders.append(folder)
                folder.mkdir()
        old = target.stat() if target.exists() else None
        temporary = target.with_name(f".onnx-doctor-{os.urandom(6).hex()}.tmp")
        self._waiting.append((temporary, target))
        if not old:
            self._absent.add(target)
        # Private until it has the old file's mode, which may be private too.
        with open(temporary, "xb", opener=partial(os.open, mode=0o600 if old else mode)) as file:
            file.writelines(chunks)
            file.flush()
            if old:
                _inherit(temporary, old)
            os.fsync(file.fileno())

    def commit(self) -> None:
        for temporary, target in self._waiting:
            if target in self._absent:
                if os.path.lexists(target):
                    raise UnwritableModelError(f"Something else has created {target} in the meantime.")
                self._new_files.append(target)
            temporary.replace(target)
        for folder in {target.parent for _, target in self._waiting}:
            _sync_folder(folder)

    def clean_up(self) -> None:
        """Remove every trace, unless the last file is in place."""
        unfinished = [temporary for temporary, _ in self._waiting if os.path.lexists(temporary)]
        for path in unfinished + self._new_files if unfinished else ():
            with suppress(OSError):
                path.unlink()
        for folder in reversed(self._new_folders):
            with suppress(OSError):  # it is not empty, then
                folder.rmdir()


@contextmanager
def staging() -> Iterator[Staging]:
    """A `Staging` that is cleaned up after an error, Ctrl-C or a request to terminate."""
    files = Staging()

    def terminate(number: int, frame: FrameType | None) -> None:
        files.clean_up()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, terminate)
        yield files
    finally:
        files.clean_up()
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def write_file(path: Path, content: bytes) -> None:
    """Write a report or a picture. Raises `UnwritableModelError`, and then an old file is as it was."""
    try:
        if path.parent in _DEVICE_FOLDERS or (path.exists() and not path.is_file()):
            path.write_bytes(content)  # a pipe or a device cannot be replaced
            return
        require_replaceable(path)
        with staging() as files:
            files.add(path, [content])
            files.commit()
    except OSError as error:
        raise UnwritableModelError(f"{path} cannot be written: {error.strerror}.") from error


def require_replaceable(path: Path) -> None:
    """Raise `UnwritableModelError` if something is at `path` that must stay as it is."""
    target = Path(os.path.realpath(path))
    is_blob = target.parent.name == "blobs" and (target.parent.parent / "snapshots").is_dir()
    if hub_blobs(path) or (is_blob and target.exists()):
        raise UnwritableModelError(
            f"{path.name} is a blob in a Hugging Face cache, where files are shared and named by their hash. "
            "Write the result elsewhere with -o."
        )
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        raise UnwritableModelError(f"{path} is {file_kind(mode)}, not a regular file.")
    if not mode & 0o222 or not os.access(path, os.W_OK):  # root may write anything, so the mode counts too
        raise UnwritableModelError(f"{path.name} is read-only. Make it writable, or write elsewhere with -o.")


def _inherit(path: Path, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        for owner in (-1, old.st_uid):  # anyone may keep a group of theirs, only root an owner
            with suppress(OSError):
                os.chown(path, owner, old.st_gid)
    if stat.S_IMODE(path.stat().st_mode) != stat.S_IMODE(old.st_mode):
        path.chmod(stat.S_IMODE(old.st_mode))


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
