"""The names that a model gives to axes, and the expressions that exporters write as such names."""

import re
from collections.abc import Iterator

from onnx import TensorShapeProto

from onnx_doctor.analysis.algebra.dims import PLACEHOLDER_NAMES, Dim, plain, symbol_name
from onnx_doctor.analysis.algebra.parsing import names_in
from onnx_doctor.model.index import Model
from onnx_doctor.model.types import read_type

_LONGEST_EXPRESSION = 60
_OPERATOR = re.compile(r"[-+*/%(]")
_COMPOUND = re.compile(r"[^\W\d][\w.]*([-/][^\W\d][\w.]*)+")
"""Such as `batch-size`, which may be one name or a difference."""


def expressions_among(names: set[str]) -> set[str]:
    """Exporters write such as `2*batch + 1` as names. A compound counts if its words are axes too."""
    return {
        name
        for name in names
        if _OPERATOR.search(name) and (not _COMPOUND.fullmatch(name) or names >= set(names_in(name)))
    }


def symbols_among(names: set[str], expressions: set[str]) -> set[str]:
    simple = {name for name in names - expressions if name.lower() not in PLACEHOLDER_NAMES}
    return simple.union(*map(names_in, expressions))


def spell(dim: Dim) -> int | str | None:
    """A number, a name, or an expression such as `4*batch` if it is short enough to read."""
    text = plain(dim)
    is_unwieldy = isinstance(text, str) and len(text) > _LONGEST_EXPRESSION and not symbol_name(dim)
    return None if is_unwieldy else text


def named_dims(model: Model, *, functions: bool = False) -> Iterator[TensorShapeProto.Dimension]:
    return (dim for dim in declared_axes(model, functions=functions) if dim.dim_param)


def declared_axes(model: Model, *, functions: bool = False) -> Iterator[TensorShapeProto.Dimension]:
    for graph in model.graphs if functions else model.main_scopes:
        for entry in (*graph.inputs, *graph.outputs, *graph.value_info):
            if entry.proto:
                yield from read_type(entry.proto.type).innermost.dimensions
