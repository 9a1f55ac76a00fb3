"""Why a run gave no result."""

import re

_PREAMBLE = r"(?s)^.*Status Message: |^\[ONNXRuntimeError\] : \d+ : \w+ : "
_PLACE_IN_SOURCE = r"\S+\.(?:h|cc|cpp):\d+ (?:[^()\n]*::[^()\n]*\((?:[^()]|\([^()]*\))*\)|\w+)"
_REST_OF_SIGNATURE = r"^(?: const)?(?: \[with [^\]]*\])? ?"
_ASSERTION = r"(?s)^.* was false\. (?=\S)"


class RunError(RuntimeError):
    """Nothing can be said of the model: the runtime is missing, crashed, or passed a limit."""


class LimitError(RunError):
    """The run took too long, or too much memory."""


class ModelError(RunError):
    """The runtime refused the model or failed in it. The text is the runtime's own."""

    def __init__(self, message: str, is_at_load: bool) -> None:
        super().__init__(message)
        self.is_at_load = is_at_load

    @property
    def reason(self) -> str:
        """As a sentence, without the status codes and the C++ that ONNX Runtime puts before it."""
        text = re.split(_PLACE_IN_SOURCE, re.sub(_PREAMBLE, "", str(self)))[-1]
        text = re.sub(_ASSERTION, "", re.sub(_REST_OF_SIGNATURE, "", text))
        return f"{' '.join((text.strip() or str(self)).split()).rstrip('.')}."
