"""Why a change was refused."""


class EditError(ValueError):
    """The change cannot give a correct model. The message names the cause."""
