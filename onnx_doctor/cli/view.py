"""`onnx-doctor view`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.analysis.bindings import BindingError
from onnx_doctor.cli.options import Failure, bind, binding_options, load
from onnx_doctor.cli.running import limits_of, run_options
from onnx_doctor.cli.targets import target_option
from onnx_doctor.cli.terminal import stage_bar
from onnx_doctor.model.errors import UnreadableModelError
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
@click.option(
    "--compare",
    metavar="REFERENCE",
    type=click.Path(path_type=Path, readable=False),
    help="Run both models, and colour the nodes by how far they are from the reference.",
)
@click.option("--profile", is_flag=True, help="Run the model, and colour the nodes by their time.")
@run_options
def command(
    path: Path | None, output: Path | None, port: int | None, no_browser: bool, stdio: bool, **given: Any
) -> None:
    """Open a model in the offline viewer, with the findings of `check` on the graph.

    The page follows the file when it changes. The model is never uploaded or changed, and only
    --compare and --profile run it.
    """
    if path is None and (output or any(given.values())):
        raise click.UsageError("All options but --port and --no-browser need a MODEL.")
    if not (given["compare"] or given["profile"]) and any(
        map(given.get, ("inputs", "timeout", "max_memory"))
    ):
        raise click.UsageError("--inputs, --timeout and --max-memory need --compare or --profile.")
    if output and port is not None:
        raise click.UsageError("--output writes a file, so it takes no --port.")
    if stdio and (output or port is not None):
        raise click.UsageError("--stdio takes no --output or --port.")
    if path and output:
        from onnx_doctor.cli.overwriting import write_whole
        from onnx_doctor.viewer.page import standalone_page

        write_whole(output, standalone_page(_open(path, output, given)).encode())
    elif stdio:
        from onnx_doctor.viewer.routes import Routes
        from onnx_doctor.viewer.streams import serve_streams

        serve_streams(Routes(_follow(path, given) if path else None))
    else:
        _serve(_follow(path, given, at_once=True) if path else None, port or 0, browse=not no_browser)


def _open(path: Path, output: Path | None, given: dict[str, Any], *, is_first: bool = True) -> ViewedModel:
    """A run that fails ends the command if it `is_first`. Later, the legend says why it has no colours."""
    from onnx_doctor.cli.overwriting import is_model_file
    from onnx_doctor.cli.project import checker_for
    from onnx_doctor.viewer.answers import ViewedModel

    model = load(path)
    reference = given["compare"] and load(given["compare"])
    if output and any(is_model_file(output, each) for each in (model, reference) if each):
        raise click.UsageError(printable(f"-o takes the HTML page, and {output} names a model or its data."))
    if output and output.resolve() in map(Path.resolve, _input_files(given)):
        raise click.UsageError(printable(f"-o takes the HTML page, and {output} names an input."))
    bindings = bind(model, given["dims"], given["input_shapes"], given["input_values"])
    checker = checker_for(path, bindings, given["targets"])
    viewed = ViewedModel(model, path.name, checker, weight_values=output is None)
    if reference:
        from onnx_doctor.comparing import comparison

        request = comparison.Request(given["inputs"], bindings, limits=limits_of(given), by_node=True)
        sides = comparison.Named(given["compare"].name, reference), comparison.Named(path.name, model)
        with _running(viewed, "difference", is_first=is_first), stage_bar() as progress:
            viewed.add_comparison(comparison.compare(*sides, request, progress), reference)
    if given["profile"]:
        from onnx_doctor.stats.measuring import Request, profile_of

        with _running(viewed, "time", is_first=is_first):
            analysis = checker.context(model).analysis
            viewed.add_profile(profile_of(analysis, Request(given["inputs"], limits=limits_of(given))))
    return viewed


@contextmanager
def _running(viewed: ViewedModel, name: str, *, is_first: bool) -> Iterator[None]:
    from onnx_doctor.running.errors import RunError
    from onnx_doctor.running.inputs.samples import InputError

    try:
        yield
    except (BindingError, InputError, RunError, UnreadableModelError) as error:
        if is_first:
            raise Failure("\n".join(map(printable, str(error).split("\n")))) from error
        viewed.add_failed_run(name, str(error))


def _input_files(given: dict[str, Any]) -> list[Path]:
    return [each for source in given["inputs"] for each in (source, *sorted(source.rglob("*.pb")))]


def _follow(path: Path, given: dict[str, Any], *, at_once: bool = False) -> FollowedFile:
    """A file that cannot be opened `at_once` ends the command. Later, the page says what is wrong."""
    from onnx_doctor.settings.files import possible_files
    from onnx_doctor.viewer.answers import RefusedError
    from onnx_doctor.viewer.following import FollowedFile

    def read() -> ViewedModel:
        is_first = at_once and not file.last_read
        try:
            return _open(path, None, given, is_first=is_first)
        except click.ClickException as error:
            if is_first:
                raise
            if isinstance(cause := error.__cause__, UnreadableModelError):
                raise UnreadableModelError(cause.cause, error.message) from error
            raise RefusedError(error.message) from error

    others = [*possible_files(path), *filter(None, [given["compare"]]), *_input_files(given)]
    file = FollowedFile([path, *others], read)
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
