"""Running models in a child process, so that a crash, a hang or a flood of memory is only an error."""

from __future__ import annotations

import itertools
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from onnx_doctor.running import child
from onnx_doctor.running.errors import LimitError, ModelError, RunError
from onnx_doctor.running.limits import Limits
from onnx_doctor.running.runtimes import USUAL, Runtime

Slots = Mapping[Any, Any]
"""Arrays, under the keys that the programs' ports are tied to."""

_OUT_OF_MEMORY = re.compile(r"bad[_ ]alloc|Failed to allocate|Cannot allocate memory|Unable to allocate")
_WATCH_SECONDS = 0.1


@dataclass(eq=False)
class Program:
    """A model or a part of one, ready for a runtime."""

    model: bytes | str
    """Serialized, or the path of its file."""
    folder: Path
    """What the locations of its weights start from."""
    runtime: Runtime
    inputs: Mapping[str, Hashable]
    """By port, the slot that it reads."""
    outputs: Mapping[str, Hashable]
    is_part: bool = True
    is_reloaded: bool = False
    """Whether each run loads it anew, so that it draws the same random numbers."""
    threads: int = 0
    """0 leaves the number to the runtime."""
    spins: bool = False
    """Whether idle threads may stay busy, as they do by default. That slows down whatever runs next."""
    trace: str = ""
    """A folder for ONNX Runtime's optimized graph, and for its profile once the program is dropped."""
    key: int = field(default_factory=itertools.count().__next__)


class Runner:
    """Use it in a `with` block. The process starts on first use, and again after it has died."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: set[int] = set()
        self._deadline: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """End the process, and with it free all that it has loaded."""
        process, self._process, self._loaded = self._process, None, set()
        if process:
            process.kill()
            with suppress(OSError), process:  # closing its input may find the pipe broken
                pass

    def providers(self) -> list[str]:
        USUAL.require_installed()
        return list(self._ask("providers"))

    def run(
        self,
        programs: Sequence[Program],
        slots: Slots,
        wanted: Collection[Hashable] | None = None,
        *,
        keep: bool = True,
    ) -> dict[Any, Any]:
        """Run them in turn, and return the `wanted` slots: by default, all outputs of the last.

        They stay loaded, if `keep`. Raises `ModelError` where the fault is the model's, else `RunError`.
        """
        new = {each.key: each for each in programs if each.key not in self._loaded}
        over = {each.key for each in programs if each.is_reloaded or not keep}
        read = {slot for each in programs for slot in each.inputs.values()}.union(wanted or ())
        for runtime in {each.runtime for each in new.values()}:
            runtime.require_installed()
        self._loaded -= over
        try:
            results: dict[Any, Any] = self._ask(
                "run",
                {key: _recipe(program) for key, program in new.items()},
                [each.key for each in programs],
                {slot: slots[slot] for slot in read if slot in slots},
                set(programs[-1].outputs.values() if wanted is None else wanted),
                over,
            )
        except ModelError as error:
            self._loaded |= set() if error.is_at_load else new.keys() - over
            raise
        self._loaded |= new.keys() - over
        return results

    def durations(self, program: Program, slots: Slots, seconds: float = 0, most: int = 1) -> list[float]:
        """The seconds of each run of a program that `run` has loaded: at least one, for about `seconds`."""
        return list(self._ask("durations", program.key, slots, seconds, most))

    def usage(self) -> tuple[float, int | None]:
        """The seconds of the last load, and the most memory that the process has held, where it is known."""
        seconds, peak = self._ask("usage")
        return seconds, peak

    def drop(self, programs: Iterable[Program]) -> None:
        if keys := self._loaded.intersection(program.key for program in programs):
            self._loaded -= keys
            self._ask("drop", keys)

    def _ask(self, method: str, *arguments: object) -> Any:
        process = self._process or self._start()
        assert process.stdin and process.stdout
        self._deadline = deadline = time.monotonic() + self.limits.seconds
        try:
            pickle.dump((method, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            outcome, content = pickle.load(process.stdout)  # from our own process, never from a file
        except (EOFError, OSError, pickle.UnpicklingError):
            status = process.wait()
            self.stop()
            raise (self._too_slow() if time.monotonic() > deadline else self._death(status)) from None
        finally:
            self._deadline = None
        if outcome == "result":
            return content
        if outcome == "missing":
            raise RunError(f"The runtime cannot be used: {content}")
        if outcome == "memory" or _OUT_OF_MEMORY.search(content):
            self.stop()
            raise self._too_large()
        raise ModelError(content, is_at_load=outcome == "load")

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = process = subprocess.Popen(
            # -P keeps the script's folder, where `errors.py` is ours, from shadowing other modules.
            [sys.executable, "-P", child.__file__, str(int(self.limits.gibibytes * 2**30))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
        threading.Thread(target=self._watch, args=[process], daemon=True).start()
        return process

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while self._process is process:
            if (deadline := self._deadline) and time.monotonic() > deadline:
                process.kill()
            time.sleep(_WATCH_SECONDS)

    def _too_slow(self) -> RunError:
        return LimitError(
            f"The runtime took more than {self.limits.seconds:g} s for one run. --timeout raises that limit."
        )

    def _too_large(self) -> RunError:
        limit = f"{self.limits.gibibytes:g} GiB" if self.limits.gibibytes else "3/4 of this machine's memory"
        return LimitError(f"The runtime ran out of memory. Its limit is {limit}, which --max-memory raises.")

    def _death(self, status: int) -> RunError:
        if status == child.OUT_OF_MEMORY:
            return self._too_large()
        if status >= 0:
            return RunError(f"The runtime crashed, with exit status {status}.")
        hint = " The system does that when memory runs out." if status == -signal.SIGKILL else ""
        return RunError(
            f"The runtime crashed: it was ended by signal {-status} ({signal.strsignal(-status)}).{hint}"
        )


def _recipe(program: Program) -> object:
    _, package, provider, optimizes, config = program.runtime
    settings = (provider, optimizes, program.is_part, program.spins, program.trace, dict(config))
    arguments = (program.model, str(program.folder), program.threads, *settings)
    return package, arguments, dict(program.inputs), dict(program.outputs)
