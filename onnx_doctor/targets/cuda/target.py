"""onnxruntime-gpu as a target."""

from collections.abc import Mapping
from pathlib import Path

from onnx_doctor.targets.onnxruntime.release import CUDA, Release
from onnx_doctor.targets.onnxruntime.table import device_releases
from onnx_doctor.targets.onnxruntime.target import OnnxRuntimeBuild
from onnx_doctor.targets.target import Version

TABLE = Path(__file__).with_name("table.json")


class OnnxRuntimeCuda(OnnxRuntimeBuild):
    name = "onnxruntime-cuda"
    verified = "Compared with where onnxruntime-gpu places nodes, on stand-ins for CUDA. No GPU was used."
    device = CUDA

    @classmethod
    def releases(cls) -> Mapping[Version, Release]:
        return device_releases(TABLE, CUDA)
