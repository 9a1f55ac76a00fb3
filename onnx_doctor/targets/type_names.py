"""The type strings of schemas and kernels, as refusals word them."""

import re
from collections.abc import Iterable
from functools import cache

from onnx_doctor.text.wording import listing


def type_name(type_string: str) -> str:
    """`tensor(float)` as messages show it: `float32`."""
    bare = re.sub(r"\btensor\((\w+)\)", r"\1", type_string)
    return re.sub(r"\bdouble\b", "float64", re.sub(r"\bfloat\b", "float32", bare))


def type_choice(type_strings: Iterable[str]) -> str:
    """Tensors come first, so that a long list is cut among the sequences."""
    names = sorted(set(map(type_name, type_strings)), key=lambda name: ("(" in name, name))
    return listing(names, "or", most=24)


@cache
def parse_types(text: str) -> frozenset[str]:
    """From a table's list, in which a plain tensor is written as its element type."""
    return frozenset(each if "(" in each else f"tensor({each})" for each in text.split())
