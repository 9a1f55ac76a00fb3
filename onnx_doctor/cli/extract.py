"""`onnx-doctor extract`."""

from pathlib import Path

import click

from onnx_doctor.cli.composing import output_option, refusals, save
from onnx_doctor.cli.lists import split_names, taking_lists
from onnx_doctor.cli.options import load


@click.command("extract", cls=taking_lists("--inputs", "--outputs", paths=1))
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@output_option
@click.option("--inputs", multiple=True, metavar="NAME...", help="The values at which the part starts.")
@click.option("--outputs", multiple=True, metavar="NAME...", help="The values at which it ends.")
@click.option("--around", metavar="NAME", help="Take what is near this node, value or finding's location.")
@click.option(
    "--depth", type=click.IntRange(min=0), metavar="N", help="How far --around reaches.  [default: 2]"
)
@click.option(
    "--random-weights", is_flag=True, help="Replace what was learned, and strip metadata, to share the part."
)
def command(
    path: Path,
    output: Path,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    around: str | None,
    depth: int | None,
    random_weights: bool,
) -> None:
    """Cut a part out of a model.

    Without --inputs or --outputs, that side keeps those of the model's own ports that the part needs.
    """
    from onnx_doctor.edit_commands.operations import Selection, prepare_extract

    if depth is not None and around is None:
        raise click.UsageError("--depth needs --around.")
    if not (inputs or outputs or random_weights) and around is None:
        raise click.UsageError("Give --inputs, --outputs, --around or --random-weights.")
    model = load(path)
    starts, ends = (split_names(names, model.graph.values) for names in (inputs, outputs))
    selection = Selection(starts, ends, around, 2 if depth is None else depth, random_weights)
    with refusals():
        save(*prepare_extract(model, output, selection))
