"""The dynamic axes of a model's inputs, and what their names say of them."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import ANONYMOUS, UNKNOWN, Dim
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.types import read_type

_LONGEST_FORMULA = 200
_ARITHMETIC: dict[type, Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


class Axis(NamedTuple):
    """One symbol, and the axes of the inputs that it stands for."""

    name: str
    """As in `Expr.symbols`."""
    places: tuple[tuple[Declaration, int], ...]
    least: int
    """0 if it may be empty, else 1."""

    @property
    def label(self) -> str:
        return self.name.removeprefix(ANONYMOUS)

    @property
    def symbol(self) -> Dim:
        return dims.symbol(self.name, may_be_empty=not self.least)

    @property
    def is_batch(self) -> bool:
        """By its looks: its name, a first place, or the middle of a state `[layers, batch, hidden]`."""
        port, _ = self.places[0]
        shape = declared_shape(port)
        is_state = [isinstance(size, int) for size in shape] == [True, False, True] and shape[0] != 1
        is_first = any(at == 0 for _, at in self.places)
        return is_first or "batch" in self.name.lower() or (is_state and self.name.startswith(ANONYMOUS))


def input_axes(model: Model) -> dict[str, Axis]:
    """By name, in the order of the inputs."""
    places: dict[str, list[tuple[Declaration, int]]] = {}
    for port in model.graph.inputs:
        for at, size in enumerate(declared_shape(port)):
            if not isinstance(size, int):
                places.setdefault(dims.symbol_name(size) or f"{ANONYMOUS}{port.name}.{at}", []).append(
                    (port, at)
                )
    return {
        name: Axis(name, tuple(found), int(not _may_be_empty(name, found))) for name, found in places.items()
    }


def declared_shape(port: Declaration) -> dims.Shape:
    sizes = (port.proto and read_type(port.proto.type).shape) or ()
    return tuple(map(dims.declared_dim, sizes)) if len(sizes) <= dims.HIGHEST_RANK else ()


def _may_be_empty(name: str, places: list[tuple[Declaration, int]]) -> bool:
    """The length of a cache, which is 0 before the first step."""
    if name.isidentifier() and "past" in name.lower():
        return True
    return all(at > 0 and at == len(declared_shape(port)) - 2 and _is_cache(port) for port, at in places)


def _is_cache(port: Declaration) -> bool:
    """Named so, or lengthened and handed back."""
    readers = port.value.consumers if port.value else ()
    grown = (reader.outputs[0] for reader in readers if reader.is_op("Concat") and reader.outputs)
    is_named = "past" in port.name.lower() or "cache" in port.name.lower()
    return is_named or (len(declared_shape(port)) == 4 and any(value and value.is_output for value in grown))


def meaning_of(name: str, sizes: Mapping[str, Dim]) -> Dim:
    """What a name such as `past + seq` comes to with these sizes. `UNKNOWN` for a plain name."""

    def evaluate(part: ast.expr) -> Dim:
        if isinstance(part, ast.BinOp) and type(part.op) in _ARITHMETIC:
            left, right = evaluate(part.left), evaluate(part.right)
            return (
                UNKNOWN
                if isinstance(part.op, ast.FloorDiv) and right == 0
                else _ARITHMETIC[type(part.op)](left, right)
            )
        if isinstance(part, ast.Constant) and type(part.value) is int:
            return part.value
        return sizes.get(part.id, UNKNOWN) if isinstance(part, ast.Name) else UNKNOWN

    if (
        name.isidentifier()
        or len(name) > _LONGEST_FORMULA
        or not set(name) & set("+-*/")
        or set(name) & set("\0'\"")
    ):
        return UNKNOWN
    try:
        formula = ast.parse(name.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return UNKNOWN
    return evaluate(formula) if any(isinstance(part, ast.Name) for part in ast.walk(formula)) else UNKNOWN
