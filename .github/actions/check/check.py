"""Runs `onnx-doctor check` and `diff` on the action's inputs, which no shell ever evaluates."""

import glob
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onnx_doctor.checking.git import GitError, git


def split(name: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        print(f"::error::The input `{name}` cannot be split into words: {error}.")
        sys.exit(2)


def paths(text: str) -> Iterator[str]:
    """A line or a word that exists is taken as it is, whatever spaces or brackets it has."""
    for line in filter(None, map(str.strip, text.splitlines())):
        for word in [line] if os.path.lexists(line) else split("paths", line):
            matches = [] if os.path.lexists(word) else sorted(glob.glob(word, recursive=True))  # noqa: PTH207
            yield from matches or [word]


def fetched(base: str) -> str:
    """A checkout is shallow unless it is told otherwise. `diff` says so if the revision stays missing."""
    here = Path.cwd()
    with suppress(GitError):
        git(here, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
        return base
    try:
        depth = ["--depth=1"] if git(here, "rev-parse", "--is-shallow-repository").strip() == b"true" else []
        git(here, "fetch", "--no-tags", *depth, "--end-of-options", "origin", base.removeprefix("origin/"))
        return git(here, "rev-parse", "FETCH_HEAD").decode().strip()
    except GitError as error:
        print(f"The input `base` cannot be fetched: {error}", file=sys.stderr)
        return base


def run(command: str, arguments: list[str], models: list[str]) -> int:
    """With `-P`, no file of the checkout can stand in for a module."""
    doctor = [sys.executable, "-P", "-m", "onnx_doctor", command, "--output-format", "github"]
    return abs(subprocess.call([*doctor, *arguments, "--", *models]))


if __name__ == "__main__":
    check_arguments = split("args", os.environ.get("INPUT_ARGS", ""))
    diff_arguments = split("diff-args", os.environ.get("INPUT_DIFF_ARGS", ""))
    models = list(paths(os.environ.get("INPUT_PATHS", ""))) or ["."]
    status = run("check", check_arguments, models)
    base = os.environ.get("INPUT_BASE", "").strip()
    if base.strip("0"):  # GitHub gives zeros for what came before a new branch
        status = max(status, run("diff", [f"--base={fetched(base)}", *diff_arguments], models))
    sys.exit(status)
