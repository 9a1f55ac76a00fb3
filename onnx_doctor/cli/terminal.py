"""Colour, encodings and progress bars."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from onnx_doctor.text.wording import printable

if TYPE_CHECKING:
    from rich.progress import Progress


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


@contextmanager
def progress_bar(
    title: str, least: int = 0, *, transient: bool = False
) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of `(done, total)`. The bar appears once the total turns out to reach `least`."""
    with ExitStack() as stack:
        bar: Progress | None = None

        def report(done: int, total: int) -> None:
            nonlocal bar
            if total < least:
                return
            if bar is None:
                from rich.console import Console
                from rich.progress import Progress

                console = Console(stderr=True)
                is_unseen = transient and not console.is_terminal
                bar = stack.enter_context(Progress(console=console, transient=transient, disable=is_unseen))
                bar.add_task(title, total=total)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield report


@contextmanager
def stage_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function of `(title, done, total)`. Each title gets a bar of its own, which then goes away."""
    with ExitStack() as stack:
        bars: dict[str, Callable[[int, int], None]] = {}

        def report(title: str, done: int, total: int) -> None:
            if title not in bars:
                stack.close()
                bars.clear()
                bars[title] = stack.enter_context(progress_bar(title, transient=True))
            bars[title](done, total)

        yield report if sys.stderr.isatty() else lambda *_: None


def add_to_step_summary(markdown: str) -> None:
    """Where GitHub Actions has one."""
    from onnx_doctor.reporters import step_summary

    try:
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            step_summary.append_text(Path(path), markdown)
    except OSError as error:
        warn(f"$GITHUB_STEP_SUMMARY cannot be written: {error.strerror}.")
