"""`onnx-doctor view`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.cli.options import Failure, bind, binding_options, load
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.viewer.answers import ViewedModel


@click.command("view")
@click.argument("path", metavar="[MODEL]", required=False, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one self-contained HTML file, without weight values, instead of serving.",
)
@click.option("--port", type=click.IntRange(0, 65535), help="The port on 127.0.0.1.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
@binding_options
def command(path: Path | None, output: Path | None, port: int | None, no_browser: bool, **sizes: Any) -> None:
    """Open a model in the offline viewer, with the findings of `check` on the graph.

    The model is never uploaded, run or changed.
    """
    if path is None and (output or any(sizes.values())):
        raise click.UsageError("--output, --dim and --input-shape need a MODEL.")
    if output and port is not None:
        raise click.UsageError("--output writes a file, so it takes no --port.")
    model = _open(path, output, **sizes) if path else None
    if model and output:
        _write(model, output)
    else:
        _serve(model, port or 0, browse=not no_browser)


def _open(path: Path, output: Path | None, **sizes: Any) -> ViewedModel:
    from onnx_doctor.cli.overwriting import is_model_file
    from onnx_doctor.cli.project import checker_for
    from onnx_doctor.viewer.answers import ViewedModel

    model = load(path)
    if output and is_model_file(output, model):
        raise click.UsageError(printable(f"-o takes the HTML page, and {output} names a model or its data."))
    checker = checker_for(path, bind(model, **sizes))
    return ViewedModel(model, path.name, checker, weight_values=output is None)


def _write(model: ViewedModel, output: Path) -> None:
    from onnx_doctor.model.errors import UnwritableModelError
    from onnx_doctor.storage.atomic import write_file
    from onnx_doctor.viewer.page import standalone_page

    try:
        write_file(output, standalone_page(model).encode())
    except UnwritableModelError as error:
        raise Failure(printable(str(error))) from error


def _serve(model: ViewedModel | None, port: int, *, browse: bool) -> None:
    import threading
    import webbrowser

    from onnx_doctor.viewer.server import Server

    try:
        server = Server(model, port)
    except OSError as error:
        raise Failure(f"Cannot listen on port {port}: {error.strerror}.") from error
    with server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        click.echo("Press Ctrl+C to stop.", err=True)
        if browse:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
