"""A progress bar on standard error."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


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
            bar.update(bar.task_ids[0], completed=done)

        yield report
