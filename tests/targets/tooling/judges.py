"""The real runtime behind each target. A judge installs it into a folder of its own, and offers it models."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from onnx_doctor.targets.onnxruntime.release import CPU, CUDA
from onnx_doctor.targets.target import parse_version
from tests.targets.tooling.browser import load_each
from tests.targets.tooling.cuda_stand_ins import install_on_stand_ins
from tests.targets.tooling.rulings import Ruling, ask, install

Judge = Callable[[str, Sequence[Path], Path], Iterator[Ruling]]
"""From a version, models and an empty folder to a ruling for each model."""

WEBGPU_BUNDLE = "ort.webgpu.min.mjs"
_SESSIONS = Path(__file__).with_name("sessions.py")


def cpu_requirements(version: str) -> list[str]:
    """Releases before 1.19 were built for NumPy 1, and do not say so."""
    return [f"onnxruntime=={version}.*", "numpy<2" if parse_version(version) < (1, 19) else "numpy"]


def ask_cpu(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    install(folder, *cpu_requirements(version))
    return ask(_SESSIONS, [folder, CPU], models, {})


def ask_cuda(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    return ask(_SESSIONS, [folder, CUDA], models, install_on_stand_ins(version, folder))


def ask_web(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    return load_each(version, models, folder, "ort.wasm.min.mjs", {"executionProviders": ["wasm"]})


def ask_webgpu(version: str, models: Sequence[Path], folder: Path, level: str = "basic") -> Iterator[Ruling]:
    """Optimizations beyond the basic ones come after nodes are placed, and would rename them in the log."""
    options = {"executionProviders": ["webgpu"], "logSeverityLevel": 0, "graphOptimizationLevel": level}
    return load_each(version, models, folder, WEBGPU_BUNDLE, options)


def ask_openvino(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    install(folder, f"openvino=={version}.*")
    # Importing it sends telemetry, unless this file in the user's home says no.
    consent = folder / "intel/openvino_telemetry"
    consent.parent.mkdir(exist_ok=True)
    consent.write_text("0", "utf-8")
    home = dict.fromkeys(("HOME", "LOCALAPPDATA"), str(folder))
    return ask(Path(__file__).with_name("compiling.py"), [folder], models, home)


def ask_opencv(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    install(folder, f"opencv-python-headless=={version}.*")
    return ask(Path(__file__).with_name("nets.py"), [folder], models, {"OPENCV_LOG_LEVEL": "SILENT"})


JUDGES: dict[str, Judge] = {
    "onnxruntime": ask_cpu,
    "onnxruntime-cuda": ask_cuda,
    "onnxruntime-web": ask_web,
    "onnxruntime-webgpu": ask_webgpu,
    "openvino": ask_openvino,
    "opencv": ask_opencv,
}
