"""Why a run gave no result."""


class RunError(RuntimeError):
    """Nothing can be said of the model: the runtime is missing, crashed, or passed a limit."""


class ModelError(RunError):
    """The runtime refused the model or failed in it. The text is the runtime's own."""

    def __init__(self, message: str, is_at_load: bool) -> None:
        super().__init__(message)
        self.is_at_load = is_at_load
