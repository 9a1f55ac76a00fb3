"""ONNX Runtime as a target. Settings hold one, so this module loads neither onnx nor the table."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, ClassVar

from onnx_doctor.targets.onnxruntime.release import CPU, TITLE, Release
from onnx_doctor.targets.onnxruntime.tolerance import TOLERANCE
from onnx_doctor.targets.target import Refusal, Target, Version

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis
    from onnx_doctor.targets.onnxruntime.loading import DeviceLimits


class OnnxRuntimeBuild(Target):
    """What the builds of ONNX Runtime share. They differ in their kernels."""

    title = TITLE
    tolerance = TOLERANCE
    device: ClassVar[str] = CPU
    """The execution provider that gets the first pick of nodes."""

    @classmethod
    def releases(cls) -> Mapping[Version, Release]:
        from onnx_doctor.targets.onnxruntime.table import known_releases

        return known_releases()

    @classmethod
    def versions(cls) -> Collection[Version]:
        return cls.releases().keys()

    def release(self) -> Release:
        return self.releases()[self.resolved]

    @classmethod
    def device_limits(cls) -> DeviceLimits:
        return {}

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.onnxruntime.refusals import refusals

        found = refusals(analysis, self.release(), self.device, self.device_limits())
        return [each._replace(rule="cpu-fallback") if each.fails == "fallback" else each for each in found]


class OnnxRuntimeCpu(OnnxRuntimeBuild):
    name = "onnxruntime"
    verified = "Compared with the sessions that the Linux x86-64 wheels create."
