"""Path patterns in settings and flags."""

import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple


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
