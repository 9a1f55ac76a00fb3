"""onnxruntime-web's WebGPU bundle as a target."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.targets.onnxruntime.release import CPU, WEBGPU, Release
from onnx_doctor.targets.onnxruntime.table import kernels_by_release, known_releases
from onnx_doctor.targets.onnxruntime.target import OnnxRuntimeBuild
from onnx_doctor.targets.target import Refusal, Version
from onnx_doctor.targets.web.target import OnnxRuntimeWeb

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

TABLE = Path(__file__).with_name("webgpu_table.json")
CPU_TABLE = Path(__file__).with_name("webgpu_cpu_table.json")
"""The bundle's CPU provider is smaller than that of the plain WebAssembly build."""


class OnnxRuntimeWebGpu(OnnxRuntimeBuild):
    name = "onnxruntime-webgpu"
    title = OnnxRuntimeWeb.title
    verified = "Compared with where it places nodes in Chromium, on a software adapter. No GPU was used."
    tolerance = OnnxRuntimeWeb.tolerance
    device = WEBGPU

    @classmethod
    @cache
    def releases(cls) -> Mapping[Version, Release]:
        own, cpu = kernels_by_release(TABLE), kernels_by_release(CPU_TABLE)
        return {
            version: known_releases()[version].rebuilt({WEBGPU: own[version], CPU: cpu[version]}, cls.title)
            for version in own
        }

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.ports import ports, refusal_of_port
        from onnx_doctor.targets.web.javascript import of_ports

        optional = [
            refusal_of_port(port, info, f"a type that the WebGPU build of {self} does not have")
            for port, info in ports(analysis)
            if info.kind == "optional"
        ]
        return [*super().refusals(analysis), *of_ports(analysis, self), *optional]
