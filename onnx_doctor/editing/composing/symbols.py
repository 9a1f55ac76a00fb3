"""Keeping two graphs' dimension symbols apart, unless a join makes them one."""

from collections.abc import Iterator, Sequence

from onnx_doctor.analysis.algebra.dims import symbol_name
from onnx_doctor.analysis.algebra.parsing import with_names
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.editing.composing.ports import Join, declared
from onnx_doctor.editing.names import FreshNames
from onnx_doctor.editing.shapes.axis_names import declared_axes, expressions_among, named_dims, symbols_among
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.types import read_type
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import decode


def separate_symbols(first: Model, second: Model, joins: Sequence[Join]) -> dict[str, str]:
    """Rename each symbol of `second` that `first` uses for another axis, and return the new names."""
    dims = list(named_dims(second))
    spellings = {decode(dim.dim_param) for dim in dims}
    our_spellings = {decode(dim.dim_param) for dim in named_dims(first)}
    our_expressions, expressions = expressions_among(our_spellings), expressions_among(spellings)
    ours, theirs = symbols_among(our_spellings, our_expressions), symbols_among(spellings, expressions)
    equals: dict[str, list[str]] = {}
    for join in joins:
        for source in (declared(join.source), join.inferred):
            for given, taken in _axes(source, declared(join.target)):
                equals.setdefault(taken, []).append(given)
    same = {name for name, givens in equals.items() if name in givens}
    fresh = FreshNames(ours, theirs)
    symbols = {
        symbol: next((each for each in equals.get(symbol, ()) if each not in our_expressions), None)
        or fresh(symbol)
        for symbol in sorted(ours & theirs - same)
    }
    renames = {
        name: with_names(name, symbols) if name in expressions else symbols.get(name, name)
        for name in sorted(spellings - same)
    }
    renames = {old: valid_unicode(new) for old, new in renames.items() if old != new}
    for dim in dims:
        if new := renames.get(decode(dim.dim_param)):
            dim.dim_param = new
    return renames


def _axes(source: Info, target: Info) -> Iterator[tuple[str, str]]:
    """The names of each axis that both name."""
    if source.element and target.element:
        yield from _axes(source.element, target.element)
    for given, taken in zip(source.shape or (), target.shape or (), strict=False):
        if (given_name := symbol_name(given)) and (taken_name := symbol_name(taken)):
            yield given_name, taken_name


def clear_negative_sizes(first: Model, second: Model, joins: Sequence[Join]) -> bool:
    """To `onnx.checker`, -1 is a size like any other, which clashes with what a join puts in its place."""
    negative = [dim for model in (first, second) for dim in declared_axes(model) if dim.dim_value < 0]
    if not negative or all(_sizes(join.source) == _sizes(join.target) for join in joins):
        return False
    for dim in negative:
        dim.ClearField("value")
    return True


def _sizes(port: Declaration) -> object:
    return port.proto and read_type(port.proto.type).innermost.shape
