"""Finding and reading settings files."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from onnx_doctor.analysis.algebra.size_sets import SizeSet, parse_sizes
from onnx_doctor.lint.rule import SEVERITIES, Severity
from onnx_doctor.settings.globs import ByFile, Entry, Glob, absolute
from onnx_doctor.settings.selection import Selectors
from onnx_doctor.settings.values import Ignores, Override, Settings, Suppression
from onnx_doctor.targets.target import Target, TargetError
from onnx_doctor.text.encodings import encoding_of
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import byte_size, listing, quote

FILE_NAMES = (".onnx-doctor.toml", "onnx-doctor.toml", "pyproject.toml")
TABLE = "onnx-doctor"
LARGEST_FILE = 1 << 24

SelectorCheck = Callable[[str], str | None]
"""Says what is wrong with a selector."""

_Readers = Mapping[str, Callable[[str, Any], object]]


class SettingsError(ValueError):
    """A settings file cannot be used. The message names it."""


class SettingsFinder:
    """The settings for each folder: those of the nearest file, unless `fixed` stands for all of them."""

    def __init__(self, flags: Mapping[str, Any], check: SelectorCheck, fixed: Settings | None = None) -> None:
        self._flags = flags
        self._check = check
        self._fixed = fixed and fixed.updated(flags)
        self._by_folder: dict[Path, Settings] = {}

    def for_file(self, path: Path) -> Settings:
        """The folder's settings, then the overrides for this model, then the flags."""
        whole = absolute(path)
        return self.for_folder(whole.parent).for_file(whole).updated(self._flags)

    def for_folder(self, folder: Path) -> Settings:
        """`folder` is absolute."""
        if self._fixed:
            return self._fixed
        passed = []
        for candidate in (folder, *folder.parents):
            passed.append(candidate)
            if settings := self._by_folder.get(candidate) or self._own(candidate):
                break
        else:
            settings = Settings().updated(self._flags)
        self._by_folder |= dict.fromkeys(passed, settings)
        return settings

    def _own(self, folder: Path) -> Settings | None:
        for path in (folder / name for name in FILE_NAMES):
            # Unlike Path.is_file, this does not raise in a folder that cannot be entered.
            if os.path.isfile(path) and (settings := read_settings(path, self._check)):  # noqa: PTH113
                return settings.updated(self._flags)
        return None


def possible_files(path: Path) -> list[Path]:
    """Wherever a file could hold the settings of this model."""
    return [folder / name for folder in absolute(path).parents for name in FILE_NAMES]


def read_settings(path: Path, check: SelectorCheck) -> Settings | None:
    """None for a `pyproject.toml` that has no table of ours."""
    import tomllib

    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise SettingsError(f"{path}: The file cannot be read: {error.strerror}.") from error
    if len(content) > LARGEST_FILE:
        raise SettingsError(f"{path}: The file has over {byte_size(LARGEST_FILE)}, too much for settings.")
    try:
        table = tomllib.loads(content.decode(encoding_of(content)))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path}: Line {line} is not UTF-8. Save the file as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: Invalid TOML: {error}.") from error
    tools = table["tool"] if isinstance(table.get("tool"), dict) else {}
    if TABLE in tools:
        return _Reader(path, f"tool.{TABLE}.", check).settings(tools[TABLE])
    if "onnx_doctor" in tools:
        raise SettingsError(f"{path}: Unknown table 'tool.onnx_doctor'. Did you mean 'tool.{TABLE}'?")
    return None if path.name == "pyproject.toml" else _Reader(path, "", check).settings(table)


_TYPE_NAMES = {bool: "true or false", int: "a whole number", str: "a string", list: "a list", dict: "a table"}


