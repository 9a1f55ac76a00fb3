"""What `.gitignore` files keep out of a directory search."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class GitIgnores(NamedTuple):
    specs: tuple[tuple[Path, GitIgnoreSpec], ...] = ()
    """Each with the folder that it is relative to, the innermost first."""

    @classmethod
    def above(cls, root: Path) -> GitIgnores:
        """Those between `root` and the top of its repository. One that ignores `root` itself is overruled."""
        folders = [root, *root.parents]
        top = next((folder for folder in folders if os.path.lexists(folder / ".git")), None)
        if top is None:
            return cls()
        ignores = cls().within(top, ".git/info/exclude")
        for folder in reversed(folders[1 : folders.index(top) + 1]):
            ignores = ignores.within(folder)
        return cls(
            tuple(each for each in ignores.specs if each[0] == root or not cls((each,)).ignores(root, True))
        )

    def within(self, folder: Path, name: str = ".gitignore") -> GitIgnores:
        try:
            lines = (
                (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines()
                if (folder / name).is_file()
                else []
            )
        except OSError:  # git also goes on without a file that it cannot read
            return self
        return GitIgnores(((folder, _compile(lines)), *self.specs)) if lines else self

    def ignores(self, path: Path, is_folder: bool) -> bool:
        for folder, spec in self.specs:
            verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False


def _compile(lines: list[str]) -> GitIgnoreSpec:
    import re

    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):  # to git, such a pattern matches nothing
            return False
        return True

    return GitIgnoreSpec.from_lines(filter(is_valid, lines))
