"""`onnx-doctor view`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.cli.options import Failure, bind, binding_options, load
from onnx_doctor.cli.targets import target_option
from onnx_doctor.targets.target import Target
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.viewer.answers import ViewedModel
    from onnx_doctor.viewer.following import FollowedFile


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
@click.option("--stdio", is_flag=True, hidden=True, help="Answer the VS Code extension on standard streams.")
@binding_options
@target_option("Check against this runtime, and offer to colour nodes by where it runs them.")
def command(
    path: Path | None, output: Path | None, port: int | None, no_browser: bool, stdio: bool, **given: Any
) -> None:
    """Open a model in the offline viewer, with the findings of `check` on the graph.

    The page follows the file when it changes. The model is never uploaded, run or changed.
    """
    if path is None and (output or any(given.values())):
        raise click.UsageError("--output, --dim, --input-shape and --target need a MODEL.")
    if output and port is not None:
        raise click.UsageError("--output writes a file, so it takes no --port.")
    if stdio and (output or port is not None):
        raise click.UsageError("--stdio takes no --output or --port.")
    if path and output:
        from onnx_doctor.cli.overwriting import write_whole
        from onnx_doctor.viewer.page import standalone_page

        write_whole(output, standalone_page(_open(path, output, **given)).encode())
    elif stdio:
        from onnx_doctor.viewer.routes import Routes
        from onnx_doctor.viewer.streams import serve_streams

        serve_streams(Routes(_follow(path, given) if path else None))
    else:
        _serve(_follow(path, given, at_once=True) if path else None, port or 0, browse=not no_browser)


def _open(path: Path, output: Path | None, targets: tuple[Target, ...] | None, **sizes: Any) -> ViewedModel:
    from onnx_doctor.cli.overwriting import is_model_file
    from onnx_doctor.cli.project import checker_for
    from onnx_doctor.viewer.answers import ViewedModel

    model = load(path)
    if output and is_model_file(output, model):
        raise click.UsageError(printable(f"-o takes the HTML page, and {output} names a model or its data."))
    checker = checker_for(path, bind(model, **sizes), targets)
    return ViewedModel(model, path.name, checker, weight_values=output is None)


def _follow(path: Path, given: dict[str, Any], *, at_once: bool = False) -> FollowedFile:
    """A file that cannot be opened `at_once` ends the command. Later, the page says what is wrong."""
    from onnx_doctor.viewer.answers import RefusedError
    from onnx_doctor.viewer.following import FollowedFile

    def read() -> ViewedModel:
        try:
            return _open(path, None, **given)
        except click.ClickException as error:
            if at_once and not file.last_read:
                raise
            raise RefusedError(error.message) from error

    file = FollowedFile(path, read)
    if at_once:
        file.model()
    return file


def _serve(model: FollowedFile | None, port: int, *, browse: bool) -> None:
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