class _Reader:
    """Turns a table into `Settings`. Each method takes a key, for errors, and that key's value."""

    def __init__(self, path: Path, prefix: str, check: SelectorCheck) -> None:
        self.path = path
        self.prefix = prefix
        self.check = check

    def per_model_keys(self) -> _Readers:
        """Those that an override may set too."""
        return {
            "weights": self.switch,
            "run": self.switch,
            "ort": self.switch,
            "ort-version": self.text,
            "ort-provider": self.text,
            "targets": self.targets,
            "dims": self.dims,
        }

    def top_level_keys(self) -> _Readers:
        return {
            "select": self.selectors,
            "extend-select": self.selectors,
            "ignore": self.selectors,
            "severity": self.severity,
            "severity-overrides": self.severities,
            "fail-on": self.severity,
            "exclude": self.globs,
            "per-file-ignores": self.per_file_ignores,
            "suppress": partial(self.tables, self.suppression),
            "overrides": partial(self.tables, self.override),
            "baseline": self.file,
            "unsafe-fixes": self.switch,
            **self.per_model_keys(),
        }

    def settings(self, table: object) -> Settings:
        fields = self.table("", table, self.top_level_keys())
        selectors = Selectors(**{name: fields.pop(name) for name in Selectors._fields if name in fields})
        return Settings(absolute(self.path), selectors).updated(fields)

    def table(self, key: str, table: object, readers: _Readers) -> dict[str, Any]:
        fields = {}
        for name, value in self.typed(key, table, dict).items():
            inner = f"{key}.{name}" if key else name
            if name not in readers:
                hint = did_you_mean(name, readers) or f" The keys are {listing(readers, most=len(readers))}."
                self.fail(inner, f"Unknown key.{hint}")
            fields[name.replace("-", "_")] = readers[name](inner, value)
        return fields

    def fail(self, key: str, problem: str) -> NoReturn:
        raise SettingsError(f"{self.path}: {(self.prefix + key).rstrip('.')}: {problem}")

    def typed(self, key: str, value: Any, kind: type) -> Any:
        if type(value) is not kind:
            shown = json.dumps(value, default=str, ensure_ascii=False)[:80]
            hint = " Put it in quotes." if kind is str and isinstance(value, int | float) else ""
            self.fail(key, f"Expected {_TYPE_NAMES[kind]}, not {shown}.{hint}")
        return value

    def switch(self, key: str, value: object) -> bool:
        return bool(self.typed(key, value, bool))

    def text(self, key: str, value: object) -> str:
        return str(self.typed(key, value, str))

    def file(self, key: str, value: object) -> Path:
        name = self.text(key, value)
        if not name or "\0" in name:
            self.fail(key, f"Expected the path of a file, not {quote(name)}.")
        return absolute(self.path.parent / name.replace("\\", "/"))

    def glob(self, key: str, value: object) -> Glob:
        return Glob(self.text(key, value), absolute(self.path).parent)

    def globs(self, key: str, value: object) -> ByFile[Glob]:
        return ByFile(self.glob(key, each) for each in self.typed(key, value, list))

    def selector(self, key: str, value: object) -> str:
        selector = self.text(key, value).strip()
        if problem := self.check(selector):
            self.fail(key, problem)
        return selector

    def selectors(self, key: str, value: object) -> tuple[str, ...]:
        return tuple(self.selector(key, each) for each in self.typed(key, value, list))

    def severity(self, key: str, value: object) -> Severity:
        text = self.text(key, value)
        if text not in SEVERITIES:
            hint = did_you_mean(text, SEVERITIES)
            self.fail(key, f"Expected {listing(SEVERITIES, 'or')}, not {quote(text)}.{hint}")
        return text

    def severities(self, key: str, value: object) -> tuple[tuple[str, Severity], ...]:
        entries = self.typed(key, value, dict).items()
        return tuple(
            (self.selector(key, name), self.severity(f"{key}.{name}", level)) for name, level in entries
        )

    def per_file_ignores(self, key: str, value: object) -> ByFile[Ignores]:
        entries = self.typed(key, value, dict).items()
        return ByFile(
            Ignores(self.glob(key, name), self.selectors(f'{key}."{name}"', rules)) for name, rules in entries
        )

    def targets(self, key: str, value: object) -> tuple[Target, ...]:
        from onnx_doctor.targets.names import parse_targets

        try:
            return parse_targets([self.text(key, each) for each in self.typed(key, value, list)])
        except TargetError as error:
            self.fail(key, str(error))

    def dims(self, key: str, value: object) -> tuple[tuple[str, SizeSet], ...]:
        return tuple(
            (name, self.sizes(f"{key}.{name}", given)) for name, given in self.typed(key, value, dict).items()
        )

    def sizes(self, key: str, value: Any) -> SizeSet:
        try:
            return parse_sizes([] if isinstance(value, dict) else value)
        except ValueError as error:
            self.fail(key, f"Expected {error}, not {value!r}.")

    def tables(self, read: Callable[[str, Any, int], Entry], key: str, value: object) -> ByFile[Entry]:
        if isinstance(value, dict):
            self.fail(key, f"Expected a list of tables. Write [[{self.prefix}{key}]], with two brackets.")
        entries = enumerate(self.typed(key, value, list), 1)
        return ByFile(read(f"{key}[{number}]", entry, number) for number, entry in entries)

    def override(self, key: str, value: object, number: int) -> Override:
        table, readers = self.typed(key, value, dict), self.per_model_keys()
        for name in table:
            if name not in readers and name in self.top_level_keys():
                self.fail(
                    f"{key}.{name}",
                    f"An override sets only {listing(readers, most=len(readers))}."
                    " Move this key above the first override. For rules by path, use per-file-ignores.",
                )
        fields = self.table(key, table, {"files": self.files, **readers})
        if not (files := fields.pop("files", None)):
            self.fail(key, "The key 'files' is missing or empty.")
        tables = frozenset(name.replace("-", "_") for name in readers if isinstance(table.get(name), dict))
        return Override(number, files, tuple(fields.items()), tables)

    def files(self, key: str, value: object) -> tuple[Glob, ...]:
        return self.globs(key, [value] if isinstance(value, str) else value)

    def suppression(self, key: str, value: object, number: int) -> Suppression:
        fields = self.table(
            key, value, {"rule": self.selector, "reason": self.text, "file": self.glob, "location": self.text}
        )
        for required in ("rule", "reason"):
            if not fields.get(required, "").strip():
                self.fail(key, f"The key {quote(required)} is missing or empty.")
        return Suppression(number, **fields)
