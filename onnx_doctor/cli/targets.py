"""`onnx-doctor targets`, and the option that names targets."""

import json
from collections.abc import Callable, Sequence

import click

from onnx_doctor.cli.terminal import Command
from onnx_doctor.targets.target import Target, TargetError, spell, spell_all


def target_option(purpose: str) -> Callable[[Command], Command]:
    return click.option(
        "--target",
        "targets",
        multiple=True,
        metavar="NAME[@VERSION]",
        callback=_parsed,
        shell_complete=_complete,
        help=f"{purpose} Repeatable, or `all`. See `onnx-doctor targets`.",
    )


def _parsed(
    _context: click.Context, _option: click.Parameter, texts: Sequence[str]
) -> tuple[Target, ...] | None:
    if not texts:
        return None
    from onnx_doctor.targets.names import parse_targets

    try:
        return parse_targets(word for text in texts for word in text.split(","))
    except TargetError as error:
        raise click.BadParameter(str(error)) from error


def _complete(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from onnx_doctor.targets.names import TARGETS

    return [name for name in (*TARGETS, "all") if name.startswith(start)]


@click.command("targets")
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text", help="A list, or JSON.")
def command(output_format: str) -> None:
    """List the runtimes that --target can name."""
    from onnx_doctor.targets.names import TARGETS

    if output_format == "json":
        rows = [
            {"name": name, "versions": [*map(spell, sorted(each.versions()))], "verified": each.verified}
            for name, each in TARGETS.items()
        ]
        click.echo(json.dumps(rows, indent=2))
        return
    for name, each in TARGETS.items():
        click.echo(f"{click.style(name, bold=True)}  {spell_all(each.versions())}\n  {each.verified}")
