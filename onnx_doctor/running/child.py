"""The process that holds the runtimes. It is run as a script, and imports nothing of this package.

It answers each request on its input with one reply, and ends when that input closes.
"""

import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Protocol

Arrays = dict[Any, Any]

OPTIMIZED = "optimized.onnx"
"""In the folder of a trace, the graph that ONNX Runtime made of the model."""
_KEEP_NODES = {f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "ROCM", "WebGpu", "Azure")}
"""Others may compile nodes, and ONNX Runtime does not load a model that it is to save and cannot."""


class Session(Protocol):
    def run(self, feed: Arrays, outputs: list[str]) -> Sequence[Any]: ...


class OnnxRuntime:
    def __init__(
        self,
        model: bytes | str,
        folder: str,
        threads: int,
        provider: str,
        optimizes: bool,
        is_part: bool,
        spins: bool,
        trace: str,
        config: Mapping[str, str],
    ) -> None:
        import onnxruntime as ort

        ort.set_default_logger_severity(4)
        options = ort.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
        options.intra_op_num_threads = threads
        if not spins:
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if trace:
            options.enable_profiling, options.profile_file_prefix = True, str(Path(trace, "events"))
            if provider in _KEEP_NODES:
                options.optimized_model_filepath = str(Path(trace, OPTIMIZED))
                options.add_session_config_entry(
                    "session.optimized_model_external_initializers_file_name", "weights"
                )
        for key, text in config.items():
            options.add_session_config_entry(key, text)
        if not optimizes:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        if is_part:  # there may be thousands, and each would keep threads and buffers of its own
            options.intra_op_num_threads = 1
            options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        # Its fallback would quietly run the model on the CPU where the provider cannot start.
        self._session = ort.InferenceSession(model, options, providers=[provider], enable_fallback=False)
        if provider not in self._session.get_providers():
            raise ImportError(f"{provider} is installed, but does not start on this machine.")

    def run(self, feed: Arrays, outputs: list[str]) -> Sequence[Any]:
        return list(self._session.run(outputs, feed))


class OpenVino:
    def __init__(self, model: bytes | str, folder: str, threads: int, *_: object) -> None:
        import openvino

        os.chdir(folder)  # where it looks for the data of a model that has no path
        core = openvino.Core()
        settings = {"INFERENCE_NUM_THREADS": threads} if threads else {}
        self._compiled = core.compile_model(core.read_model(model), "CPU", settings)

    def run(self, feed: Arrays, outputs: list[str]) -> Sequence[Any]:
        read = {name for port in self._compiled.inputs for name in port.get_names()}
        results = self._compiled({name: feed[name] for name in feed if name in read})
        return [results[name] for name in outputs]


class Evaluator:
    def __init__(self, model: bytes | str, folder: str, *_: object) -> None:
        import onnx
        from onnx.reference import ReferenceEvaluator

        proto = onnx.load_from_string(model if isinstance(model, bytes) else Path(model).read_bytes())
        onnx.load_external_data_for_model(proto, folder)
        self._evaluator = ReferenceEvaluator(proto)

    def run(self, feed: Arrays, outputs: list[str]) -> Sequence[Any]:
        return list(self._evaluator.run(outputs, feed))


_RUNTIMES = {"onnxruntime": OnnxRuntime, "openvino": OpenVino, "onnx": Evaluator}


class Host:
    def __init__(self) -> None:
        self._loaded: dict[int, tuple[Session, Mapping[str, Any], Mapping[str, Any]]] = {}
        """By key, a session with the slots of its inputs and of its outputs."""
        self.is_loading = False
        self._load_seconds = 0.0

    def providers(self) -> list[str]:
        import onnxruntime

        return list(onnxruntime.get_available_providers())

    def run(
        self,
        new: Mapping[int, Any],
        keys: Sequence[int],
        slots: Arrays,
        wanted: set[Any],
        over: Iterable[int],
    ) -> Arrays:
        """Load `new`, run `keys` in turn, each on the slots that those before it filled, and drop `over`."""
        try:
            self.is_loading = True
            for key, (package, arguments, inputs, outputs) in new.items():
                import_module(package)  # which is no part of the time to load
                start = time.perf_counter()
                self._loaded[key] = _RUNTIMES[package](*arguments), inputs, outputs
                self._load_seconds = time.perf_counter() - start
            self.is_loading = False
            steps = [self._loaded[key] for key in keys]
            last_read = {slot: at for at, (_, inputs, _) in enumerate(steps) for slot in inputs.values()}
            for at, (session, inputs, outputs) in enumerate(steps):
                results = session.run({name: slots[slot] for name, slot in inputs.items()}, list(outputs))
                slots.update(zip(outputs.values(), results, strict=True))
                for slot in (*inputs.values(), *outputs.values()):
                    if last_read.get(slot, at) == at and slot not in wanted:
                        slots.pop(slot, None)
            return {slot: slots[slot] for slot in wanted}
        finally:
            self.drop(over)

    def durations(self, key: int, slots: Arrays, seconds: float, most: int) -> list[float]:
        """Of one run of a loaded program, and of more until `seconds` are over."""
        session, inputs, outputs = self._loaded[key]
        feed, names = {name: slots[slot] for name, slot in inputs.items()}, list(outputs)
        taken: list[float] = []
        end = time.perf_counter() + seconds
        while not taken or (len(taken) < most and time.perf_counter() < end):
            start = time.perf_counter()
            session.run(feed, names)
            taken.append(time.perf_counter() - start)
        return taken

    def usage(self) -> tuple[float, int | None]:
        return self._load_seconds, _peak_bytes()

    def drop(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._loaded.pop(key, None)


def _peak_bytes() -> int | None:
    if sys.platform == "linux":  # where getrusage starts from the peak of the parent
        return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) * 1024
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None


def _listen(requests: IO[bytes], waiting: "queue.SimpleQueue[Any]") -> None:
    """In a thread of its own, so that the process ends with its parent even in a run that hangs."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    finally:
        os._exit(0)


OUT_OF_MEMORY = 12
"""The exit status, as in errno."""


def _limit_memory(most: int) -> None:
    if sys.platform == "linux":  # elsewhere, this limit does not count mapped memory
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        most = most or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
        resource.setrlimit(resource.RLIMIT_DATA, (most if hard < 0 else min(most, hard), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _serve(most_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO then sends none
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a runtime may print
    host, waiting = Host(), queue.SimpleQueue[Any]()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, waiting), daemon=True).start()
    _limit_memory(most_bytes)
    while True:
        method, arguments = waiting.get()
        try:
            reply = "result", getattr(host, method)(*arguments)
        except (ImportError, MemoryError) as error:
            reply = "missing" if isinstance(error, ImportError) else "memory", str(error)
        except Exception as error:  # noqa: BLE001 - the runtimes' exceptions share no base class
            reply = "load" if host.is_loading else "run", str(error) or type(error).__name__
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del arguments, reply


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
