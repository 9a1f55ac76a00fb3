"""Which release and execution provider a check is about."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.onnxruntime.installed import Installation, find_installation
from onnx_doctor.targets.onnxruntime.release import CPU, CUDA, Release
from onnx_doctor.targets.onnxruntime.table import known_releases, release_with
from onnx_doctor.targets.target import Target, TargetError, Version, read_version, spell

_FROM_SOURCE = {
    "coreml": ("CoreMLExecutionProvider", TARGETS["onnxruntime-coreml"]),
    "dml": ("DmlExecutionProvider", TARGETS["onnxruntime-directml"]),
    "qnn": ("QNNExecutionProvider", TARGETS["onnxruntime-qnn"]),
}


class Choice(NamedTuple):
    release: Release
    provider: str = CPU
    origin: str = "requested"
    """Why it is this release."""
    stand_in: Target | None = None
    """The target that answers for a provider which the installed runtime cannot speak for."""


@cache
def resolve(version: str | None = None, provider: str = CPU) -> Choice:
    wanted = None if version is None else read_version(version, "ONNX Runtime", (1, 20))
    installed = find_installation()
    if _short(provider) == _short(CUDA) and not _lists(CUDA, installed, wanted):
        target = TARGETS["onnxruntime-cuda"].at(version)
        origin = "requested" if version else "the newest known; no working GPU build is installed"
        return Choice(release_with(CUDA, target.path, target.resolved), CUDA, origin)
    name, row = _FROM_SOURCE.get(_short(provider), (None, None))
    if name and row and not _lists(name, installed, wanted):
        target = row.at(version)
        origin = f"{'requested' if version else 'the newest on record'}; not tested"
        return Choice(known_releases()[target.resolved], name, origin, target)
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


def _short(provider: str) -> str:
    return provider.casefold().removesuffix("executionprovider").replace("directml", "dml")


def _lists(provider: str, installed: Installation | None, wanted: Version | None) -> bool:
    release = installed.report().release if installed and wanted in (None, installed.version) else None
    return release is not None and provider in release.providers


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
