"""The real onnxruntime-web, on Chromium's software adapter for WebGPU."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnx_doctor.targets.judging import Ruling
from onnx_doctor.targets.web.browser import load_each

BUNDLE = "ort.webgpu.min.mjs"


def judge(version: str, models: Sequence[Path], folder: Path, level: str = "basic") -> Iterator[Ruling]:
    """Optimizations beyond the basic ones come after nodes are placed, and would rename them in the log."""
    options = {"executionProviders": ["webgpu"], "logSeverityLevel": 0, "graphOptimizationLevel": level}
    return load_each(version, models, folder, BUNDLE, options)
