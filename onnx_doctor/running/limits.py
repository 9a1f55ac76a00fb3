"""The limits of a run. `check` holds them without loading anything that runs."""

from typing import NamedTuple


class Limits(NamedTuple):
    seconds: float = 300
    """For loading a model and running it once."""
    gibibytes: float = 0
    """0 stands for three quarters of the machine's memory."""
