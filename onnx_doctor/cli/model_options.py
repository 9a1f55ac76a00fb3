"""What the commands that look at one model share: opening it, and binding its inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.text import printable

if TYPE_CHECKING:
    from onnx_doctor.model.index import Model

Command = TypeVar("Command", bound=Callable[..., Any])


class Failure(click.ClickException):
    """The command could not do its work."""

    exit_code = 2


def binding_options(command: Command) -> Command:
    """Add `--dim` and `--input-shape`, passed as `dims` and `input_shapes`."""
    dim = click.option(
        "--dim", "dims", multiple=True, metavar="NAME=N", help="Give a named dimension a size."
    )
    input_shape = click.option(
        "--input-shape",
        "input_shapes",
        multiple=True,
        metavar="NAME=1,3,224,224",
        help="Give an input a shape. NAME= is a scalar.",
    )
    return dim(input_shape(command))


def load(path: Path) -> Model:
    from onnx_doctor.model.reader import read_model

    try:
        return read_model(path)
    except UnreadableModelError as error:
        raise Failure(printable(f"{path}: {error}")) from error


def bind(model: Model, dims: Sequence[str], input_shapes: Sequence[str]) -> Bindings:
    try:
        bindings = Bindings.parse(dims, input_shapes)
        bindings.validate(model)
    except BindingError as error:
        raise click.UsageError(str(error)) from error
    return bindings
