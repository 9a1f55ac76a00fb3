"""Sizes: whole numbers, and expressions in the sizes of the inputs' dynamic axes.

Simplification takes each symbol to be at least 1, unless it was made as one that may be empty.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping

from onnx_doctor.analysis.algebra.expressions import (
    ANONYMOUS,
    LARGEST,
    UNKNOWN,
    Atom,
    Dim,
    Expr,
    Shape,
    at_least,
    bounds,
    cancel,
    floor_divide,
    from_atom,
    from_terms,
    infix,
    only_atom,
    root,
    symbols,
    terms_of,
    unordered,
)

__all__ = ["ANONYMOUS", "LARGEST", "UNKNOWN", "Dim", "Expr", "Shape", "bounds", "cancel", "symbols"]
"""What the rest of the analysis needs of `expressions`."""

HIGHEST_RANK = 64
PLACEHOLDER_NAMES = frozenset({"none", "null", "?", "-1", "*", "unk", "unknown", "dynamic", "undefined"})
"""Names, in lower case, that exporters give to any dynamic axis. They do not make two axes equal."""


def symbol(name: str, *, may_be_empty: bool = False) -> Dim:
    """An unnamed axis is `ANONYMOUS` and a label. Messages show the label, and `plain` gives None."""
    text = name if name.isidentifier() or name.startswith(ANONYMOUS) else f"({name})"
    return from_atom(Atom(text, "symbol", name=name, least=0 if may_be_empty else 1))


def named_dim(name: str) -> Dim:
    return UNKNOWN if name.lower() in PLACEHOLDER_NAMES else symbol(name)


def declared_dim(size: int | str | None, named: Callable[[str], Dim] = named_dim) -> Dim:
    """An axis of a declared type. Exporters write a negative number for one that they do not know."""
    if isinstance(size, int):
        return size if size >= 0 else UNKNOWN
    return named(size) if size else UNKNOWN


def plain(dim: Dim) -> int | str | None:
    """As JSON holds it: a number, an expression in the model's own symbols, or None."""
    if isinstance(dim, int):
        return dim
    return None if dim is UNKNOWN or ANONYMOUS in dim.text else symbol_name(dim) or dim.text


def symbol_name(dim: Dim) -> str | None:
    """The name, if `dim` is just a symbol."""
    atom = only_atom(dim)
    return atom.name if atom and atom.kind == "symbol" else None


def same(a: Dim, b: Dim) -> bool:
    """Whether the two are known to be equal."""
    return a == b and a is not UNKNOWN


def at_most(a: Dim, b: Dim) -> bool:
    """Whether `a <= b` is known."""
    if bounds(b - a)[0] >= 0:
        return True
    left, right = only_atom(a), only_atom(b)
    if left and left.kind == "min" and any(at_most(operand, b) for operand in left.operands):
        return True
    return bool(
        right and right.kind == "max" and any(bounds(operand - a)[0] >= 0 for operand in right.operands)
    )


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
        if isinstance(result, int) and result.bit_length() > 512:
            return UNKNOWN
    return result


def total(dims: Iterable[Dim]) -> Dim:
    return sum(dims, start=0)


def ceil_divide(a: Dim, b: Dim) -> Dim:
    return (a + b - 1) // b


