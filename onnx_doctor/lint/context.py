"""What a check may ask about, beyond its subject."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from onnx_doctor.analysis.bindings import Bindings

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis
    from onnx_doctor.lint.finding import Hit
    from onnx_doctor.model.index import Model

Result = TypeVar("Result")


class Options(NamedTuple):
    """The settings that change what rules find."""

    bindings: Bindings = Bindings()
    weights: bool = False
    """Whether rules may stream whole weights."""
    ort_version: str | None = None
    ort_provider: str = "CPUExecutionProvider"


class Context:
    """One model under check."""

    def __init__(self, model: Model, options: Options | None = None) -> None:
        self.model = model
        self.options = options or Options()
        self.hits: dict[str, list[Hit]] = {}
        """By code, of the rules that have run to their end."""
        self._shared: dict[object, Any] = {}

    @cached_property
    def analysis(self) -> Analysis:
        from onnx_doctor.analysis.inference.result import analyse

        return analyse(self.model, self.options.bindings)

    @property
    def is_analysed(self) -> bool:
        return "analysis" in vars(self)

    def shared(self, compute: Callable[[Context], Result]) -> Result:
        """`compute(self)`, worked out once for all the rules that ask."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        result: Result = self._shared[compute]
        return result


class LatestContext:
    """Hands out the same `Context` while the same model is asked for, so that no rule runs on it twice."""

    def __init__(self) -> None:
        self._latest: Context | None = None

    def __call__(self, model: Model, options: Options | None = None) -> Context:
        latest, options = self._latest, options or Options()
        if latest is None or latest.model is not model or latest.options != options:
            latest = self._latest = Context(model, options)
        return latest
