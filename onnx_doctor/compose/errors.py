"""Why an operation was refused."""


class CompositionError(ValueError):
    """The operation cannot give a correct model. The message names the cause."""
