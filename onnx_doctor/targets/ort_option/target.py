"""That runtime as a target. Every check holds one, so this module loads neither onnx nor a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.onnxruntime.release import CPU, CUDA
from onnx_doctor.targets.target import Refusal, Target, Version, spell

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis
    from onnx_doctor.targets.ort_option.choice import Choice


@dataclass(frozen=True, init=False)
class OnnxRuntime(Target):
    """By default the installed release. Its fallbacks keep the rule of their cause."""

    provider: str = CPU
    """An execution provider. Its name may be cut short, as in `cuda`."""

    is_named: ClassVar[bool] = False

    def __init__(self, version: str | None = None, provider: str = CPU) -> None:
        super().__init__(**{**vars(TARGETS["onnxruntime"]), "version": version})
        object.__setattr__(self, "provider", provider)

    @property
    def resolved(self) -> Version:
        return self._choice().release.version

    @property
    def is_tested(self) -> bool:
        return self._choice().stand_in is None

    @property
    def label(self) -> str:
        release, provider, _, stand_in = self._choice()
        if stand_in:
            return stand_in.label
        suffix = "" if provider == CPU else f"-{provider.removesuffix('ExecutionProvider').lower()}"
        return f"{self.name}{suffix}@{spell(release.version)}"

    def describe(self) -> str:
        release, provider, origin, _ = self._choice()
        return f"Checking against {release} ({origin}), {provider}."

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.cuda.limits import LIMITS
        from onnx_doctor.targets.onnxruntime.refusals import of_release

        release, provider, _, stand_in = self._choice()
        if stand_in:
            return stand_in.refusals(analysis)
        return of_release(analysis, release, provider, LIMITS if provider == CUDA else {})

    def _choice(self) -> Choice:
        from onnx_doctor.targets.ort_option.choice import resolve

        return resolve(self.version, self.provider)
