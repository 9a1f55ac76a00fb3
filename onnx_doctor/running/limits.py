"""The limits of a run. `check` holds them without loading anything that runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Limits(NamedTuple):
    seconds: float = 300
    """For loading a model and running it once."""
    gibibytes: float = 0
    """0 stands for three quarters of the machine's memory."""


class RunOptions(NamedTuple):
    """What `check --run` is given."""

    inputs: tuple[Path | Mapping[str, Any], ...] = ()
    limits: Limits = Limits()
