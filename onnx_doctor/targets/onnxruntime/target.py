"""ONNX Runtime as a target. Settings hold one, so this module loads neither onnx nor the table."""

from __future__ import annotations
from onnx_doctor.targets.onnxruntime.tolerance import TOLERANCE

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from onnx_doctor.targets.onnxruntime.release import CPU, Release
from onnx_doctor.targets.target import Refusal, Target, Version, spell

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis
    from onnx_doctor.targets.onnxruntime.choice import Choice


@dataclass(frozen=True)
class OnnxRuntimeBuild(Target):
    """What the builds of ONNX Runtime share. They differ in their kernels."""

    title = "ONNX Runtime"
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

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.onnxruntime.refusals import refusals

        found = refusals(analysis, self.release(), self.device)
        return [each._replace(rule="cpu-fallback") if each.fails == "fallback" else each for each in found]


class OnnxRuntimeCpu(OnnxRuntimeBuild):
    name = "onnxruntime"
    verified = "Compared with the sessions that the Linux x86-64 wheels create."


@dataclass(frozen=True)
class OnnxRuntime(Target):
    """What `--ort` asks for: by default the installed release, with any provider."""

    provider: str = CPU
    """An execution provider. Its name may be cut short, as in `cuda`."""

    title = OnnxRuntimeBuild.title
    is_named = False
    tolerance = TOLERANCE

    @classmethod
    def versions(cls) -> Collection[Version]:
        return OnnxRuntimeCpu.versions()

    @property
    def resolved(self) -> Version:
        return self._choice().release.version

    @property
    def label(self) -> str:
        release, provider, _ = self._choice()
        suffix = "" if provider == CPU else f"-{provider.removesuffix('ExecutionProvider').lower()}"
        return f"{OnnxRuntimeCpu.name}{suffix}@{spell(release.version)}"

    def describe(self) -> str:
        release, provider, origin = self._choice()
        return f"Checking against {release} ({origin}), {provider}."

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.onnxruntime.refusals import refusals

        release, provider, _ = self._choice()
        return refusals(analysis, release, provider)

    def _choice(self) -> Choice:
        from onnx_doctor.targets.onnxruntime.choice import resolve

        return resolve(self.version, self.provider)
