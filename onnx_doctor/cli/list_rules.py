"""`onnx-doctor list-rules`."""

import shutil

import click

from onnx_doctor.cli.options import plugin_option, plugins_for
from onnx_doctor.cli.terminal import color_option
from onnx_doctor.reporters.rule_pages import as_json, table


@click.command("list-rules")
@click.option(
    "--output-format", type=click.Choice(["text", "json"]), default="text", help="A table, or JSON."
)
@plugin_option
@color_option
def command(output_format: str, references: tuple[str, ...]) -> None:
    """List all rules, those of plugins included."""
    rules = list(plugins_for(references).rules)
    if output_format == "json":
        click.echo(as_json(rules), nl=False)
    else:
        click.echo(table(rules, shutil.get_terminal_size().columns))
