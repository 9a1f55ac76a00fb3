"""What may be relied on when a model is rewritten, and how its sizes are spelled."""

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.dims import Dim, plain, symbol_name
from onnx_doctor.analysis.inference.assurance import assurance
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Model, Value

_LONGEST_EXPRESSION = 60


class Known:
    """Types, shapes and constants that hold whatever a caller overrides."""

    def __init__(self, model: Model) -> None:
        evaluation = Evaluation(model, Bindings(), use_defaults=False)
        self._analysis = Analysis(evaluation, [])
        self._is_agreed = not evaluation.disagreeing

    def info(self, value: Value | None) -> Info:
        """Where onnx and the runtime infer different shapes, what the two have in common."""
        if not self._is_agreed and value in (assured := assurance(self._analysis.model)).disputed:
            return assured.info(value)
        return self._analysis.info(value)


def spell(dim: Dim) -> int | str | None:
    """A number, a name, or an expression such as `4*batch` if it is short enough to read."""
    text = plain(dim)
    is_unwieldy = isinstance(text, str) and len(text) > _LONGEST_EXPRESSION and not symbol_name(dim)
    return None if is_unwieldy else text
