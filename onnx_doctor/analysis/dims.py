"""Dimensions: whole numbers, and polynomials over symbols and rounded quotients.

Expressions are canonical and interned, so equal ones are identical. `UNKNOWN` absorbs every
operation, and is what an expression becomes when it grows too large. Simplification takes each
symbol to be at least 1: symbolic shapes describe runs on inputs that are not empty.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias
from weakref import WeakValueDictionary

LARGEST = 2**63 - 1
_MOST_TERMS = 16
_LONGEST_TEXT = 400
ANONYMOUS = "\0"


class _Atom(NamedTuple):
    """A symbol, or an operation that a polynomial cannot express."""

    text: str
    kind: str
    operands: tuple[Dim, ...] = ()
    name: str = ""


_Monomial = tuple[_Atom, ...]
_Terms = dict[_Monomial, int]


class Expr:
    __slots__ = ("__weakref__", "high", "low", "symbols", "terms", "text")

    def __init__(self, terms: _Terms, text: str) -> None:
        self.terms = terms
        self.text = text
        self.symbols: frozenset[str] = frozenset().union(*(_symbols(atom) for term in terms for atom in term))
        self.low, self.high = _interval(terms, 1) if terms else (-math.inf, math.inf)

    def __str__(self) -> str:
        return self.text.replace(ANONYMOUS, "")

    __repr__ = __str__

    def __add__(self, other: Dim) -> Dim:
        if self is UNKNOWN or other is UNKNOWN:
            return UNKNOWN
        terms = dict(self.terms)
        for term, factor in _terms(other).items():
            terms[term] = terms.get(term, 0) + factor
        return _make(terms)

    def __mul__(self, other: Dim) -> Dim:
        if other == 0 or other == 1:
            return self if other else 0
        if self is UNKNOWN or other is UNKNOWN:
            return UNKNOWN
        return _multiply(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _floor_divide(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _floor_divide(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self


Dim: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Dim, ...]

UNKNOWN = Expr({}, "?")
_interned: WeakValueDictionary[frozenset[tuple[_Monomial, int]], Expr] = WeakValueDictionary()


def symbol(name: str) -> Dim:
    return _of(_Atom(name if name.isidentifier() else f"({name})", "symbol", name=name))


def anonymous(label: str) -> Dim:
    """A symbol for an axis that has no name. Messages show `label`; `plain` gives None."""
    return _of(_Atom(ANONYMOUS + label, "symbol", name=ANONYMOUS + label))


def axis_named(name: str) -> Expr:
    """The symbol for a member of `Expr.symbols`."""
    dim = anonymous(name.removeprefix(ANONYMOUS)) if name.startswith(ANONYMOUS) else symbol(name)
    return dim if isinstance(dim, Expr) else UNKNOWN


def plain(dim: Dim) -> int | str | None:
    """As JSON holds it: a number, an expression in the model's own symbols, or None."""
    if isinstance(dim, int):
        return dim
    return None if dim is UNKNOWN or ANONYMOUS in dim.text else symbol_name(dim) or dim.text


def symbol_name(dim: Dim) -> str | None:
    """The name, if `dim` is just a symbol."""
    atom = _only_atom(dim)
    return atom.name if atom and atom.kind == "symbol" else None


def symbols(dim: Dim) -> frozenset[str]:
    return frozenset() if isinstance(dim, int) else dim.symbols


def same(a: Dim, b: Dim) -> bool:
    """Whether the two are known to be equal."""
    return a == b and a is not UNKNOWN


def bounds(dim: Dim, *, allow_empty: bool = False) -> tuple[float, float]:
    """The least and the greatest value. With `allow_empty`, symbols may be 0 too."""
    if isinstance(dim, int):
        return dim, dim
    return _interval(dim.terms, 0) if allow_empty and dim is not UNKNOWN else (dim.low, dim.high)


