"""`onnx-doctor stats`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.cli.options import Failure, bind, binding_options, load
from onnx_doctor.cli.running import limits_of, run_options, runtime_option
from onnx_doctor.cli.targets import target_option
from onnx_doctor.cli.terminal import color_option, progress_bar
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.targets.target import Target
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

_RUN_FLAGS = ("inputs", "runtime", "threads", "timeout", "max_memory")


@click.command("stats")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@binding_options
@target_option("Say whether this runtime will run the model.")
@click.option("--weights", is_flag=True, help="Read every tensor, and show how its values are distributed.")
@click.option("--profile", is_flag=True, help="Run the model, and show its latency and where the time goes.")
@click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="The threads for --profile.  [default: the runtime's]",
)
@runtime_option
@run_options
@click.option(
    "--output-format",
    type=click.Choice(["text", "json", "markdown", "csv"]),
    default="text",
    show_default=True,
    help="CSV has a row per node.",
)
@color_option
def command(
    path: Path,
    targets: tuple[Target, ...] | None,
    weights: bool,
    profile: bool,
    output_format: str,
    **flags: Any,
) -> None:
    """Count a model's nodes, parameters, FLOPs and memory."""
    from onnx_doctor.stats.formats import FORMATS
    from onnx_doctor.stats.rows import tensor_rows
    from onnx_doctor.stats.summary import ModelStatistics, analysis_of, totals

    additions = (
        ("--weights", "tensors", weights),
        ("--target", "targets", targets),
        ("--profile", "kernels", profile),
    )
    for flag, subject, is_given in additions:
        if is_given and output_format == "csv":
            raise click.UsageError(
                f"CSV has a row per node and none for {subject}. Use {flag} with another format."
            )
    running = {name: flags.pop(name) for name in _RUN_FLAGS}
    if not profile and (stray := next(filter(running.get, running), None)):
        raise click.UsageError(f"--{stray.replace('_', '-')} needs --profile.")
    model = load(path)
    bindings = bind(model, **flags)
    try:
        counted = ModelStatistics(
            model, targets=[each.label for each in targets or ()], **bindings.as_keywords()
        )
        statistics = counted.compute() if output_format in ("json", "csv") else totals(counted)
        if weights:
            with progress_bar("Reading weights", transient=True) as progress:
                statistics["tensors"] = list(tensor_rows(model, progress))
        if profile:
            statistics["profile"] |= _measured(analysis_of(counted), running)
    except UnreadableModelError as error:
        raise Failure(printable(f"{path}: {error}")) from error
    click.echo(_encodable(FORMATS[output_format](statistics)))


def _measured(analysis: Analysis, flags: dict[str, Any]) -> dict[str, Any]:
    from onnx_doctor.running.errors import RunError
    from onnx_doctor.running.inputs.samples import InputError
    from onnx_doctor.stats.measuring import Request, measured

    try:
        return measured(
            analysis, Request(flags["inputs"], flags["runtime"], flags["threads"] or 0, limits_of(flags))
        )
    except (InputError, RunError) as error:
        raise Failure("\n".join(map(printable, str(error).split("\n")))) from error


def _encodable(text: str) -> str:
    from onnx_doctor.stats.report import ASCII_BLOCKS

    encoding = sys.stdout.encoding or "utf-8"
    if encoding.lower().startswith("utf"):
        return text
    return text.translate(ASCII_BLOCKS).encode(encoding, "backslashreplace").decode(encoding)
