"""The few attributes that say what a node does, in words that fit beside its operator."""

from collections.abc import Callable

from onnx_doctor.inspection.facts import NodeFacts
from onnx_doctor.model.dtypes import dtype_name

_MOST_NUMBERS = 6


def _sides(numbers: list[int]) -> str:
    return "\N{MULTIPLICATION SIGN}".join(map(str, numbers))


def _step(word: str) -> Callable[[list[int]], str]:
    def spell(numbers: list[int]) -> str:
        if set(numbers) == {1}:
            return ""
        return f"{word} {numbers[0] if len(set(numbers)) == 1 else _sides(numbers)}"

    return spell


_SPELLINGS: dict[tuple[str, str], Callable[[list[int]], str]] = {
    ("kernel_shape", "ints"): lambda sides: _sides(sides) if len(sides) > 1 else f"kernel {sides[0]}",
    ("strides", "ints"): _step("stride"),
    ("dilations", "ints"): _step("dilation"),
    ("group", "int"): lambda groups: "" if groups == [1] else f"{groups[0]} groups",
    ("perm", "ints"): lambda axes: ",".join(map(str, axes)),
    ("to", "int"): lambda dtypes: dtype_name(dtypes[0]),
}
"""By an attribute's name and type, in the order in which they are written."""


def key_attributes(node: NodeFacts) -> str:
    """Such as `stride 2, 4 groups`. Without a schema, the names may mean something else."""
    spelled = {}
    for each in node["attributes"] if node["schema"] else ():
        if (key := (each["name"], each["type"])) in _SPELLINGS and each["value"] not in (None, []):
            numbers = each["value"] if each["type"] == "ints" else [each["value"]]
            if (each["length"] or 1) <= _MOST_NUMBERS:
                spelled[key] = _SPELLINGS[key](numbers)
    return ", ".join(filter(None, map(spelled.get, _SPELLINGS))) if spelled else ""
