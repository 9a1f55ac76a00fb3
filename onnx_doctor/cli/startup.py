"""Start-up, which is most of a typical run.

`import onnx` loads NumPy and protobuf's text formats, which takes longer than checking most models,
and a check needs only onnx's protos and its compiled core. So the command line stands an unrun
`onnx` module in for the package. It hands out the protos and the submodules, and the package's own
`__init__` runs in it as soon as anything else is asked for.

That relies on how onnx is laid out, so the first import tries it, and runs `__init__` at once if it fails.
This is for a process of our own. Importing `onnx_doctor` as a library changes nothing about onnx.
"""

import gc
import importlib
import importlib.util
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

OLDEST_ONNX = "1.24"
"""As in `pyproject.toml`."""


class OutdatedOnnxError(Exception):
    """Installing another package can downgrade onnx. The text names both versions."""


def prepare_process() -> None:
    """Raises `OutdatedOnnxError`."""
    if "onnx" not in sys.modules and (spec := importlib.util.find_spec("onnx")) and spec.origin:
        _refuse_outdated_onnx(Path(spec.origin).parent.parent)
        sys.meta_path.insert(0, _DeferringImporter(spec))
    # An index is millions of objects that live until the end, so frequent collections free nothing.
    gc.set_threshold(1_000_000, 2, 2)


def _refuse_outdated_onnx(site: Path) -> None:
    """By the record beside the package, which a nightly build has under another name.

    An old onnx may fail to import beside a new NumPy or protobuf, and `importlib.metadata` is slow to import.
    """
    versions = [record.stem.split("-")[1] for record in site.glob("onnx-[0-9]*-info")]
    if versions and _release(installed := max(versions, key=_release)) < _release(OLDEST_ONNX):
        raise OutdatedOnnxError(
            f"onnx {installed} is installed, and onnx-doctor needs {OLDEST_ONNX} or later. "
            f'Run `pip install "onnx>={OLDEST_ONNX}"`, or give onnx-doctor an environment of its own.'
        )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


class _DeferringImporter:
    """A finder and a loader, for the package `onnx` alone."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "onnx":
            return None
        ours = copy(self._spec)
        ours.loader = self  # type: ignore[assignment]
        return ours

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return importlib.util.module_from_spec(self._spec)

    def exec_module(self, package: ModuleType) -> None:
        package.__spec__ = self._spec
        run_body = _defer_body(package, self._spec)
        if not _works_without_body(package):
            run_body()


def _works_without_body(onnx: ModuleType) -> bool:
    """Whether the protos, the schemas and the inference, which are all that a check uses, are there."""
    with suppress(Exception):
        return bool(onnx.ModelProto and onnx.defs.has("Add") and onnx.shape_inference.infer_node_outputs)
    return False


def _defer_body(package: ModuleType, spec: ModuleSpec) -> Callable[[], None]:
    """Returns what runs it."""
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
    return run_body
