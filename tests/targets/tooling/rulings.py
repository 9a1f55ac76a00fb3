"""Asking a real runtime about models, to write a table or to measure one."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Ruling(NamedTuple):
    """What the runtime did when it was asked to load a model, and to run it if it has a trial."""

    refusal: str | None = None
    on_cpu: Sequence[Sequence[str]] | None = ()
    """The operator and the name of each node that a GPU provider left to the CPU. None if it does not say."""
    crashed: bool = False
    log: Sequence[str] = ()
    failure: str | None = None
    """Why the run failed."""
    outputs: Sequence[Any] = ()
    """As `answering` packs them."""


def install(folder: Path, *requirements: str) -> None:
    command = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--target", str(folder)]
    subprocess.run([*command, *requirements], check=True)


def ask(
    script: Path, arguments: Sequence[object], models: Sequence[Path], environment: Mapping[str, str]
) -> Iterator[Ruling]:
    """Run a script that reads a path per line and prints a ruling for each, again after every crash."""
    done = 0
    while done < len(models):
        child = subprocess.run(
            [sys.executable, "-P", str(script), *map(str, arguments)],
            input="".join(f"{path}\n" for path in models[done:]),
            env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[3]), **environment},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if child.returncode == 1:
            raise RuntimeError(f"{script.name} failed: {child.stderr}")
        # A runtime prints lines of its own.
        rulings = [Ruling(**json.loads(line)) for line in child.stdout.splitlines() if line.startswith('{"')]
        if done + len(rulings) < len(models):
            rulings.append(Ruling(f"It crashed with status {child.returncode}.", crashed=True))
        done += len(rulings)
        yield from rulings
