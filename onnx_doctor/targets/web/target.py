"""onnxruntime-web as a target."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from onnx_doctor.targets.onnxruntime.release import Release
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.onnxruntime.target import OnnxRuntimeBuild
from onnx_doctor.targets.onnxruntime.tolerance import WEB_TOLERANCE
from onnx_doctor.targets.target import Refusal, Version

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

_VERSIONS = ((1, 31),)


class OnnxRuntimeWeb(OnnxRuntimeBuild):
    name = title = "onnxruntime-web"
    verified = "Compared with the sessions that its WebAssembly build creates in Chromium."
    tolerance = WEB_TOLERANCE

    @classmethod
    @cache
    def releases(cls) -> Mapping[Version, Release]:
        return {
            version: known_releases()[version].without_type("float4e2m1", cls.title) for version in _VERSIONS
        }

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.web.javascript import of_ports, of_size

        return [*super().refusals(analysis), *of_ports(analysis, self), *of_size(analysis.model, self)]
