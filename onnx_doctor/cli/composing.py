"""What the commands that compose models share: the output file, and checking what goes into it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onnx_doctor.cli.options import Failure
from onnx_doctor.cli.targets import target_option
from onnx_doctor.cli.terminal import progress_bar
from onnx_doctor.model.errors import UnreadableModelError, UnwritableModelError
from onnx_doctor.text.wording import byte_size, counted, printable

if TYPE_CHECKING:
    from onnx_doctor.checking.rewrite import Rewrite

_SLOW_TO_WRITE = 256 << 20

output_option = click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    type=click.Path(path_type=Path, readable=False),
    help="The file to write. It may be an input.",
)

runtime_option = target_option("The runtime that has to take the result, in place of ONNX Runtime.")


@contextmanager
def refusals() -> Iterator[None]:
    from onnx_doctor.editing.errors import EditError

    try:
        yield
    except (EditError, UnreadableModelError, UnwritableModelError) as error:
        lines = [*map(printable, str(error).split("\n")), "Nothing was written."]
        raise Failure("\n".join(lines)) from error


def save(rewrite: Rewrite, notes: Sequence[str]) -> None:
    with progress_bar("Writing", _SLOW_TO_WRITE) as progress:
        *data_files, path = rewrite.write(progress)
    for note in (*notes, *rewrite.notes):
        click.echo(printable(note))
    sizes = [f"{printable(str(each))} ({byte_size(each.stat().st_size)})" for each in (path, *data_files)]
    click.echo(f"Wrote {', '.join(sizes)}.")
    if rewrite.inherited_errors:
        errors = counted(rewrite.inherited_errors, "error")
        click.echo(f"Warning: it inherits {errors}, which `onnx-doctor check` lists.", err=True)