def minimum(a: Dim, b: Dim) -> Dim:
    return a if at_most(a, b) else b if at_most(b, a) else unordered("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    if at_most(a, b):
        return b
    if at_most(b, a):
        return a
    return (
        at_least(a, b)
        if isinstance(b, int)
        else at_least(b, a)
        if isinstance(a, int)
        else unordered("max", a, b)
    )


def broadcast(a: Dim, b: Dim) -> Dim:
    """The size that the two broadcast to, given that they do."""
    if a == 1 or b == 1 or a == b:
        return b if a == 1 else a
    if isinstance(a, int) or isinstance(b, int):
        return a if isinstance(a, int) else b
    for one, other in ((a, b), (b, a)):
        if one.low > 1:
            return one
        atom = only_atom(one)
        if atom and other in atom.operands and atom.kind in ("min", "max", "broadcast"):
            if atom.kind != "min":
                return one
            if all(operand is other or bounds(operand)[0] > 1 for operand in atom.operands):
                return other
    return maximum(a, b) if min(a.low, b.low) >= 1 else unordered("broadcast", a, b)


def equals(a: Dim, b: Dim) -> Dim:
    """1 or 0. An input may be empty here, since models test for that."""
    low, high = bounds(a - b, allow_empty=True)
    return 0 if low > 0 or high < 0 else 1 if low == high else infix("==", a, b)


def no_more_than(a: Dim, b: Dim) -> Dim:
    """1 or 0, like `equals`."""
    low, high = bounds(b - a, allow_empty=True)
    return 1 if low >= 0 else 0 if high < 0 else infix("<=", a, b)


def unless_zero(a: Dim, b: Dim) -> Dim:
    """Python's `a or b`."""
    if isinstance(a, int):
        return a or b
    return a if a.low > 0 or a == b or b == 0 else infix("or", a, b)


def divide_toward_zero(a: Dim, b: Dim) -> Dim:
    low, high = bounds(a)
    if not isinstance(b, int) or b < 1:
        return a // b if low >= 0 and bounds(b)[0] >= 0 else UNKNOWN
    return a // b if low >= 0 or b == 1 else -(-a // b) if high <= 0 else infix("trunc", a, b)


def floor_root(a: Dim) -> Dim:
    if bounds(a)[0] < 0:
        return UNKNOWN
    return math.isqrt(a) if isinstance(a, int) else root("isqrt", a)


_OPERATIONS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "min": minimum,
    "max": maximum,
    "//": floor_divide,
    "or": unless_zero,
    "==": equals,
    "<=": no_more_than,
    "broadcast": broadcast,
    "trunc": divide_toward_zero,
    "isqrt": lambda a, _: floor_root(a),
    **dict.fromkeys(("/", "sqrt"), lambda a, b: UNKNOWN),
}


def substitute(dim: Dim, sizes: Mapping[str, Dim]) -> Dim:
    if isinstance(dim, int) or dim.symbols.isdisjoint(sizes):
        return dim

    def evaluate(atom: Atom) -> Dim:
        if atom.kind == "symbol":
            return sizes.get(atom.name, from_atom(atom))
        a, b = (substitute(operand, sizes) for operand in atom.operands)
        return _OPERATIONS[atom.kind](a, b)

    return total(product([factor, *map(evaluate, term)]) for term, factor in dim.terms.items())


def split_offset(dim: Dim) -> tuple[Dim, int]:
    """What varies in it, and the number that is added to that."""
    offset = terms_of(dim).get((), 0)
    return dim - offset, offset


def given_floors(dim: Dim, floors: Mapping[Dim, int]) -> Dim:
    """Without the `max` that these least values, of sizes without an offset, make needless."""

    def settled(atom: Atom) -> Dim:
        if atom.kind == "max" and isinstance(floor := atom.operands[1], int):
            varying, offset = split_offset(atom.operands[0])
            if floors.get(varying, -math.inf) + offset >= floor:
                return atom.operands[0]
        return from_atom(atom)

    if not any(atom.kind == "max" for term in terms_of(dim) for atom in term):
        return dim
    return total(product([factor, *map(settled, term)]) for term, factor in terms_of(dim).items())


def zero_cases(dim: Dim) -> tuple[Dim, Dim, Dim] | None:
    """If `dim` tests a size for 0: that size, and `dim` where it is 0 and where it is not."""
    tests = (atom for term in terms_of(dim) for atom in term if atom.kind == "==" and atom.operands[1] == 0)
    if (test := next(tests, None)) is None:
        return None
    terms = terms_of(dim).items()
    held = total(from_terms({tuple(atom for atom in term if atom != test): factor}) for term, factor in terms)
    return test.operands[0], held, from_terms({term: factor for term, factor in terms if test not in term})


def when_large(dim: Dim) -> Dim:
    """Its value when every symbol is large, and divisible by anything that a model rounds to."""
    return substitute(dim, dict.fromkeys(symbols(dim), 27720 << 10))


def linear(dim: Dim) -> tuple[int, Expr, int] | None:
    """(factor, x, offset), if `dim` is `factor * x + offset` for one product x of atoms."""
    varying = [(term, factor) for term, factor in terms_of(dim).items() if term]
    if len(varying) != 1:
        return None
    variable = from_terms({varying[0][0]: 1})
    return (varying[0][1], variable, terms_of(dim).get((), 0)) if isinstance(variable, Expr) else None


def is_clamped(dim: Dim) -> bool:
    """Whether a choice such as `min` takes part, so that many sizes give one value."""
    atoms = [atom for term in terms_of(dim) for atom in term]
    return any(atom.kind not in ("symbol", "//") or any(map(is_clamped, atom.operands)) for atom in atoms)
