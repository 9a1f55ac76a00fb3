"""`onnx-doctor prefix`."""

from pathlib import Path

import click

from onnx_doctor.cli.composing import output_option, refusals, save
from onnx_doctor.cli.options import load
from onnx_doctor.cli.terminal import Command

_SWITCHES = {
    "nodes": "Keep the names of nodes.",
    "edges": "Keep the names of the values between nodes.",
    "inputs": "Keep the names of the model's inputs.",
    "outputs": "Keep the names of the model's outputs.",
    "initializers": "Keep the names of initializers.",
    "value_infos": "Keep the names of value_info entries, unless their value is renamed.",
    "functions": "Keep the names of local functions.",
}


def _switches(command: Command) -> Command:
    for category, explanation in reversed(_SWITCHES.items()):
        word = category.replace("_", "-")
        flags = f"--no-{word}", f"--no-rename-{word}"
        command = click.option(*flags, category, is_flag=True, help=explanation)(command)
    return command


@click.command("prefix")
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("prefix")
@output_option
@_switches
def command(path: Path, prefix: str, output: Path, **kept: bool) -> None:
    """Put PREFIX in front of a model's names, in its subgraphs too."""
    from onnx_doctor.checking.rewrite import Rewrite
    from onnx_doctor.editing.composing.prefixing import Categories, prefix_model
    from onnx_doctor.text.wording import counted

    # A value_info would otherwise drag along the very value that was to keep its name.
    kept["value_infos"] |= kept["edges"] or kept["initializers"]
    categories = Categories(**{category: not keep for category, keep in kept.items()})
    with refusals():
        rewrite = Rewrite(output, load(path))
        rewrite.keeps_graph = True
        renames = prefix_model(rewrite.sources[0], prefix, categories)
        save(rewrite, [f"Prefixed {counted(len(renames), 'value')}."])
