"""What a check may ask about, beyond its subject."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from onnx_doctor.analysis.bindings import Bindings

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis
    from onnx_doctor.analysis.ranges.solver import Ranges
    from onnx_doctor.model.index import Model
    from onnx_doctor.running.limits import RunOptions
    from onnx_doctor.running.properties.examination import Examination
    from onnx_doctor.targets.target import Target

Result = TypeVar("Result")


class Options(NamedTuple):
    """The settings that change what rules find."""

    bindings: Bindings = Bindings()
    weights: bool = False
    """Whether rules may stream whole weights."""
    targets: tuple[Target, ...] = ()
    """The runtimes that the rules about runtimes ask."""
    run: RunOptions | None = None
    """With these, rules may run the model."""


class Context:
    """One model under check."""

    def __init__(
        self, model: Model, options: Options | None = None, analysis: Analysis | None = None
    ) -> None:
        self.model = model
        self.options = options or Options()
        self._analysis: list[Analysis | Exception] = [analysis] if analysis else []
        """Empty until it is asked for. Contexts that differ only in their targets share the list."""
        self._shared: dict[object, Any] = {}

    @property
    def analysis(self) -> Analysis:
        if not self._analysis:
            from onnx_doctor.analysis.inference.result import analyse

            try:
                self._analysis.append(analyse(self.model, self.options.bindings))
            except Exception as error:  # noqa: BLE001 - or each rule that asks would run it again
                self._analysis.append(error)
        if isinstance(outcome := self._analysis[0], Exception):
            raise outcome
        return outcome

    @cached_property
    def ranges(self) -> Ranges:
        from onnx_doctor.analysis.ranges.solver import Ranges

        return Ranges(self.analysis, self.options.weights)

    @cached_property
    def examination(self) -> Examination:
        from onnx_doctor.running.limits import RunOptions
        from onnx_doctor.running.properties.examination import Examination

        return Examination(self.analysis, self.options.run or RunOptions())

    @property
    def is_examined(self) -> bool:
        return "examination" in vars(self)

    @property
    def is_analysed(self) -> bool:
        return bool(self._analysis)

    def release(self) -> None:
        """Free the index and all that was worked out. Only the proto is of use afterwards."""
        self._analysis.clear()
        self._shared.clear()
        vars(self).pop("ranges", None)
        vars(self).pop("examination", None)
        from onnx_doctor.model.build import dismantle

        dismantle(self.model)

    def for_targets(self, *targets: Target) -> Context:
        other = Context(self.model, self.options._replace(targets=targets))
        other._analysis = self._analysis
        return other

    def shared(self, compute: Callable[[Context], Result]) -> Result:
        """`compute(self)`, worked out once for all the rules that ask."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        result: Result = self._shared[compute]
        return result
