"""From the paths on the command line to the models to check."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from onnx_doctor.checking.gitignore import GitIgnores
from onnx_doctor.settings.files import SettingsFinder
from onnx_doctor.settings.globs import absolute

EXTENSIONS = (".onnx", ".onnxtxt", ".onnxtext", ".onnxjson")
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


class Discovery:
    def __init__(self, finder: SettingsFinder, *, force_exclude: bool = False) -> None:
        self._finder = finder
        self._force_exclude = force_exclude
        self.passed_over: dict[str, Path] = {}
        """For `exclude`, `--force-exclude` and `.gitignore`, the first path that it kept out."""

    def models(self, paths: Iterable[Path]) -> list[Path]:
        """Each model once, spelled as it was reached. Whatever is no folder counts as a model."""
        found: dict[tuple[str, str], Path] = {}
        for path in paths:
            whole = absolute(path)
            if self._force_exclude and self._is_under_exclusion(whole):
                self.passed_over.setdefault("--force-exclude", path)
                continue
            for model in self._search(path) if os.path.isdir(path) else [path]:  # noqa: PTH112
                found.setdefault((os.path.realpath(model.parent), model.name), model)
        return list(found.values())

    def _is_excluded(self, path: Path) -> bool:
        return any(glob.matches(path) for glob in self._finder.for_folder(path.parent).exclude)

    def _is_under_exclusion(self, path: Path) -> bool:
        """As a search from the working directory, or from the model's own settings file, would find."""
        here = Path.cwd()
        on_the_way = [each for each in reversed(path.parents) if each.parent.is_relative_to(here)]
        if any(map(self._is_excluded, on_the_way)):
            return True
        return any(glob.covers(path) for glob in self._finder.for_folder(path.parent).exclude)

    def _search(self, root: Path) -> Iterator[Path]:
        waiting: list[tuple[Path, GitIgnores | None]] = [(root, GitIgnores.above(absolute(root)))]
        while waiting:
            path, ignores = waiting.pop()
            if ignores is None:
                yield path
                continue
            try:
                entries = {entry.name: entry for entry in os.scandir(path)}
            except OSError:
                yield path  # the reader says why it cannot be read
                continue
            if path != root and not _ENVIRONMENT_MARKS.isdisjoint(entries):
                continue
            if ".gitignore" in entries:
                ignores = ignores.within(absolute(path))
            for name in sorted(entries, reverse=True):
                is_folder = entries[name].is_dir(follow_symlinks=False)
                is_wanted = not name.startswith(".") if is_folder else name.lower().endswith(EXTENSIONS)
                if is_wanted and self._admits(path / name, is_folder, ignores):
                    waiting.append((path / name, ignores if is_folder else None))

    def _admits(self, path: Path, is_folder: bool, ignores: GitIgnores) -> bool:
        whole = absolute(path)
        if ignores.ignores(whole, is_folder):
            self.passed_over.setdefault(".gitignore", path)
        elif self._is_excluded(whole):
            self.passed_over.setdefault("exclude", path)
        else:
            return True
        return False
