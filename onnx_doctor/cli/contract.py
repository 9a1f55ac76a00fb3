"""`onnx-doctor contract`."""

import json
from pathlib import Path
from typing import Any

import click

from onnx_doctor.cli.options import bind, binding_options, load


@click.command("contract")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@binding_options
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(path: Path, output_format: str, **sizes: Any) -> None:
    """Work out which input sizes a model accepts, without running it.

    The exit status is 1 if no size works.
    """
    from onnx_doctor.analysis.inference.result import analyse
    from onnx_doctor.analysis.sizes.contract import Contract
    from onnx_doctor.contracts.table import render

    model = load(path)
    contract = Contract(analyse(model, bind(model, **sizes)))
    click.echo(
        json.dumps(contract.as_json(), indent=2) if output_format == "json" else render(contract).rstrip()
    )
    if contract.obstacle:
        raise click.exceptions.Exit(1)
