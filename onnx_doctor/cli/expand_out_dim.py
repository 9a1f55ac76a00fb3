"""`onnx-doctor expand-out-dim`."""

import re
from pathlib import Path

import click

from onnx_doctor.cli.composing import output_option, refusals, save
from onnx_doctor.cli.options import load


class _TakesNegativeNumbers(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click takes `-1` for an option. With a space in front it is an argument, and still a number."""
        pairs = zip(["", *args], args, strict=False)
        spaced = [
            f" {arg}" if re.fullmatch(r"-\d+", arg) and before not in ("-o", "--output") else arg
            for before, arg in pairs
        ]
        return super().parse_args(ctx, spaced)


@click.command("expand-out-dim", cls=_TakesNegativeNumbers)
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("axis", type=int)
@output_option
def command(path: Path, axis: int, output: Path) -> None:
    """Add an axis of 1 to every output, at the index AXIS. -1 puts it last."""
    from onnx_doctor.checking.rewrite import Rewrite
    from onnx_doctor.editing.composing.expanding import expand_outputs

    with refusals():
        rewrite = Rewrite(output, load(path))
        save(rewrite, expand_outputs(rewrite.sources[0], axis))
