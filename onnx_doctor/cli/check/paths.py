"""From the PATH arguments of `check` to its models."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from onnx_doctor.checking.discovery import Discovery
from onnx_doctor.checking.file_names import EXTENSIONS
from onnx_doctor.cli.check.output import Output
from onnx_doctor.cli.options import Failure
from onnx_doctor.text.wording import listing, printable


def expanded(paths: Sequence[Path]) -> Iterator[Path]:
    """Shells on Windows pass `*.onnx` on as it is. A path that exists, or matches nothing, stays."""
    for path in paths:
        is_pattern = not set("*?").isdisjoint(str(path)) and not os.path.lexists(path)
        matches = glob.glob(str(path), recursive=True) if is_pattern else []  # noqa: PTH207
        yield from map(Path, sorted(matches)) if matches else [path]


def find_models(paths: Sequence[Path], discovery: Discovery, output: Output) -> list[Path]:
    models = discovery.models(paths)
    if discovery.perhaps_tracked:
        left_out = printable(listing(discovery.perhaps_tracked))
        output.remark(
            f"warning: `git ls-files` fails here, so .gitignore leaves out {left_out} even if tracked."
            " Install git, or run that command to see why.",
            always=True,
        )
    if models or not paths:  # a hook also runs for a commit without models
        return models
    # A commit that changes only excluded models, or data of another kind, must pass.
    if discovery.passed_over.keys() & {"--force-exclude", "--from-hook"}:
        output.remark("warning: No models are left to check after the exclusions.")
        return []
    reasons = "".join(f" {path} is left out by {cause}." for cause, path in discovery.passed_over.items())
    advice = " A path that is named on the command line is always checked." if reasons else ""
    raise Failure(
        printable(f"No models found in {listing(paths)} ({listing(EXTENSIONS, 'or')}).{reasons}{advice}")
    )