def at_most(a: Dim, b: Dim) -> bool:
    """Whether `a <= b` is known."""
    if bounds(b - a)[0] >= 0:
        return True
    left, right = _only_atom(a), _only_atom(b)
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
    return a if at_most(a, b) else b if at_most(b, a) else _apply("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    return b if at_most(a, b) else a if at_most(b, a) else _apply("max", a, b)


def broadcast(a: Dim, b: Dim) -> Dim:
    """The size that the two broadcast to, given that they do."""
    if a == 1 or b == 1 or a == b:
        return b if a == 1 else a
    if isinstance(a, int) or isinstance(b, int):
        return a if isinstance(a, int) else b
    for one, other in ((a, b), (b, a)):
        if one.low > 1:
            return one
        atom = _only_atom(one)
        if atom and other in atom.operands and atom.kind in ("min", "max"):
            if atom.kind == "max":
                return one
            if all(operand is other or bounds(operand)[0] > 1 for operand in atom.operands):
                return other
    return maximum(a, b) if min(a.low, b.low) >= 1 else UNKNOWN


def substitute(dim: Dim, sizes: Mapping[str, int]) -> Dim:
    if isinstance(dim, int) or dim.symbols.isdisjoint(sizes):
        return dim

    def evaluate(atom: _Atom) -> Dim:
        if atom.kind == "symbol":
            return sizes.get(atom.name, _of(atom))
        a, b = (substitute(operand, sizes) for operand in atom.operands)
        return {"min": minimum, "max": maximum, "//": _floor_divide}[atom.kind](a, b)

    return total(product([factor, *map(evaluate, term)]) for term, factor in dim.terms.items())


def when_large(dim: Dim) -> Dim:
    """Its value when every symbol is large, and divisible by anything that a model rounds to."""
    return substitute(dim, dict.fromkeys(symbols(dim), 27720 << 10))


def cancel(a: Dim, b: Dim) -> tuple[Dim, Dim]:
    """Both, divided by the factors that they share."""
    terms = [*_terms(a).items(), *_terms(b).items()]
    if UNKNOWN in (a, b) or 0 in (a, b):
        return a, b
    divisor = math.gcd(*(factor for _, factor in terms))
    shared = Counter(terms[0][0])
    for term, _ in terms[1:]:
        shared &= Counter(term)

    def reduce(dim: Dim) -> Dim:
        items = _terms(dim).items()
        return _make(
            {tuple((Counter(term) - shared).elements()): factor // divisor for term, factor in items}
        )

    return reduce(a), reduce(b)


def linear(dim: Dim) -> tuple[int, Expr, int] | None:
    """(factor, x, offset), if `dim` is `factor * x + offset` for one product x of atoms."""
    varying = [(term, factor) for term, factor in _terms(dim).items() if term]
    if len(varying) != 1:
        return None
    variable = _make({varying[0][0]: 1})
    return (varying[0][1], variable, _terms(dim).get((), 0)) if isinstance(variable, Expr) else None


def is_polynomial(dim: Dim) -> bool:
    return all(atom.kind == "symbol" for term in _terms(dim) for atom in term)


def is_clamped(dim: Dim) -> bool:
    """Whether a `min` or a `max` takes part, so that many sizes give one value."""
    atoms = [atom for term in _terms(dim) for atom in term]
    return any(atom.kind in ("min", "max") or any(map(is_clamped, atom.operands)) for atom in atoms)


@lru_cache(maxsize=4096, typed=True)  # like layers multiply the same sizes again and again
def _multiply(expression: Expr, other: Dim) -> Dim:
    terms: _Terms = {}
    for left, a in expression.terms.items():
        for right, b in _terms(other).items():
            term = tuple(sorted(left + right, key=lambda atom: atom.text))
            terms[term] = terms.get(term, 0) + a * b
    return _make(terms)


def _floor_divide(a: Dim, b: Dim) -> Dim:
    if UNKNOWN in (a, b) or b == 0:
        return UNKNOWN
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    if isinstance(b, int) and b < 0:
        return _floor_divide(-a, -b)
    a, b = cancel(a, b)
    if b == 1 or a == 0:
        return a
    if isinstance(b, Expr):
        term, factor = next(iter(b.terms.items()))
        ratio = _terms(a).get(term, 0) // factor
        return ratio if b * ratio == a else _of(_Atom(f"{_group(a)}//{_group(b)}", "//", (a, b)), a, b)
    # Multiples of the divisor move out of the quotient; so (h-1)//2+1 and (h+1)//2 are one expression.
    whole = _make({term: factor // b for term, factor in _terms(a).items() if factor % b == 0 and term})
    carry, offset = divmod(_terms(a).get((), 0), b)
    rest = a - whole * b - carry * b
    inner = _only_atom(rest - offset)
    if isinstance(rest, int):
        return whole + carry
    if inner and inner.kind == "//" and isinstance(inner.operands[1], int):
        numerator, denominator = inner.operands
        return whole + carry + _floor_divide(numerator + denominator * offset, denominator * b)
    return whole + carry + _of(_Atom(f"{_group(rest)}//{b}", "//", (rest, b)), rest)


def _apply(kind: str, a: Dim, b: Dim) -> Dim:
    a, b = sorted((a, b), key=lambda dim: (isinstance(dim, int), _text(dim)))
    return _of(_Atom(f"{kind}({_text(a)},{_text(b)})", kind, (a, b)), a, b)


def _of(atom: _Atom, *operands: Dim) -> Dim:
    return UNKNOWN if UNKNOWN in operands else _make({(atom,): 1})


def _make(terms: _Terms) -> Dim:
    terms = {term: factor for term, factor in terms.items() if factor}
    if not any(terms):
        return terms.get((), 0)
    key = frozenset(terms.items())
    expression = _interned.get(key)
    if expression is None:
        if len(terms) > _MOST_TERMS or max(map(abs, terms.values())) > LARGEST**2:
            return UNKNOWN
        terms = dict(sorted(terms.items(), key=lambda item: (-len(item[0]), [atom.text for atom in item[0]])))
        text = _format(terms)
        if len(text) > _LONGEST_TEXT:
            return UNKNOWN
        expression = _interned[key] = Expr(terms, text)
    return expression


def _terms(dim: Dim) -> _Terms:
    return dim.terms if isinstance(dim, Expr) else {(): dim} if dim else {}


def _only_atom(dim: Dim) -> _Atom | None:
    if isinstance(dim, Expr) and len(dim.terms) == 1:
        ((term, factor),) = dim.terms.items()
        if factor == 1 and len(term) == 1:
            return term[0]
    return None


def _symbols(atom: _Atom) -> frozenset[str]:
    return (
        frozenset([atom.name]) if atom.kind == "symbol" else frozenset().union(*map(symbols, atom.operands))
    )


def _text(dim: Dim) -> str:
    return dim.text if isinstance(dim, Expr) else str(dim)


def _group(dim: Dim) -> str:
    atom = _only_atom(dim)
    return _text(dim) if isinstance(dim, int) or (atom and atom.kind != "//") else f"({_text(dim)})"


def _format(terms: _Terms) -> str:
    text = ""
    for term, factor in terms.items():
        alone = factor == 1 and len(term) == 1
        parts = [f"({atom.text})" if atom.kind == "//" and not alone else atom.text for atom in term]
        if abs(factor) != 1 or not parts:
            parts.insert(0, str(abs(factor)))
        text += ("-" if factor < 0 else "+") + "*".join(parts)
    return text.removeprefix("+")


def _interval(terms: _Terms, least: int) -> tuple[float, float]:
    low: float = 0
    high: float = 0
    for term, factor in terms.items():
        ends: list[float] = [factor, factor]
        for atom in term:
            ends = [_times(a, b) for a in (min(ends), max(ends)) for b in _atom_interval(atom, least)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def _times(a: float, b: float) -> float:
    return a * b if a and b and abs(a) < 1e100 else math.copysign(math.inf, a) * b if a and b else 0


def _atom_interval(atom: _Atom, least: int) -> tuple[float, float]:
    if atom.kind == "symbol":
        return least, math.inf
    (a_low, a_high), (b_low, b_high) = (bounds(operand, allow_empty=not least) for operand in atom.operands)
    if atom.kind == "min":
        return min(a_low, b_low), min(a_high, b_high)
    if atom.kind == "max":
        return max(a_low, b_low), max(a_high, b_high)
    if b_low == b_high:
        return tuple(end // b_low if math.isfinite(end) else end for end in (a_low, a_high))  # type: ignore[return-value]
    return (0, a_high) if a_low >= 0 and b_low >= 0 else (-math.inf, math.inf)
