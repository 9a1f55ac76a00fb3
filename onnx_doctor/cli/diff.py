"""`onnx-doctor diff`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.changes import formats
from onnx_doctor.changes.formats import Compared, Report
from onnx_doctor.changes.listing import compare
from onnx_doctor.checking.checker import Checker
from onnx_doctor.checking.git import GitError
from onnx_doctor.checking.preflight import PreflightError, runtime_descriptions, validate_bindings
from onnx_doctor.cli.options import Failure, binding_options, load, plugins_for, review_format_option
from onnx_doctor.cli.project import settings_finder
from onnx_doctor.cli.targets import target_option
from onnx_doctor.cli.terminal import add_to_step_summary, color_option, progress_bar
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.reporters import github
from onnx_doctor.settings.files import SettingsError
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.changes.change import Change
    from onnx_doctor.changes.revision import Revision
    from onnx_doctor.model.index import Model
    from onnx_doctor.targets.target import Target

_FAILS: dict[str, Callable[[Change], bool]] = {
    "breaking": lambda change: change.breaking,
    "any": lambda _: True,
    "never": lambda _: False,
}
_NO_MODEL = (Path("/dev/null"), Path(os.devnull))
"""What `git difftool` passes for a file that was added or removed."""


@click.command("diff")
@click.argument("paths", metavar="OLD NEW", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--base", metavar="REV", help="Compare the models under the paths with this git revision.")
@click.option("--weights", is_flag=True, help="Say how far the values of each weight have moved.")
@target_option("Say whether this runtime still runs the model.")
@binding_options
@click.option(
    "--fail-on",
    type=click.Choice(list(_FAILS)),
    default="breaking",
    show_default=True,
    help="Which changes give exit status 1.",
)
@review_format_option
@click.option("-v", "--verbose", is_flag=True, help="Show every change, with names in full.")
@color_option
def command(
    paths: tuple[Path, ...], base: str | None, fail_on: str, output_format: str, verbose: bool, **options: Any
) -> None:
    """Show what differs between two models.

    A change is breaking if a caller of OLD can fail with NEW. With --base REV, the arguments are any
    number of models and directories, and by default the working directory.
    """
    if base is None and len(paths) != 2:
        raise click.UsageError("Name two models, OLD and NEW, or a git revision with --base.")
    with _refusals():
        run = _Run(**options)
        report = run.two_files(*paths) if base is None else run.since(base, paths or (Path(),))
    if output_format == "github":
        _annotate(report, _FAILS[fail_on])
    elif output_format == "json":
        click.echo(formats.as_json(report, by_file=base is not None), nl=False)
    elif output_format == "markdown":
        click.echo(formats.as_markdown(report), nl=False)
    else:
        click.echo(formats.as_text(report, verbose=verbose), nl=False)
    click.get_current_context().exit(int(any(map(_FAILS[fail_on], report.changes))) if report.is_whole else 2)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except BindingError as error:
        raise click.UsageError(str(error)) from error
    except (GitError, PreflightError, SettingsError, UnreadableModelError) as error:
        raise Failure(printable(str(error))) from error


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except (GitError, UnreadableModelError) as error:
        raise Failure(printable(f"{place}: {error}")) from error


class _Run:
    def __init__(
        self,
        weights: bool,
        targets: tuple[Target, ...] | None,
        dims: Sequence[str],
        input_shapes: Sequence[str],
        input_values: Sequence[str],
    ) -> None:
        self._weights = weights
        self._bindings = Bindings.parse(dims, input_shapes, input_values)
        self._plugins = plugins_for(())
        self._finder = settings_finder(self._plugins, {"targets": targets, "weights": weights or None})

    def two_files(self, old: Path, new: Path) -> Report:
        validate_bindings(self._bindings, [path for path in (new, old) if path not in _NO_MODEL])
        before, after = (None if path in _NO_MODEL else load(path) for path in (old, new))
        return Report(
            [self._compared(before, after, new if after else old, f"{old} -> {new}")], self._weights
        )

    def since(self, base: str, paths: Sequence[Path]) -> Report:
        """A model that cannot be read does not keep the others from being compared."""
        from onnx_doctor.changes.revision import Revision

        revision = Revision(base)
        models = revision.models(paths, self._finder)
        validate_bindings(self._bindings, models)
        compared, errors = [], [*map(printable, revision.obstacles(paths, self._finder))]
        for path in models:
            try:
                compared += self._if_changed(path, revision, base)
            except Failure as error:
                errors.append(error.message)
        for message in errors:
            click.echo(github.inert(f"error: {message}"), err=True)
        return Report(compared, self._weights, is_whole=not errors)

    def _if_changed(self, path: Path, revision: Revision, base: str) -> list[Compared]:
        name = revision.name_of(path)
        with ExitStack() as copies:
            if revision.is_left_out(name):
                with _naming(f"{path} in git's index"):
                    new: Model | None = copies.enter_context(revision.staged_model(name))
            else:
                new = None if revision.has(name) and not os.path.lexists(path) else load(path)
            if new and not revision.differs(name, new):
                return []
            with _naming(f"{path} at {base}"):
                old = copies.enter_context(revision.old_model(name)) if revision.has(name) else None
                return [self._compared(old, new, path, f"{path}, since {base}")]

    def _compared(self, old: Model | None, new: Model | None, path: Path, title: str) -> Compared:
        """Both are checked with the settings for `path`."""
        settings = self._finder.for_file(path)
        runtime_descriptions([settings])  # it refuses a runtime that is not on record
        checker = partial(Checker, path, settings, self._bindings, self._plugins)
        with progress_bar("Comparing weights", transient=True) as progress:
            return Compared(
                str(path), title, compare(old, new, checker, weights=self._weights, progress=progress)
            )


def _annotate(report: Report, fails: Callable[[Change], bool]) -> None:
    click.echo(formats.as_annotations(report, fails), nl=False)
    click.echo(report.verdict, err=True)
    add_to_step_summary(formats.as_markdown(report))
