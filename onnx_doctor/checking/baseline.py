"""The file of findings that a project lives with for now."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from onnx_doctor.checking.report import FileReport
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.files import open_regular
from onnx_doctor.settings.files import LARGEST_FILE, SettingsError
from onnx_doctor.settings.globs import absolute
from onnx_doctor.text.wording import quote

VERSION = 1
_LARGEST = 16 * LARGEST_FILE
_LONGEST_WAIT = 60
"""In seconds. A run holds the lock only to read and write the file, which takes less than one."""


class Entry(NamedTuple):
    code: str
    place: str
    message: str
    """For readers, and to tell apart the findings of one rule in one place. It need not match."""

    @classmethod
    def of(cls, diagnostic: Diagnostic) -> Entry:
        return cls(diagnostic.rule.code, diagnostic.anchor, diagnostic.message)


def can_be_baselined(diagnostic: Diagnostic) -> bool:
    """A file that could not be checked in full has to stay in sight."""
    return diagnostic.rule.family != "FILE"


class Baseline(NamedTuple):
    path: Path
    files: dict[str, list[Entry]]
    """By the model's path from the baseline's folder, with forward slashes."""

    @classmethod
    def read(cls, path: Path) -> Baseline:
        """Raises `SettingsError`."""
        try:
            with open_regular(path) as file:
                content = file.read(_LARGEST)
        except FileNotFoundError:
            raise SettingsError(f"{path}: There is no such baseline. --write-baseline makes one.") from None
        except OSError as error:
            raise SettingsError(f"{path}: The baseline cannot be read: {error.strerror}.") from error
        return cls(path, _parse(path, content))

    @classmethod
    def to_update(cls, path: Path) -> Baseline:
        """Whatever else is at `path` is refused, and so never overwritten."""
        try:
            return cls.read(path) if path.exists() and path.stat().st_size else cls(path, {})
        except SettingsError as error:
            raise SettingsError(f"{error} It is left as it is: remove it, or name another file.") from error

    def entries_for(self, model: Path) -> tuple[Entry, ...]:
        return tuple(self.files.get(self._name(model), ()))

    def _updated(self, reports: Sequence[FileReport]) -> Baseline:
        """Models that still exist keep their entries if they were not checked, or could not be."""
        files = {
            name: entries for name, entries in self.files.items() if os.path.lexists(self._folder / name)
        }
        for report in reports:
            entries = [Entry.of(each) for each in report.diagnostics if can_be_baselined(each)]
            if entries or not report.diagnostics:
                files[self._name(Path(report.file))] = entries
        return self._replace(files=files)

    @classmethod
    def record(cls, path: Path, reports: Sequence[FileReport]) -> Baseline:
        """Update the file as it is now, since another run may have written it. Raises `SettingsError`."""
        from filelock import SoftFileLock, Timeout  # the kind that removes its file on every system

        target = Path(os.path.realpath(path))
        lock = target.with_name(f".{target.name}.onnx-doctor-lock")
        try:
            from onnx_doctor.storage.atomic import require_replaceable

            require_replaceable(path)
            with SoftFileLock(lock, timeout=_LONGEST_WAIT):
                updated = cls.to_update(path)._updated(reports)
                updated._write()
        except Timeout as error:
            raise SettingsError(
                f"{path}: Another run is writing the baseline. If there is none, remove {lock}."
            ) from error
        except (OSError, UnwritableModelError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else error
            raise SettingsError(f"{path}: The baseline cannot be written: {cause}") from error
        return updated

    def _write(self) -> None:
        files = {
            name: [entry._asdict() for entry in sorted(entries)]
            for name, entries in sorted(self.files.items())
            if entries
        }
        text = json.dumps({"version": VERSION, "files": files}, indent=2, ensure_ascii=False)
        from onnx_doctor.storage.atomic import staging

        with staging() as staged:
            staged.add(self.path, [f"{text}\n".encode("utf-8", "backslashreplace")])
            staged.commit()

    @property
    def _folder(self) -> Path:
        return absolute(self.path).parent

    def _name(self, model: Path) -> str:
        path, folder = absolute(model), self._folder
        if not path.is_relative_to(folder):  # one of the two may be spelled through a link
            path, folder = path.parent.resolve() / path.name, folder.resolve()
        return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _parse(path: Path, content: bytes) -> dict[str, list[Entry]]:
    def fail(problem: str) -> NoReturn:
        raise SettingsError(f"{path}: {problem}")

    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        fail(f"This is no baseline, since it is not JSON: {error}.")
    if not isinstance(document, dict) or type(document.get("version")) is not int:
        fail("This is no baseline: it has no whole number for 'version'.")
    if document["version"] != VERSION:
        fail(f"The baseline has version {document['version']}, and this release reads version {VERSION}.")
    if not isinstance(document.get("files"), dict):
        fail("This is no baseline: it has no object for 'files'.")
    for name, entries in document["files"].items():
        if not isinstance(entries, list) or not all(map(_is_entry, entries)):
            fail(
                f"{quote(name)} needs a list of findings, each with a code, a place and a message as strings."
            )
    return {
        name: [Entry(*(entry[key] for key in Entry._fields)) for entry in entries]
        for name, entries in document["files"].items()
    }


def _is_entry(entry: object) -> bool:
    return isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in Entry._fields)
