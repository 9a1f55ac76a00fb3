"""onnxruntime-gpu as a target."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.targets.onnxruntime.release import CUDA, Release
from onnx_doctor.targets.onnxruntime.table import kernels_by_release, known_releases
from onnx_doctor.targets.onnxruntime.target import OnnxRuntimeBuild
from onnx_doctor.targets.target import Version

if TYPE_CHECKING:
    from onnx_doctor.targets.onnxruntime.loading import DeviceLimits

TABLE = Path(__file__).with_name("table.json")


class OnnxRuntimeCuda(OnnxRuntimeBuild):
    name = "onnxruntime-cuda"
    verified = "Compared with where onnxruntime-gpu places nodes, on stand-ins for CUDA. No GPU was used."
    device = CUDA

    @classmethod
    @cache
    def releases(cls) -> Mapping[Version, Release]:
        return {
            each: known_releases()[each].rebuilt({CUDA: own})
            for each, own in kernels_by_release(TABLE).items()
        }

    @classmethod
    def device_limits(cls) -> DeviceLimits:
        from onnx_doctor.targets.cuda.limits import LIMITS

        return LIMITS
