"""The models of a git revision."""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from onnx_doctor.changes.summary import data_locations
from onnx_doctor.checking.discovery import Discovery
from onnx_doctor.checking.file_names import has_model_name
from onnx_doctor.checking.git import GitError, git
from onnx_doctor.model.external import Obstacle, locate
from onnx_doctor.model.index import Model
from onnx_doctor.reporters.repository import path_within
from onnx_doctor.settings.files import SettingsFinder
from onnx_doctor.storage.other_formats import lfs_pointer
from onnx_doctor.storage.reader import read_model
from onnx_doctor.text.wording import quote

_LINK, _SUBMODULE = "120000", "160000"
_MOST_LINKS = 16
_LONGEST_POINTER = 1024


class Revision:
    """Of the repository that the working directory is in. Each method may raise `GitError`.

    Files go by their names in git: from the top, with forward slashes.
    """

    def __init__(self, revision: str) -> None:
        self._top = Path(os.fsdecode(git(Path.cwd(), "rev-parse", "--show-toplevel").rstrip(b"\n"))).resolve()
        try:
            found = git(self._top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except GitError as error:
            raise GitError(
                f"There is no revision {quote(revision)} in this repository. "
                "A shallow clone has to fetch it first."
            ) from error
        self._commit = found.decode().strip()
        entries = (entry.split("\t", 1) for entry in self._listing("ls-tree", "-r", "-z", self._commit))
        self._modes = {name: head.split()[0] for head, name in entries}
        self._touched = set(self._listing("diff-index", "--name-only", "-z", self._commit, "--"))
        """Changed, or only written again. `git diff` would tell which, but holds each file in memory."""

    def _listing(self, *arguments: str) -> list[str]:
        return [os.fsdecode(entry) for entry in git(self._top, *arguments).split(b"\0") if entry]

    def name_of(self, path: Path) -> str:
        """With the folders on the way resolved, as git knows nothing behind a link."""
        name = path_within(
            self._top, str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)
        )
        if name is None:
            raise GitError(f"{path} is outside the repository at {self._top}.")
        return name

    def has(self, name: str) -> bool:
        return name in self._modes

    def models(self, paths: Sequence[Path], finder: SettingsFinder) -> list[Path]:
        """Those that `check` finds at or under `paths`, but for submodules, and then those that are gone."""
        lost = list(self._lost_models(paths))
        there = [path for path in paths if os.path.lexists(path) or not [*self._lost_models([path])]]
        found = [path for path in Discovery(finder).models(there) if not self._is_in_submodule(path)]
        return found + Discovery(finder, force_exclude=True).models(lost)

    def _is_in_submodule(self, path: Path) -> bool:
        folders = Path(self.name_of(path)).parents
        return any(self._modes.get(folder.as_posix()) == _SUBMODULE for folder in folders)

    def _lost_models(self, paths: Iterable[Path]) -> Iterator[Path]:
        names = [self.name_of(path) for path in paths]
        for name in sorted(self._touched & self._modes.keys()):
            is_wanted = has_model_name(name) and any(map(Path(name).is_relative_to, names))
            if is_wanted and not os.path.lexists(self._top / name):
                yield Path(os.path.relpath(self._top / name))

    def differs(self, name: str, model: Model) -> bool:
        """Whether the working tree's `model`, or one of its data files, is another than the revision's."""
        names = [name, *(_beside(name, location) for location in data_locations(model))]
        return not self.has(name) or any(
            self._is_changed(link) for each in names for link in self._links(each)
        )

    def _is_changed(self, name: str) -> bool:
        if name not in self._touched:
            return False
        if self._modes.get(name) in (None, _LINK, _SUBMODULE) or not (self._top / name).is_file():
            return True
        stored = git(self._top, "rev-parse", f"{self._commit}:{name}")
        return stored != git(self._top, "hash-object", "--", name)

    @contextmanager
    def model(self, name: str) -> Iterator[Model]:
        """From a temporary copy, with the data files that the revision has. Raises `UnreadableModelError`."""
        with TemporaryDirectory(prefix="onnx-doctor-") as temporary:
            path = Path(temporary, posixpath.basename(name))
            self._copy(name, path)
            model = read_model(path)
            for location in sorted(data_locations(model)):
                if locate(location, path.parent, path) is Obstacle.INACCESSIBLE:  # so it stays in the folder
                    self._copy(_beside(name, location), path.parent / os.path.normpath(location))
            yield model

    def _links(self, name: str) -> list[str]:
        """`name`, and the files that it leads to."""
        names = [name]
        while self._modes.get(names[-1]) == _LINK and len(names) <= _MOST_LINKS:
            target = git(self._top, "cat-file", "blob", f"{self._commit}:{names[-1]}")
            names.append(_beside(names[-1], os.fsdecode(target)))
        return names

    def _copy(self, name: str, destination: Path) -> None:
        """As a checkout would write it."""
        source = self._links(name)[-1]
        if self._modes.get(source) in (None, _LINK, _SUBMODULE):
            return
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            with destination.open("w+b") as file:
                self._write(source, file)
                file.seek(0)
                pointer = lfs_pointer(file.read(_LONGEST_POINTER))
        except OSError as error:
            raise GitError(f"{source} cannot be copied to a temporary folder: {error.strerror}.") from error
        if pointer:
            raise GitError(f"{source} is only {pointer}. Set up Git LFS with `git lfs install`.")

    def _write(self, name: str, file: BinaryIO) -> None:
        """Git holds all that it filters in memory, so it is spared that where it can be."""
        blob = f"{self._commit}:{name}"
        is_small = int(git(self._top, "cat-file", "-s", blob)) <= _LONGEST_POINTER
        content = git(self._top, "cat-file", "blob", blob) if is_small else b""
        if lfs_pointer(content) and shutil.which("git-lfs"):
            git(self._top, "lfs", "smudge", "--", name, feed=content, output=file)
        else:
            is_plain = self._listing("check-attr", "-z", "filter", "--", name)[-1] == "unspecified"
            git(self._top, "cat-file", "blob" if is_plain else "--filters", blob, output=file)


def _beside(name: str, location: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), location))
