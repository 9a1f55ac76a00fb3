"""`onnx-doctor stats`."""

import sys
from pathlib import Path
from typing import Any

import click

from onnx_doctor.cli.options import Failure, bind, binding_options, load
from onnx_doctor.cli.targets import target_option
from onnx_doctor.cli.terminal import color_option, progress_bar
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.targets.target import Target
from onnx_doctor.text.wording import printable


@click.command("stats")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@binding_options
@target_option("Say whether this runtime will run the model.")
@click.option("--weights", is_flag=True, help="Read every tensor, and show how its values are distributed.")
@click.option(
    "--output-format",
    type=click.Choice(["text", "json", "markdown", "csv"]),
    default="text",
    show_default=True,
    help="CSV has a row per node.",
)
@color_option
def command(
    path: Path, targets: tuple[Target, ...] | None, weights: bool, output_format: str, **sizes: Any
) -> None:
    """Count a model's nodes, parameters, FLOPs and memory."""
    from onnx_doctor.stats.formats import FORMATS
    from onnx_doctor.stats.rows import tensor_rows
    from onnx_doctor.stats.summary import ModelStatistics, totals

    if weights and output_format == "csv":
        raise click.UsageError(
            "CSV has a row per node and none for tensors. Use --weights with another format."
        )
    if targets and output_format == "csv":
        raise click.UsageError(
            "CSV has a row per node and none for targets. Use --target with another format."
        )
    model = load(path)
    bindings = bind(model, **sizes)
    try:
        counted = ModelStatistics(
            model, targets=[each.label for each in targets or ()], **bindings.as_keywords()
        )
        statistics = counted.compute() if output_format in ("json", "csv") else totals(counted)
        if weights:
            with progress_bar("Reading weights", transient=True) as progress:
                statistics["tensors"] = list(tensor_rows(model, progress))
    except UnreadableModelError as error:
        raise Failure(printable(f"{path}: {error}")) from error
    click.echo(_encodable(FORMATS[output_format](statistics)))


def _encodable(text: str) -> str:
    from onnx_doctor.stats.report import ASCII_BLOCKS

    encoding = sys.stdout.encoding or "utf-8"
    if encoding.lower().startswith("utf"):
        return text
    return text.translate(ASCII_BLOCKS).encode(encoding, "backslashreplace").decode(encoding)
