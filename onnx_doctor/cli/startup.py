"""Start-up, which is most of a typical run.

`import onnx` loads NumPy and protobuf's text formats, which takes longer than checking most models,
and a check needs only onnx's protos and its compiled core. So the command line stands an unrun
`onnx` module in for the package. It hands out the protos and the submodules, and the package's own
`__init__` runs in it as soon as anything else is asked for.

That relies on how onnx is laid out, so any release but the tested one is imported in the usual way.
This is for a process of our own. Importing `onnx_doctor` as a library changes nothing about onnx.
"""

import atexit
import gc
import importlib
import importlib.util
import os
import re
import sys
import threading
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

OLDEST_ONNX = "1.24"
"""As in `pyproject.toml`."""
TESTED_ONNX = "1.24"


class OutdatedOnnxError(Exception):
    """Installing another package can downgrade onnx. The text names both versions."""


def prepare_process() -> None:
    """Raises `OutdatedOnnxError`."""
    if "onnx" not in sys.modules and (spec := importlib.util.find_spec("onnx")) and _is_tested(spec):
        sys.modules["onnx"] = _deferred(spec)
        _defer_pure_python_protobuf()
    else:
        _refuse_outdated_onnx()
    # An index is millions of objects that live until the end, so frequent collections free nothing.
    gc.set_threshold(1_000_000, 2, 2)


def leave(status: int) -> None:
    """Exit without taking every module and schema apart, which is a twentieth of a typical run.

    It returns if a thread or a plugin, which reads models through onnx-ir, may count on the usual shutdown.
    """
    if threading.active_count() == 1 and "onnx_ir" not in sys.modules:
        with suppress(OSError, ValueError, AttributeError):  # Python deals with a closed or missing stream
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)


def _is_tested(spec: ModuleSpec) -> bool:
    """Told by the record beside the package, as `importlib.metadata` is slow to import."""
    return spec.origin is not None and any(
        Path(spec.origin).parent.parent.glob(f"onnx-{TESTED_ONNX}.*.dist-info")
    )


def _defer_pure_python_protobuf() -> None:
    """Protobuf imports its pure-Python messages even where it uses compiled ones. Let them load on use."""
    name = "google.protobuf.internal.python_message"
    if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        vars(sys.modules["google.protobuf.internal"])["python_message"] = module


def _refuse_outdated_onnx() -> None:
    """It does not import onnx: an old one may fail at that, beside a new NumPy or protobuf."""
    from importlib.metadata import distributions

    installed = next(iter(distributions(name="onnx")), None)  # a nightly build has another name
    if installed and _release(installed.version) < _release(OLDEST_ONNX):
        raise OutdatedOnnxError(
            f"onnx {installed.version} is installed, and onnx-doctor needs {OLDEST_ONNX} or later. "
            f'Run `pip install "onnx>={OLDEST_ONNX}"`, or give onnx-doctor an environment of its own.'
        )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _deferred(spec: ModuleSpec) -> ModuleType:
    package = importlib.util.module_from_spec(spec)
    lock = threading.RLock()
    has_started = False

    def run_body() -> None:
        """Other threads wait for the end. The body itself may ask for a name, and comes back here."""
        nonlocal has_started
        with lock:
            if not has_started and spec.loader:
                has_started = True
                try:
                    spec.loader.exec_module(package)
                except BaseException:
                    has_started = False  # as after any failed import, the next use tries again
                    raise
                del package.__getattr__

    def attribute(name: str) -> object:
        if name[:1].isupper():
            protos = importlib.import_module("onnx.onnx_pb")
            if hasattr(protos, name):
                return vars(package).setdefault(name, getattr(protos, name))
        elif name.isidentifier() and not name.startswith("__") and importlib.util.find_spec(f"onnx.{name}"):
            # No lock: the body may be waiting for a submodule that this thread is importing.
            return importlib.import_module(f"onnx.{name}")
        if not name.startswith("__") or name in ("__version__", "__all__"):
            run_body()
        if name not in vars(package):
            raise AttributeError(f"module 'onnx' has no attribute {name!r}")
        return vars(package)[name]

    package.__getattr__ = attribute  # type: ignore[method-assign]
    return package
