"""What the commands that know about rules share: `--plugin`."""

import click

from onnx_doctor.cli.terminal import Command, warn
from onnx_doctor.lint.plugins import Plugins, load_plugins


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
