"""`onnx-doctor edit`."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import click

from onnx_doctor.cli.composing import output_option, refusals, runtime_option, save
from onnx_doctor.cli.options import load
from onnx_doctor.text.wording import quote


@click.command("edit")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@output_option
@click.option("--dim", multiple=True, metavar="NAME=N", help="Fix a dynamic dimension to one size.")
@click.option(
    "--input-shape",
    multiple=True,
    metavar="NAME=batch,3,224,224",
    help="Give an input a shape. A number fixes an axis, a name frees or names it, and ? frees it.",
)
@click.option("--rename", multiple=True, metavar="OLD=NEW", help="Rename an input or an output.")
@click.option("--rename-dim", multiple=True, metavar="OLD=NEW", help="Rename a dimension.")
@click.option("--opset", type=int, metavar="N", help="Convert to this opset, newer or older.")
@click.option("--ir-version", type=int, metavar="N", help="Set the IR version.")
@click.option("--external-data", is_flag=True, help="Move the weights to one data file beside OUT.")
@click.option("--inline-data", is_flag=True, help="Move external data into OUT.")
@runtime_option
def command(path: Path, output: Path, external_data: bool, inline_data: bool, **flags: Any) -> None:
    """Change a model's input shapes, names, versions or storage, and not what it computes."""
    from onnx_doctor.edit_commands.operations import Changes, prepare_edit

    if external_data and inline_data:
        raise click.UsageError("Give --external-data or --inline-data, not both.")
    model = load(path)
    ports = {port.name for port in (*model.graph.inputs, *model.graph.outputs)}
    changes = Changes(
        {name: _number(name, text) for name, text in _pairs("--dim", "NAME=N", flags["dim"]).items()},
        {
            name: [_size(part.strip()) for part in text.split(",")] if text.strip() else []
            for name, text in _pairs("--input-shape", "NAME=SIZES", flags["input_shape"], ports).items()
        },
        _pairs("--rename", "OLD=NEW", flags["rename"], ports),
        _pairs("--rename-dim", "OLD=NEW", flags["rename_dim"]),
        flags["opset"],
        flags["ir_version"],
        external_data if external_data or inline_data else None,
    )
    with refusals():
        save(*prepare_edit(model, output, changes, flags["targets"]))


def _pairs(flag: str, form: str, given: Sequence[str], known: Container[str] = ()) -> dict[str, str]:
    """A name may hold `=`, so the text is split after a known name, or else at its last `=`."""
    pairs: dict[str, str] = {}
    for text in given:
        cuts = [at for at, character in enumerate(text) if character == "=" and at]
        if not cuts:
            raise click.UsageError(f"{flag} takes {form}, not {quote(text)}.")
        at = next((at for at in cuts if text[:at] in known), cuts[-1])
        if pairs.setdefault(text[:at], text[at + 1 :]) != text[at + 1 :]:
            raise click.UsageError(f"{flag} is given twice for {quote(text[:at])}.")
    return pairs


def _is_whole(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def _number(name: str, text: str) -> int:
    if not _is_whole(text.strip()):
        raise click.UsageError(f"--dim fixes {quote(name)} to one whole number, not to {quote(text)}.")
    return int(text)


def _size(text: str) -> int | str:
    if _is_whole(text):
        return int(text)
    if text not in ("?", "-1") and not any(character.isalpha() for character in text):
        raise click.UsageError(f"--input-shape takes whole numbers, names and ?, not {quote(text)}.")
    return text
