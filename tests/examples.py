"""Running the examples of a Markdown page in the working directory.

A block whose first line is a comment with a file name is saved as that file. An `onnx` block is saved
as a binary model, `model.onnx` if it names none. A `console` block holds commands after `$ `, each
followed by its output, in which a line of `...` stands for any number of lines.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx

ROOT = Path(__file__).parent.parent
SAMPLES = ("docs/examples", "tests/data/exported")
"""The folders of a clone that examples may read."""


def copy_samples(markdown):
    for folder in SAMPLES:
        if folder in markdown:
            shutil.copytree(ROOT / folder, folder)


def matches(shown, output):
    lines = ("(?:.*\n)*" if line == "...\n" else re.escape(line) for line in shown.splitlines(keepends=True))
    return bool(re.fullmatch("".join(lines), output))


def blocks(markdown):
    """Language, file name or None, and text of each fenced block."""
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE):
        named = re.match(r"# ([\w./-]+\.\w+)\n", text)
        yield language, named and named[1], text


def write_file(language, name, text):
    path = Path(name or "model.onnx")
    path.parent.mkdir(parents=True, exist_ok=True)
    if language == "onnx":
        onnx.save(onnx.parser.parse_model(text), path)
    elif name:
        path.write_text(text, "utf-8")


def write_files(markdown):
    for block in blocks(markdown):
        write_file(*block)


def session(text):
    """Each command of a `console` block, with its output."""
    return [tuple(entry.split("\n", 1)) for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]


def commands(markdown):
    return [
        entry for language, _, text in blocks(markdown) if language == "console" for entry in session(text)
    ]


def environment(**variables):
    """This process's, with its `python` and `onnx-doctor` first on the path."""
    inherited = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("GITHUB_") and "COLOR" not in key
    }
    return inherited | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables


def run(command, merged=True, **variables):
    """`merged` joins stderr to stdout, as a terminal does."""
    return subprocess.run(
        command,
        shell=True,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if merged else subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        timeout=300,
    )
