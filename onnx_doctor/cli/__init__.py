"""The command tree. A command's module is imported only when that command runs."""

import gc
import importlib
import os
import sys

import click

from onnx_doctor import __version__
from onnx_doctor.cli.startup import OutdatedOnnxError, prepare_process
from onnx_doctor.cli.terminal import tolerate_any_console
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.text.crashes import describe_crash
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import printable, quote

_BY_JOB = {
    "Find and fix faults": {
        "check": "Find, and with --fix repair, what is wrong with models.",
        "contract": "Work out which input sizes a model accepts.",
        "compare": "Run two models, and find where their results part.",
        "diff": "Show what differs between two models.",
    },
    "Understand a model": {
        "stats": "Count a model's nodes, parameters, FLOPs and memory.",
        "inspect": "Describe a model, or one node or value in it.",
        "view": "Open a model in the offline viewer.",
        "vscode": "Write or install the VS Code extension.",
        "dot": "Draw a model with Graphviz.",
    },
    "Change a model": {
        "edit": "Change a model's input shapes, names, versions or storage.",
        "extract": "Cut a part out of a model.",
        "merge": "Join two models into one.",
        "prefix": "Put a prefix on a model's names.",
        "expand-out-dim": "Add an axis of 1 to every output.",
    },
    "Look things up": {
        "explain": "Describe a rule, with examples.",
        "list-rules": "List all rules.",
        "targets": "List the runtimes that --target can name.",
    },
}
COMMANDS = [name for commands in _BY_JOB.values() for name in commands]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            hint = did_you_mean(args[0], COMMANDS) or " To check a model, run `onnx-doctor check PATH`."
            ctx.fail(f"No such command {quote(args[0])}.{hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        """Ctrl-C and a closed pipe end quietly, with the status that a shell gives for their signals."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
            ctx.exit(141)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in _BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="onnx-doctor")
def main() -> None:
    """A fast linter and fixer for ONNX models."""


def run() -> None:
    """The entry point of a process that does nothing else."""
    tolerate_any_console()
    try:
        prepare_process()
        # Click would expand globs on Windows, also those that are meant for --exclude or `inspect`.
        arguments = map(os.path.expanduser, sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
        main(list(arguments), prog_name="onnx-doctor")
    except Exception as error:  # noqa: BLE001 - Python's own status 1 would read as "the model has errors"
        is_ours = not isinstance(error, OSError | UnreadableModelError | OutdatedOnnxError)
        problem = f"Internal error: {describe_crash(error)}" if is_ours else f"Error: {error}"
        click.echo(printable(problem), err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # spares the exit a last collection over every index
