"""The shipped table of every release's CPU facts, and those of other providers' kernels.

Each schema and kernel is one line, `[first release, last release or null, ...row]`, so a new release
adds and closes lines and leaves the rest alone. A long list of types is written once, under a name
that is its checksum.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from onnx_doctor.targets.onnxruntime.release import CPU, Kernels, Release, Row
from onnx_doctor.targets.target import Operator, Version, parse_version, read_table

PATH = Path(__file__).with_name("table.json")


class _Rows(Mapping[Operator, Sequence[Row]]):
    """The rows that hold in one release."""

    def __init__(self, lines: Mapping[Operator, list[Row]], types: Mapping[str, str], version: Version):
        self._lines, self._types, self._version = lines, types, version

    def __getitem__(self, operator: Operator) -> list[Row]:
        return [
            [*row[:-1], self._spelled_out(row[-1])]
            for first, last, *row in self._lines[operator]
            if parse_version(first) <= self._version and (not last or self._version <= parse_version(last))
        ]

    def _spelled_out(self, field: Any) -> Any:
        if not isinstance(field, dict):
            return field
        return {variable: self._types.get(text, text) for variable, text in field.items()}

    def __iter__(self) -> Iterator[Operator]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)


def _by_operator(lines: Iterable[Row]) -> dict[Operator, list[Row]]:
    grouped: dict[Operator, list[Row]] = {}
    for line in lines:
        grouped.setdefault((line[2], line[3]), []).append(line)
    return grouped


def releases_in(table: Mapping[str, Any]) -> dict[Version, Release]:
    schemas, kernels = _by_operator(table["schemas"]), _by_operator(table["kernels"])
    limits = {parse_version(name): entry for name, entry in table["releases"].items()}
    types = table["types"]
    return {
        version: Release(
            version, entry, _Rows(schemas, types, version), {CPU: _Rows(kernels, types, version)}
        )
        for version, entry in limits.items()
    }


@cache
def known_releases() -> dict[Version, Release]:
    """Oldest first."""
    return releases_in(read_table(PATH))


@cache
def release_with(provider: str, path: Path, version: Version) -> Release:
    """The build that has this provider, whose table is at `path`, beside the usual one for the CPU."""
    return known_releases()[version].rebuilt({provider: kernels_by_release(path)[version]})


def kernels_by_release(path: Path) -> dict[Version, Kernels]:
    """From the table of one provider."""
    table = read_table(path)
    lines = _by_operator(table["kernels"])
    return {
        version: _Rows(lines, table["types"], version) for version in map(parse_version, table["releases"])
    }
