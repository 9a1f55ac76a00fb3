"""Runs `onnx-doctor check` on the action's inputs, which no shell ever evaluates."""

import glob
import os
import shlex
import sys
from collections.abc import Iterator

from onnx_doctor.cli import run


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


if __name__ == "__main__":
    arguments = split("args", os.environ.get("INPUT_ARGS", ""))
    models = list(paths(os.environ.get("INPUT_PATHS", ""))) or ["."]
    sys.argv[1:] = ["check", "--output-format", "github", *arguments, "--", *models]
    run()
