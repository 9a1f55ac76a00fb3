"""The models that need no file: demos, large decoders, and the installed onnx package's backend tests."""

import os
import sys
from contextlib import suppress
from functools import cached_property
from io import BytesIO
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock, Thread
from zipfile import BadZipFile, ZipFile

import onnx
from onnx import ModelProto

from onnx_doctor.model.build import index_model
from onnx_doctor.model.index import Model
from onnx_doctor.storage.reader import read_model
from onnx_doctor.viewer.answers import RefusedError, ViewedModel
from onnx_doctor.viewer.decoders import DECODERS, Dimensions, large_decoder
from onnx_doctor.viewer.demos import DEMOS
from onnx_doctor.viewer.structure import Json

_COLLECTOR = Path(__file__).with_name("operator_cases.py")


def _cache_file() -> Path:
    folder = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(folder, "onnx-doctor", f"backend-tests-{onnx.__version__}.zip")


class Catalogue:
    """An id is `category/name`. The operator cases are made by code, so they are cached."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._worker: Thread | None = None
        self._progress = (0, 0)
        self._cases: dict[str, bytes] | None = None
        self._failure = ""

    @cached_property
    def _files(self) -> dict[str, tuple[str, Path]]:
        """The model name and the path of each whole model."""
        data = Path(onnx.__file__).with_name("backend") / "test" / "data"
        simple = {path.parent.name.removeprefix("test_"): path for path in data.glob("simple/*/model.onnx")}
        light = {path.stem.removeprefix("light_"): path for path in data.glob("light/*.onnx")}
        return {
            **{f"light/test_{name}": (path.stem, path) for name, path in sorted(light.items())},
            **{f"simple/test_{name}": (name, path) for name, path in sorted(simple.items())},
        }

    def poll(self) -> Json:
        """The tests, or those that are ready and the rest's progress. After a failure, it starts over."""
        ready = [
            *(_entry(f"large/{name}", _summary(size)) for name, size in DECODERS.items()),
            *(_entry(test, model) for test, (model, _) in self._files.items()),
        ]
        with self._lock:
            if self._cases is not None:
                return {"tests": [*ready, *(_entry(test, None) for test in self._cases)]}
            if self._failure:
                failure, self._failure, self._worker = self._failure, "", None
                raise RefusedError(f"onnx's test cases cannot be collected: {failure}")
            if self._worker is None:
                self._worker = Thread(target=self._load, daemon=True)
                self._worker.start()
            return {"done": self._progress[0], "total": self._progress[1], "ready": ready}

    def open(self, model_id: str) -> ViewedModel:
        category, _, name = model_id.partition("/")
        if category == "demo" and name in DEMOS:
            return ViewedModel(DEMOS[name](), f"{name} demo")
        if category == "large" and name in DECODERS:
            return ViewedModel(large_decoder(name), f"{name} (no weights)")
        return ViewedModel(self.model(model_id), name)

    def model(self, test: str) -> Model:
        if test in self._files:
            return read_model(self._files[test][1])
        if self._cases and test in self._cases:
            return index_model(ModelProto.FromString(self._cases[test]))
        raise RefusedError("There is no such model.")

    def _load(self) -> None:
        # Whatever is wrong with the cache, it is made anew; whatever else fails, the page must hear of it.
        with suppress(Exception):
            self._cases = _unpacked(_cache_file().read_bytes())
            return
        try:
            archive = self._collect()
            cases = _unpacked(archive)
        except (OSError, ValueError, BadZipFile, RefusedError) as error:
            self._failure = str(error)
            return
        with suppress(OSError, RuntimeError):
            _cache_file().parent.mkdir(parents=True, exist_ok=True)
            _cache_file().write_bytes(archive)
        self._cases = cases

    def _collect(self) -> bytes:
        """In another process, because the cases reseed NumPy and keep their test data in memory."""
        command = [sys.executable, "-P", str(_COLLECTOR)]
        with Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL) as process:
            assert process.stdout
            while line := process.stdout.readline().strip():
                done, total = line.split()
                self._progress = (int(done), int(total))
            rest = process.stdout.read()
        if process.returncode:
            raise RefusedError(rest.decode(errors="replace") or f"exit status {process.returncode}")
        return rest


def _unpacked(archive: bytes) -> dict[str, bytes]:
    with ZipFile(BytesIO(archive)) as opened:
        return {f"node/{name}": opened.read(name) for name in sorted(opened.namelist())}


def _summary(size: Dimensions) -> str:
    return f"{'mixture of experts (MoE)' if size.experts else 'language model'}, generated, no weights"


def _entry(test: str, model: str | None) -> Json:
    category, _, name = test.partition("/")
    return {"id": test, "name": name, "model": model or name, "category": category}
