"""The models of a git revision."""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from onnx_doctor.changes.summary import data_locations
from onnx_doctor.checking.discovery import Discovery
from onnx_doctor.checking.file_names import has_model_name
from onnx_doctor.checking.git import SUBMODULE, Entry, GitError, commit_of, git, listing, tree
from onnx_doctor.model.external import Obstacle, locate
from onnx_doctor.model.index import Model
from onnx_doctor.reporters.repository import path_within
from onnx_doctor.settings.files import SettingsFinder
from onnx_doctor.storage.other_formats import lfs_pointer
from onnx_doctor.storage.reader import read_model
from onnx_doctor.text.wording import quote

_LINK = "120000"
_MOST_LINKS = 16
_LONGEST_POINTER = 1024


class Blob(NamedTuple):
    """A file that git holds."""

    repository: Path
    """The top folder, or that of a submodule."""
    name: str
    """Within that repository."""
    mode: str
    id: str


Files = Mapping[str, Blob]


class Revision:
    """Of the repository that the working directory is in, with its submodules. It may raise `GitError`.

    Files go by their names in git: from the top, with forward slashes.
    """

    def __init__(self, revision: str) -> None:
        self._top = Path(os.fsdecode(git(Path.cwd(), "rev-parse", "--show-toplevel").rstrip(b"\n"))).resolve()
        if not (commit := commit_of(self._top, revision)):
            raise GitError(
                f"There is no revision {quote(revision)} in this repository. "
                "A shallow clone has to fetch it first."
            )
        self._old: dict[str, Blob] = {}
        self._staged: dict[str, Blob] = {}
        self._left_out: set[str] = set()
        """What a sparse checkout has only in its index."""
        self._touched: set[str] = set()
        """Changed, or only written again. `git diff` would tell which, but holds each file in memory."""
        self._closed: dict[str, str] = {}
        """The changed submodules that cannot be looked into, and why."""
        self._add_repository("", commit)

    def _add_repository(self, prefix: str, commit: str) -> None:
        folder = self._top / prefix
        changed = listing(folder, "diff-index", "--name-only", "--ignore-submodules=none", "-z", commit, "--")
        self._touched.update(prefix + name for name in changed)
        for line in listing(folder, "ls-files", "-v", "--stage", "-z"):
            head, name = line.split("\t", 1)
            tag, mode, blob, _ = head.split()
            self._staged[prefix + name] = Blob(folder, name, mode, blob)
            if tag != "H" and os.path.lexists(folder / name):  # git was told not to look at it
                self._touched.add(prefix + name)
            elif tag in "Ss":
                self._left_out.add(prefix + name)
        for entry in tree(folder, commit):
            if entry.mode == SUBMODULE:
                self._add_submodule(prefix + entry.name, entry)
            else:
                self._old[prefix + entry.name] = Blob(folder, *entry)

    def _add_submodule(self, name: str, entry: Entry) -> None:
        if not (self._top / name / ".git").exists():
            if name in self._touched:
                self._closed[name] = "is not checked out" if name in self._staged else "is gone"
        elif commit_of(self._top / name, entry.id):
            self._add_repository(f"{name}/", entry.id)
        else:
            self._closed[name] = f"lacks its old commit {entry.id}, which has to be fetched"

    def name_of(self, path: Path) -> str:
        """With the folders on the way resolved, as git knows nothing behind a link."""
        name = path_within(
            self._top, str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)
        )
        if name is None:
            raise GitError(f"{path} is outside the repository at {self._top}.")
        return name

    def has(self, name: str) -> bool:
        return name in self._old

    def is_left_out(self, name: str) -> bool:
        return name in self._left_out

    def models(self, paths: Sequence[Path], finder: SettingsFinder) -> list[Path]:
        """Those that `check` finds at or under `paths`, and then those that only git has."""
        there = [path for path in paths if os.path.lexists(path) or not self._is_in_git(self.name_of(path))]
        found = Discovery(finder).models(there)
        found += Discovery(finder, force_exclude=True).models(self._absent_models(paths))
        return [path for path in found if not _is_under(self.name_of(path), self._closed)]

    def obstacles(self, paths: Sequence[Path], finder: SettingsFinder) -> Iterator[str]:
        """A sentence for each submodule at, under or around `paths` whose models may have changed unseen."""
        names, discovery = [self.name_of(path) for path in paths], Discovery(finder, force_exclude=True)
        for name, reason in self._closed.items():
            is_wanted = _is_under(name, names) or any(_is_under(each, [name]) for each in names)
            if is_wanted and discovery.survives_exclusion(self._top / name):
                yield (
                    f"The submodule {quote(name)} has changed, but {reason}. "
                    "If it holds no models, list it under `exclude` in the settings."
                )

    def _is_in_git(self, name: str) -> bool:
        known = (*self._old, *self._left_out, *self._closed)
        return _is_under(name, self._closed) or any(_is_under(each, [name]) for each in known)

    def _absent_models(self, paths: Iterable[Path]) -> Iterator[Path]:
        """Those that are gone, and those that were left out and may have changed."""
        names = [self.name_of(path) for path in paths]
        stirred = {folder.as_posix() for name in self._touched for folder in Path(name).parents}
        for name in sorted(filter(has_model_name, self._left_out | (self._touched & self._old.keys()))):
            # A model's data files are in its folder, or below.
            may_differ = Path(name).parent.as_posix() in stirred or self._staged[name].mode == _LINK
            if may_differ and _is_under(name, names) and not os.path.lexists(self._top / name):
                yield Path(os.path.relpath(self._top / name))

    def differs(self, name: str, model: Model) -> bool:
        """Whether `model`, or one of its data files, may be another than the revision's."""
        names = [name, *(_beside(name, location) for location in data_locations(model))]
        return any(self._is_changed(link) for each in names for link in _links(each, self._old))

    def _is_changed(self, name: str) -> bool:
        if not (old := self._old.get(name)):
            return True
        if name not in self._touched:
            return False
        if old.mode == _LINK or not (self._top / name).is_file():
            return True
        return old.id != git(old.repository, "hash-object", "--", old.name).decode().strip()

    def old_model(self, name: str) -> AbstractContextManager[Model]:
        return _copied(name, self._old)

    def staged_model(self, name: str) -> AbstractContextManager[Model]:
        return _copied(name, self._staged)


