"""onnxruntime-web's WebGPU bundle as a target."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.targets.onnxruntime.release import WEBGPU, Release, Row, without_types
from onnx_doctor.targets.onnxruntime.table import device_releases
from onnx_doctor.targets.onnxruntime.target import OnnxRuntimeBuild
from onnx_doctor.targets.target import Refusal, Version
from onnx_doctor.targets.web.target import OnnxRuntimeWeb

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

TABLE = Path(__file__).with_name("table.json")


def _in_bundle(kernel: Row) -> Row | None:
    """Its CPU provider is smaller than that of the plain WebAssembly build."""
    return None if kernel[0] == "ai.onnx.ml" else without_types(kernel, "float4e2m1")


class OnnxRuntimeWebGpu(OnnxRuntimeBuild):
    name = "onnxruntime-webgpu"
    title = OnnxRuntimeWeb.title
    verified = "Compared with where it places nodes in Chromium, on a software adapter. No GPU was used."
    device = WEBGPU

    @classmethod
    @cache
    def releases(cls) -> Mapping[Version, Release]:
        every = device_releases(TABLE, WEBGPU)
        return {version: release.reduced(cls.title, _in_bundle) for version, release in every.items()}

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.web.javascript import of_ports

        return [*super().refusals(analysis), *of_ports(analysis, self)]
