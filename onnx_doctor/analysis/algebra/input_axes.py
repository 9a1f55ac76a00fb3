"""The dynamic axes of a model's inputs, and what their names say of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import ANONYMOUS, Dim
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.types import read_type

_BATCH = re.compile(r"batch|^(?:b|bs|bsz|n(?:um)?_?(?:samples|images))$", re.IGNORECASE)
_LENGTH = re.compile(r"seq|length|len$|time|token|past|height|width|^[thw]$", re.IGNORECASE)
_GENERATED = re.compile(r"_dim_\d+$|^unk__\d+$|^[su]\d+$|_dynamic_axes_\d+$|DynamicDimension|^dim_?\d+$")
_IMAGE_RANK = 4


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
        """A guess, good for choosing sizes: by its name, a first place, or `[layers, batch, hidden]`."""
        port, _ = self.places[0]
        shape = declared_shape(port)
        is_state = [isinstance(size, int) for size in shape] == [True, False, True] and shape[0] != 1
        is_first = any(at == 0 for _, at in self.places)
        return is_first or is_named_batch(self.name) or (is_state and self.name.startswith(ANONYMOUS))

    def is_surely_batch(self, results: Sequence[dims.Shape | None]) -> bool:
        """Enough for a finding. If its name says nothing, it leads images, or an input and all `results`."""
        if self.name.upper() != "N" and not is_generated(self.name):
            return is_named_batch(self.name)
        rank = max((len(declared_shape(port)) for port, at in self.places if at == 0), default=0)
        leads_results = all(result and result[0] == self.symbol for result in results)
        return is_named_batch(self.name) or rank >= _IMAGE_RANK or (rank > 1 and leads_results)


def is_named_batch(name: str) -> bool:
    return bool(_BATCH.search(name))


def may_be_batch(name: str, shape: Sequence[object], at: int) -> bool:
    """Whether an axis of a static input must be treated as a batch when it is freed under this name."""
    if is_named_batch(name) or _LENGTH.search(name):
        return is_named_batch(name)
    first, size = shape[0], shape[at]
    follows_time = (
        (len(shape), at) == (3, 1) and isinstance(first, int) and isinstance(size, int) and size < first
    )
    return at == 0 or size == 1 or follows_time


def is_generated(name: str) -> bool:
    """Whether an exporter made the name up, so that it says nothing of the axis."""
    return name.startswith(ANONYMOUS) or bool(_GENERATED.search(name))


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