def _is_under(name: str, folders: Iterable[str]) -> bool:
    return any(map(Path(name).is_relative_to, folders))


@contextmanager
def _copied(name: str, files: Files) -> Iterator[Model]:
    """From a temporary copy, with the data files that are among `files`. Raises `UnreadableModelError`."""
    with TemporaryDirectory(prefix="onnx-doctor-") as temporary:
        path = Path(temporary, posixpath.basename(name))
        _copy(name, files, path)
        model = read_model(path)
        for location in sorted(data_locations(model)):
            if locate(location, path.parent, path) is Obstacle.INACCESSIBLE:  # so it stays in the folder
                _copy(_beside(name, location), files, path.parent / os.path.normpath(location))
        yield model


def _links(name: str, files: Files) -> list[str]:
    """`name`, and the files that it leads to."""
    names = [name]
    while (blob := files.get(names[-1])) and blob.mode == _LINK and len(names) <= _MOST_LINKS:
        names.append(_beside(names[-1], os.fsdecode(git(blob.repository, "cat-file", "blob", blob.id))))
    return names


def _copy(name: str, files: Files, destination: Path) -> None:
    """As a checkout would write it."""
    source = _links(name, files)[-1]
    if not (blob := files.get(source)) or blob.mode in (_LINK, SUBMODULE):
        return
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with destination.open("w+b") as file:
            _write(blob, file)
            file.seek(0)
            pointer = lfs_pointer(file.read(_LONGEST_POINTER))
    except OSError as error:
        raise GitError(f"{source} cannot be copied to a temporary folder: {error.strerror}.") from error
    if pointer:
        raise GitError(f"{source} is only {pointer}. Set up Git LFS with `git lfs install`.")


def _write(blob: Blob, file: BinaryIO) -> None:
    """Git holds all that it filters in memory, so it is spared that where it can be."""
    folder = blob.repository
    is_small = int(git(folder, "cat-file", "-s", blob.id)) <= _LONGEST_POINTER
    content = git(folder, "cat-file", "blob", blob.id) if is_small else b""
    if lfs_pointer(content) and shutil.which("git-lfs"):
        git(folder, "lfs", "smudge", "--", blob.name, feed=content, output=file)
    elif listing(folder, "check-attr", "-z", "filter", "--", blob.name)[-1] == "unspecified":
        git(folder, "cat-file", "blob", blob.id, output=file)
    else:
        git(folder, "cat-file", "--filters", f"--path={blob.name}", blob.id, output=file)


def _beside(name: str, location: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), location))
