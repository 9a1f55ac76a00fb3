"""Many tasks over several processes, where a process that dies costs only its own task.

`concurrent.futures` gives up on the whole pool when one worker dies, and cannot say whose task it was.
"""

from __future__ import annotations

import multiprocessing
import pickle
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
Initializer = Callable[[], None]

_SECONDS_TO_CLEAN_UP = 5
_FORKS = sys.platform == "linux"  # a fork has everything imported already


def in_workers(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    count: int,
    lost: Callable[[Task, str], Result],
    initializer: Initializer | None = None,
) -> Generator[Result, None, None]:
    """`map(work, tasks)`. For a task whose worker died, `lost` is told how and gives the result.

    `initializer` runs first in each worker that is a new interpreter. A fork has its parent's state.
    """
    unassigned = iter(range(len(tasks)))
    workers: dict[Connection, _Worker[Task, Result]] = {}
    busy: dict[Connection, int] = {}
    results: dict[int, Result] = {}

    def assign(connection: Connection | None) -> None:
        if (index := next(unassigned, None)) is None:
            return
        if connection is None:
            worker = _Worker(work, tasks, list(workers), initializer)
            connection = worker.connection
            workers[connection] = worker
        busy[connection] = index
        with suppress(OSError):  # a dead worker shows when its result is read
            connection.send(index)

    try:
        for _ in range(min(count, len(tasks))):
            assign(None)
        for due in range(len(tasks)):
            while due not in results:
                ready = wait(list(busy))
                for connection in [each for each in busy if each in ready]:
                    index = busy.pop(connection)
                    try:
                        results[index] = connection.recv()
                    except (EOFError, OSError):
                        results[index] = lost(tasks[index], workers.pop(connection).cause_of_death())
                    assign(connection if connection in workers else None)
            yield results.pop(due)
    finally:
        for connection, worker in workers.items():
            worker.stop(is_busy=connection in busy)


class _Worker(Generic[Task, Result]):
    def __init__(
        self,
        work: Callable[[Task], Result],
        tasks: Sequence[Task],
        others: list[Connection],
        initializer: Initializer | None,
    ) -> None:
        context: Any = multiprocessing.get_context("fork" if _FORKS else "spawn")
        self.connection, far_end = context.Pipe()
        if _FORKS:
            self.process = context.Process(
                target=_serve, args=(work, tasks, far_end, [*others, self.connection])
            )
        else:
            self.process = context.Process(
                target=_serve_afresh, args=(initializer, pickle.dumps((work, tasks)), far_end)
            )
        self.process.start()
        far_end.close()

    def cause_of_death(self) -> str:
        self.connection.close()
        self.process.join()
        status = self.process.exitcode
        if status >= 0:
            return f"exited with status {status}"
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"

    def stop(self, *, is_busy: bool) -> None:
        self.connection.close()
        if is_busy:
            self.process.terminate()
        self.process.join(_SECONDS_TO_CLEAN_UP)
        self.process.kill()
        self.process.join()


def _serve_afresh(initializer: Initializer | None, job: bytes, connection: Connection) -> None:
    """Unpickling the job imports onnx, so it has to wait until the new interpreter is prepared."""
    if initializer:
        initializer()
    work, tasks = pickle.loads(job)
    _serve(work, tasks, connection, [])


def _serve(
    work: Callable[[Task], Result], tasks: Sequence[Task], connection: Connection, inherited: list[Connection]
) -> None:
    # Ctrl-C is the parent's to handle. It ends a worker by an exception, so that a fix can clean up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for each in inherited:  # or the pipes would stay open after the parent is gone
        each.close()
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            while True:
                connection.send(work(tasks[connection.recv()]))
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
