"""ONNX Runtime as a target. Settings hold one, so this module loads neither onnx nor the table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from onnx_doctor.targets.onnxruntime.release import CPU
from onnx_doctor.targets.target import Refusal

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis


@dataclass(frozen=True)
class OnnxRuntime:
    version: str | None = None
    """`X.Y` or `X.Y.Z`. By default the installed release, else the newest known."""
    provider: str = CPU
    """An execution provider. Its name may be cut short, as in `cuda`."""

    def describe(self) -> str:
        from onnx_doctor.targets.onnxruntime.choice import resolve

        release, provider, origin = resolve(self.version, self.provider)
        return f"Checking against {release} ({origin}), {provider}."

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.onnxruntime.choice import resolve
        from onnx_doctor.targets.onnxruntime.refusals import refusals

        release, provider, _ = resolve(self.version, self.provider)
        return refusals(analysis, release, provider)
