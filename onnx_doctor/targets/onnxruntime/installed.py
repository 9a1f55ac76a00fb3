"""The onnxruntime package beside this one, which is looked at but never imported."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import re
import sys
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from onnx_doctor.targets.onnxruntime.release import Release, by_operator
from onnx_doctor.targets.target import Version

_PROBE = Path(__file__).with_name("probe.py")
_PROBE_SECONDS = 120


class Report(NamedTuple):
    """What the installed runtime said about itself."""

    providers: list[str] | None
    """None if it did not get as far as that."""
    release: Release | None
    failure: str = ""
    """Why there is no release."""


class Installation(NamedTuple):
    version: Version
    package: Path

    def report(self) -> Report:
        """Ask it in a child process, or take its earlier answer from the cache."""
        path = self._cache_path()
        if path:
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):  # absent or damaged
                return self._parse(json.loads(path.read_bytes()))
        facts, failure = self._ask()
        if failure:
            return Report(facts.get("providers"), None, failure)
        if path:
            with contextlib.suppress(OSError):  # a read-only home costs time and nothing else
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(facts), "utf-8")
        return self._parse(facts)

    def _parse(self, facts: Any) -> Report:
        kernels = {provider: by_operator(rows) for provider, rows in facts["kernels"].items()}
        return Report(
            facts["providers"], Release(self.version, facts, by_operator(facts["schemas"]), kernels)
        )

    def _ask(self) -> tuple[dict[str, Any], str]:
        import subprocess

        command = [sys.executable, "-P", str(_PROBE), str(self.package.parent)]
        try:
            child = subprocess.run(
                command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_PROBE_SECONDS, check=False
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return {}, str(error)
        facts: dict[str, Any] = {}
        for line in child.stdout.splitlines():
            with contextlib.suppress(ValueError, TypeError):  # the runtime prints lines of its own
                facts.update(json.loads(line))
        if "kernels" in facts:
            return facts, "" if facts["ir_version"] else "it did not state its newest IR version"
        if child.returncode == 1 and (lines := child.stderr.decode(errors="replace").strip().splitlines()):
            return facts, lines[-1]
        return facts, "it crashed, as a GPU build does where its CUDA libraries are missing"

    def _cache_path(self) -> Path | None:
        """The CPU and GPU builds share version numbers, so the name also tells installations apart."""
        try:
            home = (
                os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
            )
            stamps = [path.stat().st_mtime_ns for path in (self.package / "__init__.py", _PROBE)]
        except (OSError, RuntimeError):
            return None
        build = zlib.crc32(os.fsencode(f"{self.package}{stamps}"))
        return Path(home, "onnx-doctor", f"onnxruntime-{self.version[0]}.{self.version[1]}-{build:08x}.json")


def find_installation() -> Installation | None:
    """It goes by the package, since many distributions (onnxruntime-gpu and others) provide it."""
    try:
        spec = importlib.util.find_spec("onnxruntime")
        if spec is None or spec.origin is None:
            return None
        source = Path(spec.origin).read_bytes()
    except (ImportError, OSError, ValueError):
        return None
    match = re.search(rb"""^__version__ = ["'](\d+)\.(\d+)""", source, re.MULTILINE)
    return Installation((int(match[1]), int(match[2])), Path(spec.origin).parent) if match else None
