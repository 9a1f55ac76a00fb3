"""Rewrites the CPU's table from real wheels, which uv installs into throwaway environments.

    python -m tests.targets.tooling.regenerate.onnxruntime 1.32

The argument is the newest release. Each minor release is read from its last patch.
"""

import itertools
import json
import subprocess
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import click

from onnx_doctor.targets.onnxruntime import probe
from onnx_doctor.targets.onnxruntime.release import CPU, Row
from onnx_doctor.targets.onnxruntime.table import PATH
from onnx_doctor.targets.target import parse_version
from tests.targets.tooling.judges import cpu_requirements

OLDEST_MINOR = 17
_LONGEST_INLINE_TYPES = 40


def read_wheel(release: str) -> Any:
    command = ["uv", "run", "--quiet", "--isolated", "--no-project", "--python", "3.11"]
    command += [*(f"--with={each}" for each in cpu_requirements(release)), "python", "-P", probe.__file__]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def _with_short_types(row: Row, names: dict[str, str]) -> Row:
    def shorten(text: str) -> str:
        if len(text) <= _LONGEST_INLINE_TYPES:
            return text
        name = f"@{zlib.crc32(text.encode()):08x}"
        if names.setdefault(name, text) != text:
            raise click.ClickException(f"Two lists of types have the checksum {name}.")
        return name

    *head, types = row
    return [*head, {key: shorten(text) for key, text in types.items()}] if isinstance(types, dict) else row


def _lines(rows: Mapping[str, Iterable[Row]], names: dict[str, str]) -> Iterator[str]:
    """Each distinct row, once per unbroken run of releases that have it."""
    releases = list(rows)
    holders: dict[str, set[str]] = {}
    for release in releases:
        for row in rows[release]:
            holders.setdefault(_compact(_with_short_types(row, names)), set()).add(release)
    for text in sorted(holders, key=lambda text: (json.loads(text)[:3], text)):
        for held, run in itertools.groupby(releases, holders[text].__contains__):
            span = list(run)
            if held:
                yield _compact([span[0], None if span[-1] == releases[-1] else span[-1], *json.loads(text)])


def _named_types(names: Mapping[str, str]) -> str:
    return ",\n".join(f'"{name}":"{text}"' for name, text in sorted(names.items()))


def render(facts: Mapping[str, Any]) -> str:
    """The table for what the probe printed in each release, oldest first."""
    names: dict[str, str] = {}
    schemas = ",\n".join(_lines({name: each["schemas"] for name, each in facts.items()}, names))
    kernels = ",\n".join(_lines({name: each["kernels"][CPU] for name, each in facts.items()}, names))
    releases = ",\n".join(
        f'"{name}":{_compact({key: each[key] for key in ("wheel", "ir_version", "opsets")})}'
        for name, each in facts.items()
    )
    return (
        f'{{\n"releases":{{\n{releases}\n}},\n"types":{{\n{_named_types(names)}\n}},\n'
        f'"schemas":[\n{schemas}\n],\n"kernels":[\n{kernels}\n]\n}}\n'
    )


def render_device(rows: Mapping[str, Iterable[Row]]) -> str:
    """The table of another provider, from its kernels in each release, oldest first."""
    names: dict[str, str] = {}
    kernels = ",\n".join(_lines(rows, names))
    return (
        f'{{\n"format":1,\n"releases":{_compact(list(rows))},\n'
        f'"types":{{\n{_named_types(names)}\n}},\n"kernels":[\n{kernels}\n]\n}}\n'
    )


@click.command(help=__doc__)
@click.argument("newest", type=parse_version)
def main(newest: tuple[int, int]) -> None:
    facts = {}
    for minor in range(OLDEST_MINOR, newest[1] + 1):
        facts[f"1.{minor}"] = wheel = read_wheel(f"1.{minor}")
        click.echo(f"{wheel['wheel']}: IR version {wheel['ir_version']}, opset {wheel['opsets']['']}")
    PATH.write_text(render(facts), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
