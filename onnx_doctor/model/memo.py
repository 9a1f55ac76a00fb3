"""Facts that are worked out once for all who ask."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from onnx_doctor.model.index import Model

Fact = TypeVar("Fact")


def once_per_model(compute: Callable[[Model], Fact]) -> Callable[[Model], Fact]:
    """Keep the result with the index. An edited model gets a new index, and so new facts."""

    @wraps(compute)
    def remembered(model: Model) -> Fact:
        if compute not in model.facts:
            model.facts[compute] = compute(model)
        fact: Fact = model.facts[compute]
        return fact

    return remembered
