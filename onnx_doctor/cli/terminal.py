"""Colour and encodings."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from onnx_doctor.model.text import printable

Command = TypeVar("Command", bound=Callable[..., Any])


def tolerate_any_console() -> None:
    """Write what the console's encoding lacks as escapes, instead of raising."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def color_option(command: Command) -> Command:
    """Add `--color`, which `click.echo` then obeys."""
    return click.option(
        "--color",
        type=click.Choice(["auto", "always", "never"]),
        is_flag=False,
        flag_value="always",
        expose_value=False,
        callback=_set_color,
        help="When to use colour. Without it, FORCE_COLOR and then NO_COLOR decide.",
    )(command)


def _set_color(ctx: click.Context, param: click.Parameter, when: str | None) -> None:
    if when in ("always", "never"):
        ctx.color = when == "always"
    elif os.environ.get("FORCE_COLOR", "0") not in ("", "0"):
        ctx.color = True
    elif os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        ctx.color = False


def warn(text: str) -> None:
    click.echo(f"{click.style('warning:', fg='yellow', bold=True)} {printable(text)}", err=True)
