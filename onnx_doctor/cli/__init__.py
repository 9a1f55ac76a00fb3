"""The command tree. A command's module is imported only when that command runs."""

import importlib

import click

from onnx_doctor import __version__

COMMANDS = {
    "check": "Find, and with --fix repair, what is wrong with models.",
    "explain": "Describe a rule, with examples.",
    "list-rules": "List all rules.",
    "stats": "Count a model's nodes, parameters, FLOPs and memory.",
    "inspect": "Describe a model, or one node or value in it.",
    "dot": "Draw a model with Graphviz.",
    "view": "Open a model in the offline viewer.",
    "merge": "Join two models into one.",
    "prefix": "Put a prefix on a model's names.",
    "expand-out-dim": "Add an axis of 1 to every output.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="onnx-doctor")
def main() -> None:
    """A fast linter and fixer for ONNX models."""


def run() -> None:
    """The entry point of a process that does nothing else."""
    main(prog_name="onnx-doctor")
