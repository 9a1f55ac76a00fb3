"""Keeping two graphs' dimension symbols apart, unless a join makes them one."""

import re
from collections.abc import Iterator, Sequence

from onnx import TensorShapeProto

from onnx_doctor.analysis.dims import symbol_name
from onnx_doctor.analysis.value_facts import PLACEHOLDER_NAMES, Info
from onnx_doctor.compose.ports import Join, declared
from onnx_doctor.editing.names import FreshNames
from onnx_doctor.model.index import Model
from onnx_doctor.model.types import read_type
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import decode

_OPERATOR = re.compile(r"[-+*/%(]")
_VARIABLE = re.compile(r"(?<![\w.])[^\W\d][\w.]*+(?!\s*\()")
"""A name in an expression, unless it is a function's, such as `floor(`."""


def separate_symbols(first: Model, second: Model, joins: Sequence[Join]) -> dict[str, str]:
    """Rename each symbol of `second` that `first` uses for another axis, and return the new names."""
    dims = list(_named_dims(second))
    spellings = {decode(dim.dim_param) for dim in dims}
    ours = {symbol for name in {decode(d.dim_param) for d in _named_dims(first)} for symbol in _symbols(name)}
    theirs = {symbol for name in spellings for symbol in _symbols(name)}
    equals: dict[str, list[str]] = {}
    for join in joins:
        for source in (declared(join.source), join.inferred):
            for given, taken in _axes(source, declared(join.target)):
                equals.setdefault(taken, []).append(given)
    same = {name for name, givens in equals.items() if name in givens}
    fresh = FreshNames(ours, theirs)
    symbols = {
        symbol: next((each for each in equals.get(symbol, ()) if not _OPERATOR.search(each)), None)
        or fresh(symbol)
        for symbol in sorted(ours & theirs - same)
    }
    renames = {name: _substitute(name, symbols) for name in sorted(spellings - same)}
    renames = {old: valid_unicode(new) for old, new in renames.items() if old != new}
    for dim in dims:
        if new := renames.get(decode(dim.dim_param)):
            dim.dim_param = new
    return renames


def _symbols(name: str) -> list[str]:
    """Exporters write expressions such as `2*batch + 1` as names."""
    if name.lower() in PLACEHOLDER_NAMES:
        return []
    return _VARIABLE.findall(name) if _OPERATOR.search(name) else [name]


def _substitute(name: str, symbols: dict[str, str]) -> str:
    if _OPERATOR.search(name):
        return _VARIABLE.sub(lambda match: symbols.get(match[0], match[0]), name)
    return symbols.get(name, name)


def _axes(source: Info, target: Info) -> Iterator[tuple[str, str]]:
    """The names of each axis that both name."""
    if source.element and target.element:
        yield from _axes(source.element, target.element)
    for given, taken in zip(source.shape or (), target.shape or (), strict=False):
        if (given_name := symbol_name(given)) and (taken_name := symbol_name(taken)):
            yield given_name, taken_name


def _named_dims(model: Model) -> Iterator[TensorShapeProto.Dimension]:
    for graph in model.main_scopes:
        for entry in (*graph.inputs, *graph.outputs, *graph.value_info):
            if entry.proto:
                yield from (dim for dim in read_type(entry.proto.type).innermost.dimensions if dim.dim_param)
