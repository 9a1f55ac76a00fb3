"""Runs `onnx-doctor check` and `diff` on the action's inputs, which no shell ever evaluates."""

import glob
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from onnx_doctor.checking.git import SUBMODULE, GitError, commit_of, git, tree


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


def without_lag(base: str) -> str:
    """A pull request is checked out as a merge, whose first parent its base may be behind, or ahead of."""
    is_merge = re.fullmatch(r"refs/pull/\d+/merge", os.environ.get("GITHUB_REF", ""))
    if not is_merge or commit_of(Path.cwd(), "HEAD") != os.environ.get("GITHUB_SHA"):
        return base
    target = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]["base"]
    return "HEAD^" if base in (target["sha"], target["ref"], f"origin/{target['ref']}") else base


def fetched(folder: Path, base: str) -> str:
    """A checkout is shallow unless it is told otherwise. `diff` says so if the revision stays missing."""
    if commit_of(folder, base):
        return base
    start, *steps = re.split(r"(?=[~^])", base)
    generations = sum(int(step[1:]) if re.fullmatch(r"~\d+", step) else 1 for step in steps)
    known = commit_of(folder, start)
    try:
        is_shallow = git(folder, "rev-parse", "--is-shallow-repository").strip() == b"true"
        depth = f"--deepen={generations}" if known else f"--depth={generations + 1}"
        wanted = known or start.removeprefix("origin/")
        options = ["--no-tags", "--no-recurse-submodules", *[depth] * is_shallow]
        git(folder, "fetch", *options, "--end-of-options", "origin", wanted)
    except GitError as error:
        print(f"The input `base` cannot be fetched: {error}", file=sys.stderr)
        return base
    return base if known else commit_of(folder, "".join(["FETCH_HEAD", *steps])) or base


def fetch_submodules(folder: Path, base: str) -> None:
    """The commits that `base` has of those that are checked out."""
    for entry in tree(folder, commit) if (commit := commit_of(folder, base)) else ():
        if entry.mode == SUBMODULE and (folder / entry.name / ".git").exists():
            fetch_submodules(folder / entry.name, fetched(folder / entry.name, entry.id))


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
        base = fetched(Path.cwd(), without_lag(base))
        fetch_submodules(Path.cwd(), base)
        status = max(status, run("diff", [f"--base={base}", *diff_arguments], models))
    sys.exit(status)
