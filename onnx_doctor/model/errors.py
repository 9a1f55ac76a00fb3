"""What goes wrong with a model's file."""


class UnreadableModelError(ValueError):
    """The file is no model, or its bytes cannot be had.

    `cause` is the name of the `FILE` rule that describes it.
    """

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause
        self.message = message

    def __str__(self) -> str:
        return self.message


class UnwritableModelError(ValueError):
    """The model was not saved, and nothing on disk has changed. The text says why."""
