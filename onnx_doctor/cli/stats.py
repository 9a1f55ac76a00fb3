"""`onnx-doctor stats`."""

import json
from pathlib import Path

import click

from onnx_doctor.cli.model_options import bind, binding_options, load


@click.command("stats")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@binding_options
@click.option("--output-format", type=click.Choice(["json"]), default="json")
def command(path: Path, dims: tuple[str, ...], input_shapes: tuple[str, ...], output_format: str) -> None:
    """Count a model's nodes, parameters, FLOPs and memory."""
    from onnx_doctor.analysis.result import analyse
    from onnx_doctor.stats.nodes import node_stats

    model = load(path)
    click.echo(
        json.dumps({"node_stats": node_stats(analyse(model, bind(model, dims, input_shapes))), "macs": None})
    )
