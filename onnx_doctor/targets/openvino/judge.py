"""The real OpenVINO, on the CPU."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnx_doctor.targets.judging import Ruling, ask, install


def judge(version: str, models: Sequence[Path], folder: Path) -> Iterator[Ruling]:
    install(folder, f"openvino=={version}.*")
    # Importing it sends telemetry, unless this file in the user's home says no.
    consent = folder / "intel/openvino_telemetry"
    consent.parent.mkdir(exist_ok=True)
    consent.write_text("0", "utf-8")
    home = dict.fromkeys(("HOME", "LOCALAPPDATA"), str(folder))
    return ask(Path(__file__).with_name("compiling.py"), [folder], models, home)
