"""Finding and reading settings files."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from onnx_doctor.lint.rule import SEVERITIES, Severity
from onnx_doctor.settings.globs import Glob, absolute
from onnx_doctor.settings.selection import Selectors
from onnx_doctor.settings.values import Settings, Suppression
from onnx_doctor.text.encodings import encoding_of
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import byte_size, listing, quote

FILE_NAMES = (".onnx-doctor.toml", "onnx-doctor.toml", "pyproject.toml")
TABLE = "onnx-doctor"
LARGEST_FILE = 1 << 24

SelectorCheck = Callable[[str], str | None]
"""Says what is wrong with a selector."""


class SettingsError(ValueError):
    """A settings file cannot be used. The message names it."""


class SettingsFinder:
    """The settings for each folder: those of the nearest file, unless `fixed` stands for all of them."""

    def __init__(self, flags: Mapping[str, Any], check: SelectorCheck, fixed: Settings | None = None) -> None:
        self._flags = flags
        self._check = check
        self._fixed = fixed and fixed.with_flags(flags)
        self._by_folder: dict[Path, Settings] = {}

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
            settings = Settings().with_flags(self._flags)
        self._by_folder |= dict.fromkeys(passed, settings)
        return settings

    def _own(self, folder: Path) -> Settings | None:
        for path in (folder / name for name in FILE_NAMES):
            # Unlike Path.is_file, this does not raise in a folder that cannot be entered.
            if os.path.isfile(path) and (settings := read_settings(path, self._check)):  # noqa: PTH113
                return settings.with_flags(self._flags)
        return None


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

    def settings(self, table: object) -> Settings:
        readers: dict[str, Callable[[str, Any], object]] = {
            "select": self.selectors,
            "extend-select": self.selectors,
            "ignore": self.selectors,
            "severity": self.severity,
            "severity-overrides": self.overrides,
            "fail-on": self.severity,
            "exclude": lambda key, value: tuple(
                self.glob(key, each) for each in self.typed(key, value, list)
            ),
            "per-file-ignores": self.per_file_ignores,
            "suppress": self.suppressions,
            "unsafe-fixes": self.switch,
            "weights": self.switch,
            "ort": self.switch,
            "ort-version": self.text,
            "ort-provider": self.text,
            "dims": self.dims,
        }
        fields = self.table("", table, readers)
        selectors = Selectors(**{name: fields.pop(name) for name in Selectors._fields if name in fields})
        return Settings(absolute(self.path), selectors, **fields)

    def table(
        self, key: str, table: object, readers: Mapping[str, Callable[[str, Any], object]]
    ) -> dict[str, Any]:
        fields = {}
        for name, value in self.typed(key, table, dict).items():
            inner = f"{key}.{name}" if key else name
            if name not in readers:
                hint = did_you_mean(name, readers) or f" The keys are {listing(readers, most=20)}."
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

    def glob(self, key: str, value: object) -> Glob:
        return Glob(self.text(key, value), absolute(self.path).parent)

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

    def overrides(self, key: str, value: object) -> tuple[tuple[str, Severity], ...]:
        entries = self.typed(key, value, dict).items()
        return tuple(
            (self.selector(key, name), self.severity(f"{key}.{name}", level)) for name, level in entries
        )

    def per_file_ignores(self, key: str, value: object) -> tuple[tuple[Glob, tuple[str, ...]], ...]:
        entries = self.typed(key, value, dict).items()
        return tuple(
            (self.glob(key, name), self.selectors(f'{key}."{name}"', rules)) for name, rules in entries
        )

    def dims(self, key: str, value: object) -> tuple[tuple[str, int], ...]:
        sizes = self.typed(key, value, dict)
        for name, size in sizes.items():
            if not 0 <= self.typed(f"{key}.{name}", size, int) < 2**63:
                self.fail(f"{key}.{name}", f"Expected a size of 0 or more that fits in 64 bits, not {size}.")
        return tuple(sizes.items())

    def suppressions(self, key: str, value: object) -> tuple[Suppression, ...]:
        if isinstance(value, dict):
            self.fail(key, f"Expected a list of tables. Write [[{self.prefix}{key}]], with two brackets.")
        entries = enumerate(self.typed(key, value, list), 1)
        return tuple(self.suppression(f"{key}[{number}]", entry, number) for number, entry in entries)

    def suppression(self, key: str, value: object, number: int) -> Suppression:
        fields = self.table(
            key, value, {"rule": self.selector, "reason": self.text, "file": self.glob, "location": self.text}
        )
        for required in ("rule", "reason"):
            if not fields.get(required, "").strip():
                self.fail(key, f"The key {quote(required)} is missing or empty.")
        return Suppression(number, **fields)
