"""The inputs of one run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from onnx_doctor.analysis.structure.data_flow import is_fed
from onnx_doctor.model.index import Model, Value
from onnx_doctor.text.wording import printable

Feed = dict[str, Any]
"""NumPy arrays by the model's input names, and a list of them for a sequence. Strings are `str` objects."""


class InputError(ValueError):
    """Inputs cannot be read, do not fit the model, or cannot be generated for it."""


class Sample(NamedTuple):
    feed: Feed
    label: str
    """Such as `batch=2, seq=7, padded`, or the name of a file."""
    sizes: dict[str, int]
    """By the label of each dynamic axis."""
    is_generated: bool
    is_padded: bool = False


def fed_inputs(model: Model) -> dict[str, Value]:
    """By name, the inputs that have no default."""
    return {port.name: port.value for port in model.graph.inputs if port.value and is_fed(port.value)}


def assignments(values: Mapping[str, object]) -> str:
    """`batch=2, seq=7`."""
    return printable(", ".join(f"{name}={value}" for name, value in values.items()))
