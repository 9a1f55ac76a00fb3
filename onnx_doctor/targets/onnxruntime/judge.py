"""The real ONNX Runtime, on the CPU."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnx_doctor.targets.judging import Ruling, ask, install
from onnx_doctor.targets.onnxruntime.release import CPU
from onnx_doctor.targets.target import parse_version

SESSIONS = Path(__file__).with_name("sessions.py")


def install_release(version: str, folder: Path) -> None:
    install(folder, f"onnxruntime=={version}.*", "numpy<2" if parse_version(version) < (1, 19) else "numpy")


def judge(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    install_release(version, folder)
    return ask(SESSIONS, [folder, CPU], models, {})
