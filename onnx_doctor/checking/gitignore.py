"""What git ignores, and a directory search therefore leaves out."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from onnx_doctor.checking.git import GitError, git

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_LIST_IGNORED = "ls-files -z --others --ignored --exclude-standard --directory"


def ignores_under(root: Path) -> Ignores:
    """For a search of the absolute `root`. Only git knows which files are tracked, and so never ignored."""
    folders = [root, *root.parents]
    top = next((folder for folder in folders if os.path.lexists(folder / ".git")), None)
    if top is None:
        return Patterns()
    names = _ask_git(root)
    if names is not None and "./" not in names:
        return Listing(frozenset(root / name for name in names))
    patterns = Patterns().within(top, ".git/info/exclude")
    for folder in reversed(folders[1 : folders.index(top) + 1]):
        patterns = patterns.within(folder)
    # Whoever names an ignored folder wants it searched.
    way = folders[: folders.index(top)]
    kept = tuple(
        (folder, spec)
        for folder, spec in patterns.specs
        if not any(Patterns(((folder, spec),)).ignores(each, True) for each in way if folder in each.parents)
    )
    return Patterns(kept, may_hide_tracked=names is None and _ask_git(top) is None)


def _ask_git(folder: Path) -> list[str] | None:
    try:
        answer = git(folder, *_LIST_IGNORED.split())
    except GitError:
        return None
    return [os.fsdecode(name) for name in answer.split(b"\0") if name]


class Listing(NamedTuple):
    """Git's own answer."""

    paths: frozenset[Path]
    may_hide_tracked: bool = False

    def within(self, folder: Path) -> Listing:
        return self

    def ignores(self, path: Path, is_folder: bool) -> bool:
        return path in self.paths


class Patterns(NamedTuple):
    """The `.gitignore` files, for where git has no answer."""

    specs: tuple[tuple[Path, GitIgnoreSpec], ...] = ()
    """Each with the folder that it is relative to, the innermost first."""
    may_hide_tracked: bool = False
    """Whether this is a repository that git could not be asked about."""

    def within(self, folder: Path, name: str = ".gitignore") -> Patterns:
        try:
            text = (
                (folder / name).read_text("utf-8-sig", "surrogateescape") if (folder / name).is_file() else ""
            )
        except OSError:  # git also goes on without a file that it cannot read
            return self
        return self._replace(specs=((folder, _compile(text)), *self.specs)) if text else self

    def ignores(self, path: Path, is_folder: bool) -> bool:
        for folder, spec in self.specs:
            marked = f"{path.relative_to(folder).as_posix()}/{_FOLDER if is_folder else _FILE}"
            if (verdict := spec.check_file(marked).include) is not None:
                return verdict
        return False


Ignores = Listing | Patterns

# To pathspec a pattern also matches all below a folder, and `a/**` matches `a`. Git judges each path by
# itself, on the way down. So patterns and paths get a last part that no real name has.
_FOLDER, _FILE, _EITHER = "\0d", "\0f", "\0?"


def _compile(text: str) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):  # to git, such a pattern matches nothing
            return False
        return True

    lines = (re.sub(r"(?<!\\) +$", "", line) for line in text.split("\n") if not line.startswith("#"))
    return GitIgnoreSpec.from_lines(filter(is_valid, (_marked(line) for line in lines if line.strip("!/"))))


def _marked(line: str) -> str:
    pattern = line.removeprefix("!").removesuffix("/")
    anchored = pattern if "/" in pattern else f"**/{pattern}"
    inside = "/*" if anchored.endswith("/**") else ""
    return f"{'!' * line.startswith('!')}{anchored}{inside}/{_FOLDER if line.endswith('/') else _EITHER}"
