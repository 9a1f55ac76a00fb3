"""The real onnxruntime-web, on WebAssembly."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnx_doctor.targets.judging import Ruling
from onnx_doctor.targets.web.browser import load_each


def judge(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    return load_each(version, models, folder, "ort.wasm.min.mjs", {"executionProviders": ["wasm"]})
