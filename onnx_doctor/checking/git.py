"""Running git."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

_SETTINGS = (
    "core.fsmonitor=",  # a repository's own configuration may name a monitor, which git would run
    "core.bigFileThreshold=16m",  # larger files are streamed
    "core.packedGitWindowSize=16m",
    "core.packedGitLimit=32m",
)
_COMMAND = ("git", "--no-optional-locks", *(word for setting in _SETTINGS for word in ("-c", setting)))
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Git sets them for a hook. They hold for that repository and that working directory only."""
SUBMODULE = "160000"
"""The mode of an entry whose id is a commit of another repository."""


class Entry(NamedTuple):
    name: str
    mode: str
    id: str


class GitError(Exception):
    """Git is missing or has failed. The text says why."""


def git(
    folder: Path, *arguments: str, feed: bytes = b"", output: BinaryIO | None = None, in_hook: bool = False
) -> bytes:
    """What it prints, unless that goes to `output`. With `in_hook`, it sees the commit that is being made."""
    import subprocess

    variables = {name: value for name, value in os.environ.items() if in_hook or name not in _HOOK_VARIABLES}
    try:
        answer = subprocess.run(
            [*_COMMAND, *arguments],
            cwd=folder,
            env=variables,
            input=feed,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE,
            check=True,
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}.") from error
    except subprocess.CalledProcessError as error:
        raise GitError(
            f"`git {arguments[0]}` failed: {' '.join(os.fsdecode(error.stderr).split())}"
        ) from error
    return answer.stdout or b""


def deleted_files() -> list[Path]:
    """What the change that a hook runs for deletes or moves away, below the working directory."""
    # pre-commit sets these for a push, and for --from-ref.
    old, new = (os.environ.get(f"PRE_COMMIT_{end}_REF") for end in ("FROM", "TO"))
    change = ("--end-of-options", f"{old}...{new}") if old and new else ("--cached",)
    options = ("--name-only", "--diff-filter=D", "--no-renames", "--relative", "-z")
    names = git(Path(), "diff", *options, *change, "--", in_hook=True)
    return [Path(os.fsdecode(name)) for name in names.split(b"\0") if name]


def listing(folder: Path, *arguments: str) -> list[str]:
    """The entries that a command prints with `-z`."""
    return [os.fsdecode(entry) for entry in git(folder, *arguments).split(b"\0") if entry]


def commit_of(folder: Path, revision: str) -> str | None:
    """None if the repository has no such commit."""
    try:
        found = git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except GitError:
        return None
    return found.decode().strip()


def tree(folder: Path, commit: str) -> Iterator[Entry]:
    """The files and submodules of a commit that are at or under `folder`, named from there."""
    for line in listing(folder, "ls-tree", "-r", "-z", commit):
        head, name = line.split("\t", 1)
        mode, _, object_id = head.split()
        yield Entry(name, mode, object_id)
