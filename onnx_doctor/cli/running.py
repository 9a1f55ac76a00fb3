"""The options of the commands that run a model."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from onnx_doctor.cli.terminal import Command
from onnx_doctor.running.limits import Limits

_POSITIVE = click.FloatRange(0, 1e9, min_open=True)

runtime_option = click.option(
    "--runtime",
    metavar="NAME",
    help="Run MODEL on onnxruntime-unoptimized, openvino, onnx, or an installed provider such as cuda.",
)


def run_options(command: Command) -> Command:
    """Add `--inputs`, and the flags that `limits_of` reads."""
    inputs = click.option(
        "--inputs",
        multiple=True,
        metavar="PATH",
        type=click.Path(path_type=Path, readable=False),
        help="An .npz file or a folder of ONNX test data. Without it, inputs are generated.",
    )
    timeout = click.option(
        "--timeout",
        type=_POSITIVE,
        metavar="SECONDS",
        help=f"The limit for loading a model and running it once.  [default: {Limits().seconds:g}]",
    )
    memory = click.option(
        "--max-memory",
        type=_POSITIVE,
        metavar="GIB",
        help="The limit for the runtime's memory.  [default: 3/4 of the machine's]",
    )
    return inputs(timeout(memory(command)))


def limits_of(flags: Mapping[str, Any]) -> Limits:
    return Limits(flags["timeout"] or Limits().seconds, flags["max_memory"] or 0)
