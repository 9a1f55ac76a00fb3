"""`onnx-doctor inspect`."""

import json
from pathlib import Path
from typing import Any

import click

from onnx_doctor.cli.options import Failure, bind, binding_options, load


@click.command("inspect")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("name", required=False)
@click.option("--doc", is_flag=True, help="Also show the schema of the node's operator.")
@click.option("--lifetimes", is_flag=True, help="Show what can be released after each node, and tag values.")
@binding_options
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(
    path: Path,
    name: str | None,
    doc: bool,
    lifetimes: bool,
    output_format: str,
    **sizes: Any,
) -> None:
    """Describe a model, or one node or value in it.

    NAME is the name of a node, value or function, an operator, a location as `check` prints it,
    or a glob such as '*q_proj*'.
    """
    from onnx_doctor.cli.project import checker_for
    from onnx_doctor.inspection.inspector import Inspector
    from onnx_doctor.inspection.report import Report
    from onnx_doctor.inspection.terminal import render, render_lifetimes
    from onnx_doctor.lint.context import Context, Options
    from onnx_doctor.model.lookup import NotFoundError, find

    if doc and name is None:
        raise click.UsageError("--doc needs the NAME of a node or an operator.")
    model = load(path)
    bindings = bind(model, **sizes)
    try:
        targets = [] if name is None else find(model, name)
    except NotFoundError as error:
        raise Failure(str(error)) from error
    checker = checker_for(path, bindings) if targets else None
    context = checker.context(model) if checker else Context(model, Options(bindings))
    found = checker.findings(model) if checker else ()
    report = Report(Inspector(model), context, found, doc=doc, lifetimes=lifetimes)
    if targets:
        result = {"matches": [report.describe(target) for target in targets]}
        blocks = [render(entry) for entry in result["matches"]]
    elif lifetimes:
        result = {"lifetimes": report.lifetimes(model.graphs)}
        blocks = [render_lifetimes(result["lifetimes"])]
    else:
        result = report.overview()
        blocks = [render(result)]
    if output_format == "json":
        click.echo(json.dumps(result, indent=2))
    else:
        click.echo("\n\n".join("\n".join(lines).strip("\n") for lines in blocks))
