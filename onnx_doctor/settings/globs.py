"""Path patterns in settings and flags."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar


def fits(text: str, pattern: str) -> bool:
    """A pattern also stands for itself, so that a name with brackets needs no escaping."""
    return text == pattern or fnmatchcase(text, pattern)


def absolute(path: Path) -> Path:
    """Without `..`, and with links as they are: a linked model belongs to the project that links it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


class Glob(NamedTuple):
    """Without a slash, a name at any depth; with one, a path from `folder`. `*` also matches slashes."""

    pattern: str
    folder: Path

    def matches(self, path: Path) -> bool:
        """Whether it names the absolute `path` itself."""
        pattern = self.pattern.replace("\\", "/").rstrip("/")
        if "/" not in pattern:
            return not self.folder.is_relative_to(path) and fits(path.name, pattern)
        given = Path(pattern)
        if given.is_absolute():
            text = path.as_posix()
        elif path.is_relative_to(self.folder) or ".." in given.parts or pattern.startswith("**/"):
            text = Path(os.path.relpath(path, self.folder)).as_posix()
        else:
            return False
        pattern = f"/{given.as_posix()}"
        return fits(f"/{text}", pattern) or fits(f"/{text}", pattern.replace("/**/", "/"))

    def covers(self, path: Path) -> bool:
        """Whether it names the absolute `path`, or a folder above it."""
        return any(map(self.matches, (path, *path.parents)))

    @property
    def files(self) -> tuple["Glob", ...]:
        return (self,)

    @property
    def words(self) -> list[str]:
        """Those that every path which it covers has. What touches a wildcard may be only a part of one."""
        plain, bracket, _ = self.pattern.partition("[")
        return [word for word in re.findall(r"(?:[^\W_]|[*?[])+", plain + bracket) if word.isalnum()]


class _ForFiles(Protocol):
    @property
    def files(self) -> Sequence[Glob]:
        """None at all stands for every file."""


Entry = TypeVar("Entry", bound=_ForFiles)


class ByFile(tuple[Entry, ...]):
    """Entries that each hold for some files. With one for each model, a model still tries only its own."""

    def covering(self, path: Path) -> "ByFile[Entry]":
        """Those that name the absolute `path` or a folder above it, in their order."""
        words = ("", *re.findall(r"[^\W_]+", str(path))) if self else ()
        near = (self[at] for at in sorted({at for word in words for at in self._by_word.get(word, ())}))
        return ByFile(
            each for each in near if not each.files or any(glob.covers(path) for glob in each.files)
        )

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        """Each entry's place, under the rarest word of each of its globs, or under "" if that has none."""
        words = [[glob.words for glob in entry.files] or [[]] for entry in self]
        counts = Counter(word for globs in words for own in globs for word in own)
        places: dict[str, list[int]] = {}
        for at, globs in enumerate(words):
            for own in globs:
                places.setdefault(min(own, key=counts.__getitem__, default=""), []).append(at)
        return places
