"""From the paths on the command line to the models to check."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from onnx_doctor.checking.data_owners import DataOwners, is_stray_data
from onnx_doctor.checking.file_names import has_model_name
from onnx_doctor.checking.git import GitError, deleted_files
from onnx_doctor.checking.gitignore import Ignores, ignores_under
from onnx_doctor.settings.files import SettingsFinder
from onnx_doctor.settings.globs import absolute

_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


class Discovery:
    def __init__(
        self, finder: SettingsFinder, *, force_exclude: bool = False, from_hook: bool = False
    ) -> None:
        self._finder = finder
        self._force_exclude = force_exclude
        self._from_hook = from_hook
        self._owners = DataOwners()
        self.passed_over: dict[str, Path] = {}
        """For `.gitignore` and each setting or flag, the first path that it kept out."""
        self.perhaps_tracked: list[Path] = []
        """What `.gitignore` kept out in a repository that git could not be asked about."""

    def models(self, paths: Iterable[Path]) -> list[Path]:
        """Each model once, spelled as it was reached."""
        found: dict[tuple[str, str], Path] = {}
        for path in filter(self.survives_exclusion, paths):
            for model in self._search(path) if os.path.isdir(path) else self._named(path):  # noqa: PTH112
                found.setdefault((os.path.realpath(model.parent), model.name), model)
        for model in self._bereft() if self._from_hook else ():
            found.setdefault((os.path.realpath(model.parent), model.name), model)
        return list(found.values())

    def _bereft(self) -> Iterable[Path]:
        """The models that refer to a file which the commit deletes."""
        try:
            deleted = deleted_files()
        except GitError:  # outside a repository, there is no commit
            return []
        owners = (
            model for path in deleted if not has_model_name(path.name) for model in self._owners.of(path)
        )
        return filter(self.survives_exclusion, owners)

    def _named(self, path: Path) -> Iterable[Path]:
        """A data file stands for the models that refer to it. Any other file counts as a model."""
        if has_model_name(path.name):
            return [path]
        if owners := self._owners.of(path):
            return filter(self.survives_exclusion, owners)
        if self._from_hook and is_stray_data(path):
            self.passed_over.setdefault("--from-hook", path)
            return []
        return [path]

    def survives_exclusion(self, path: Path) -> bool:
        if self._force_exclude and self._is_under_exclusion(absolute(path)):
            self.passed_over.setdefault("--force-exclude", path)
            return False
        return True

    def _is_excluded(self, path: Path) -> bool:
        return any(glob.matches(path) for glob in self._finder.for_folder(path.parent).exclude.covering(path))

    def _is_under_exclusion(self, path: Path) -> bool:
        """As a search from the working directory, or from the model's own settings file, would find."""
        here = Path.cwd()
        on_the_way = [each for each in reversed(path.parents) if each.parent.is_relative_to(here)]
        if any(map(self._is_excluded, on_the_way)):
            return True
        return bool(self._finder.for_folder(path.parent).exclude.covering(path))

    def _search(self, root: Path) -> Iterator[Path]:
        waiting: list[tuple[Path, Ignores | None]] = [(root, ignores_under(absolute(root)))]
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
            if ".git" in entries and path != root:
                ignores = ignores_under(absolute(path))
            if ".gitignore" in entries:
                ignores = ignores.within(absolute(path))
            for name in sorted(entries, reverse=True):
                is_folder = entries[name].is_dir(follow_symlinks=False)
                is_wanted = not name.startswith(".") if is_folder else has_model_name(name)
                if is_wanted and self._admits(path / name, is_folder, ignores):
                    waiting.append((path / name, ignores if is_folder else None))

    def _admits(self, path: Path, is_folder: bool, ignores: Ignores) -> bool:
        whole = absolute(path)
        if ignores.ignores(whole, is_folder):
            self.passed_over.setdefault(".gitignore", path)
            if ignores.may_hide_tracked:
                self.perhaps_tracked.append(path)
        elif self._is_excluded(whole):
            self.passed_over.setdefault("exclude", path)
        else:
            return True
        return False
