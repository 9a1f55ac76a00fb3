"""The dynamic axes of a model's inputs, and what their names say of them."""

from __future__ import annotations

from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import ANONYMOUS, Dim
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.types import read_type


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
