"""The inputs and the limits of a run. `check` holds them without loading anything that runs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

Inputs = str | os.PathLike[str] | Mapping[str, Any]
"""Those of one run, or a folder with several."""


class Limits(NamedTuple):
    seconds: float = 300
    """For loading a model and running it once."""
    gibibytes: float = 0
    """0 stands for three quarters of the machine's memory."""


class RunOptions(NamedTuple):
    """What `check --run` is given."""

    inputs: tuple[Path | Mapping[str, Any], ...] = ()
    limits: Limits = Limits()

    @classmethod
    def of(cls, inputs: Inputs | Sequence[Inputs], limits: Limits) -> Self:
        sources = [inputs] if isinstance(inputs, str | os.PathLike | Mapping) else inputs
        return cls(tuple(each if isinstance(each, Mapping) else Path(each) for each in sources), limits)
