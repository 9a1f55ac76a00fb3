"""`onnx-doctor dot`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.cli.options import Failure, bind, binding_options, load
from onnx_doctor.model.errors import UnreadableModelError, UnwritableModelError
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.model.index import Model


@click.command("dot")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    help="Write to this file. A .svg, .png or .pdf is rendered; any other gets DOT.",
)
@click.option(
    "--subgraphs", is_flag=True, help="Draw the bodies of If, Loop, Scan and functions as clusters."
)
@click.option("--around", metavar="NAME", help="Draw only what is near this node, value or location.")
@click.option(
    "--depth", type=click.IntRange(min=0), metavar="N", help="How far --around reaches.  [default: 2]"
)
@click.option("--findings", is_flag=True, help="Outline what `check` objects to.")
@binding_options
def command(
    path: Path,
    output: Path | None,
    subgraphs: bool,
    around: str | None,
    depth: int | None,
    findings: bool,
    **sizes: Any,
) -> None:
    """Draw a model with Graphviz."""
    from onnx_doctor.analysis.inference.result import analyse
    from onnx_doctor.cli.project import checker_for
    from onnx_doctor.dot.api import draw
    from onnx_doctor.model.lookup import NotFoundError

    if depth is not None and around is None:
        raise click.UsageError("--depth needs --around.")
    model = load(path)
    bindings = bind(model, **sizes)
    try:
        checker = checker_for(path, bindings) if findings else None
        analysis = checker.context(model).analysis if checker else analyse(model, bindings)
        found = checker.findings(model) if checker else ()
        reach = 2 if depth is None else depth
        dot = draw(analysis, found, subgraphs=subgraphs, around=around, depth=reach)
    except NotFoundError as error:
        raise click.UsageError(str(error)) from error
    except UnreadableModelError as error:
        raise Failure(printable(f"{path}: {error}")) from error
    if output is None or str(output) == "-":
        click.echo(dot.encode(), nl=False)  # Graphviz reads UTF-8, whatever the terminal's encoding
    else:
        _write(dot, output, model)


def _write(dot: str, output: Path, model: Model) -> None:
    from onnx_doctor.cli.overwriting import is_model_file
    from onnx_doctor.dot.rendering import PICTURES, RenderError, render
    from onnx_doctor.storage.atomic import write_file

    suffix = output.suffix.lower().removeprefix(".")
    try:
        if output.exists() and is_model_file(output, model):
            raise Failure(printable(f"{output} holds a model or its data, so it is not overwritten."))
        if not output.parent.is_dir():
            raise Failure(printable(f"{output} cannot be written: its folder does not exist."))
        write_file(output, render(dot, suffix) if suffix in PICTURES else dot.encode())
    except (RenderError, UnwritableModelError) as error:
        raise Failure(printable(str(error))) from error
    except OSError as error:
        raise Failure(printable(f"{output} cannot be written: {error.strerror}.")) from error
