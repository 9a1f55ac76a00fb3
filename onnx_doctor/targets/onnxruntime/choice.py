"""Which release and execution provider a check is about."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from onnx_doctor.targets.onnxruntime.installed import Installation, find_installation
from onnx_doctor.targets.onnxruntime.release import CPU, Release, spell
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import TargetError, Version


class Choice(NamedTuple):
    release: Release
    provider: str = CPU
    origin: str = "requested"
    """Why it is this release."""


@cache
def resolve(version: str | None = None, provider: str = CPU) -> Choice:
    wanted = None if version is None else _parse(version)
    installed = find_installation()
    if _short(provider) != _short(CPU):
        return _other_provider(provider, wanted, installed)
    releases = known_releases()
    oldest, newest = min(releases), max(releases)
    if wanted in releases:
        return Choice(releases[wanted])
    if installed and wanted in (None, installed.version):
        if installed.version in releases:
            return Choice(releases[installed.version], origin="installed")
        if release := installed.report().release:
            return Choice(release, origin="installed")
    if wanted:
        known = f"{spell(oldest)} to {spell(newest)}"
        raise TargetError(f"ONNX Runtime {spell(wanted)} is not known. The known releases are {known}.")
    reason = f"the installed {spell(installed.version)} did not answer" if installed else "none is installed"
    return Choice(releases[newest], origin=f"the newest known; {reason}")


def _parse(version: str) -> Version:
    if match := re.fullmatch(r"v?(\d{1,4})\.(\d{1,4})(\.\d+)?", version.strip()):
        return int(match[1]), int(match[2])
    raise TargetError(f"{version!r} is no ONNX Runtime version. Write it as X.Y, such as 1.20.")


def _short(provider: str) -> str:
    return provider.casefold().removesuffix("executionprovider")


def _other_provider(provider: str, wanted: Version | None, installed: Installation | None) -> Choice:
    source = f"The kernels of {provider!r} can only be read from an installed ONNX Runtime"
    if installed is None:
        raise TargetError(f"{source}, and there is none. Install a build that has this provider.")
    runtime = f"ONNX Runtime {spell(installed.version)}"
    if wanted not in (None, installed.version):
        raise TargetError(f"{source}, which is {spell(installed.version)}, not the version asked for.")
    providers, release, failure = installed.report()
    name = next((each for each in providers or () if _short(each) == _short(provider)), None)
    if providers is not None and name is None:
        raise TargetError(
            f"{provider!r} is not available in the installed {runtime}. It has {', '.join(providers)}."
        )
    if release is None:
        raise TargetError(f"The installed {runtime} could not list the kernels of {provider!r}: {failure}.")
    if name not in release.providers:
        raise TargetError(
            f"{name} has no kernel table in {runtime}: it decides what it takes when a session is created. "
            f"There are tables for {', '.join(release.providers)}."
        )
    return Choice(release, name, "installed")
