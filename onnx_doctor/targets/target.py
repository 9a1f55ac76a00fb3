"""What the runtime has against a node."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from onnx_doctor.text.wording import listing


class TargetError(ValueError):
    """There are no facts about that version or build of a runtime."""


class Refusal(NamedTuple):
    rule: str
    text: str
    """Goes on from the node's label: "has ...", "needs ..."."""
    suggestion: str | None = None
    fatal: bool = True
    """False if the model may run all the same."""
    echo: bool = False
    """Whether a default rule may report the same fault."""


def type_name(type_string: str) -> str:
    """`tensor(float)` as messages show it: `float32`."""
    bare = re.sub(r"\btensor\((\w+)\)", r"\1", type_string)
    return re.sub(r"\bdouble\b", "float64", re.sub(r"\bfloat\b", "float32", bare))


def type_choice(type_strings: Iterable[str]) -> str:
    """Tensors come first, so that a long list is cut among the sequences."""
    names = sorted(set(map(type_name, type_strings)), key=lambda name: ("(" in name, name))
    return listing(names, "or", most=24)
