"""What may be relied on when a model is rewritten."""

from onnx_doctor.analysis.inference.declarable import declarable_facts
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Model, Value


class InvariantFacts:
    """Types, shapes and constants that hold whatever a caller overrides."""

    def __init__(self, model: Model) -> None:
        evaluation = reading(model, use_defaults=False)
        self._analysis = Analysis(evaluation, [])
        self._is_agreed = not evaluation.disagreeing

    def info(self, value: Value | None) -> Info:
        """Where onnx and the runtime infer different shapes, what the two have in common."""
        if not self._is_agreed and value in (both := declarable_facts(self._analysis.model)).disputed:
            return both.info(value)
        return self._analysis.info(value)
