"""The options that several commands share, and opening the model that they name."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.cli.terminal import Command, warn
from onnx_doctor.diagnostics_providers import load_plugins
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from onnx_doctor.model.index import Model


class Failure(click.ClickException):
    """The command could not do its work."""

    exit_code = 2


review_format_option = click.option(
    "--output-format",
    type=click.Choice(["text", "json", "markdown", "github"]),
    default="text",
    show_default=True,
    help="Markdown suits a comment on a pull request.",
)


def binding_options(command: Command) -> Command:
    """Add `--dim`, `--input-shape` and `--input-value`, passed as the keywords of `bind`."""
    dim = click.option(
        "--dim",
        "dims",
        multiple=True,
        metavar="NAME=SIZES",
        help="Give a dimension a size, or a set of them: 8, 1..512, 32..1024:32 or 1,8.",
    )
    input_shape = click.option(
        "--input-shape",
        "input_shapes",
        multiple=True,
        metavar="NAME=1,3,224,224",
        help="Give an input a shape. NAME= is a scalar.",
    )
    input_value = click.option(
        "--input-value",
        "input_values",
        multiple=True,
        metavar="NAME=V",
        help="Give an input of one element a value.",
    )
    return dim(input_shape(input_value(command)))


def load(path: Path) -> Model:
    from onnx_doctor.storage.reader import read_model

    try:
        return read_model(path)
    except UnreadableModelError as error:
        raise Failure(printable(f"{path}: {error}")) from error


def bind(
    model: Model, dims: Sequence[str], input_shapes: Sequence[str], input_values: Sequence[str]
) -> Bindings:
    try:
        bindings = Bindings.parse(dims, input_shapes, input_values)
        bindings.validate(model)
    except BindingError as error:
        raise click.UsageError(str(error)) from error
    return bindings


def plugin_option(command: Command) -> Command:
    """Add `--plugin`, passed as `references`."""
    return click.option(
        "--plugin",
        "references",
        multiple=True,
        metavar="MODULE:CLASS",
        help="Load a provider, beside those that are installed.",
    )(command)


def plugins_for(references: tuple[str, ...]) -> Plugins:
    plugins = load_plugins(references)
    for problem in plugins.problems:
        warn(problem)
    return plugins
