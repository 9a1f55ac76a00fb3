"""How a symbolic size is held: a polynomial over symbols, and over operations that are no polynomials.

Expressions are canonical and interned, so equal ones are identical. `UNKNOWN` absorbs every
operation, and is what an expression becomes when it grows too large.
"""

from __future__ import annotations

import math
from collections import Counter
from functools import lru_cache
from typing import NamedTuple, TypeAlias
from weakref import WeakValueDictionary

LARGEST = 2**63 - 1
_MOST_TERMS = 16
LONGEST_TEXT = 400
ANONYMOUS = "\0"


class Atom(NamedTuple):
    """A symbol, or an operation that a polynomial cannot express.

    | `kind` | Of `a` and `b` |
    | --- | --- |
    | `min`, `max`, `//`, `or` | as in Python |
    | `==`, `<=` | 1 if that holds, else 0 |
    | `broadcast` | `b` if `a` is 1, else `a` |
    | `trunc` | the quotient, rounded toward zero |
    | `isqrt` | the square root of `a`, rounded down |
    | `/`, `sqrt` | the exact quotient or root. It is a float's value, and never part of a size. |
    """

    text: str
    kind: str
    operands: tuple[Dim, ...] = ()
    name: str = ""
    least: int = 1
    """Of a symbol: 0 for an axis that may be empty."""


_Monomial = tuple[Atom, ...]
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
        for term, factor in terms_of(other).items():
            terms[term] = terms.get(term, 0) + factor
        return from_terms(terms)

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
        return floor_divide(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return floor_divide(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self


Dim: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Dim, ...]

UNKNOWN = Expr({}, "?")
_interned: WeakValueDictionary[frozenset[tuple[_Monomial, int]], Expr] = WeakValueDictionary()


def symbols(dim: Dim) -> frozenset[str]:
    return frozenset() if isinstance(dim, int) else dim.symbols


def bounds(dim: Dim, *, allow_empty: bool = False) -> tuple[float, float]:
    """The least and the greatest value. With `allow_empty`, symbols may be 0 too."""
    if isinstance(dim, int):
        return dim, dim
    return _interval(dim.terms, 0) if allow_empty and dim is not UNKNOWN else (dim.low, dim.high)


def cancel(a: Dim, b: Dim, *, keep_zeros: bool = False) -> tuple[Dim, Dim]:
    """Both, divided by the factors that they share. With `keep_zeros`, not by one that may be 0."""
    terms = [*terms_of(a).items(), *terms_of(b).items()]
    if UNKNOWN in (a, b) or 0 in (a, b):
        return a, b
    divisor = math.gcd(*(factor for _, factor in terms))
    shared = Counter(atom for atom in terms[0][0] if not keep_zeros or _atom_interval(atom, 1)[0] >= 1)
    for term, _ in terms[1:]:
        shared &= Counter(term)

    def reduce(dim: Dim) -> Dim:
        items = terms_of(dim).items()
        return from_terms(
            {tuple((Counter(term) - shared).elements()): factor // divisor for term, factor in items}
        )

    return reduce(a), reduce(b)


@lru_cache(maxsize=4096, typed=True)  # like layers multiply the same sizes again and again
def _multiply(expression: Expr, other: Dim) -> Dim:
    terms: _Terms = {}
    for left, a in expression.terms.items():
        for right, b in terms_of(other).items():
            term = tuple(sorted(left + right, key=lambda atom: atom.text))
            terms[term] = terms.get(term, 0) + a * b
    return from_terms(terms)


def floor_divide(a: Dim, b: Dim) -> Dim:
    if UNKNOWN in (a, b) or b == 0:
        return UNKNOWN
    if isinstance(a, Expr) or isinstance(b, Expr):
        a, b = cancel(a, b)
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    if isinstance(b, int) and b < 0:
        a, b = -a, -b
    if b == 1 or a == 0:
        return a
    if isinstance(b, Expr):
        term, factor = next(iter(b.terms.items()))
        ratio = terms_of(a).get(term, 0) // factor
        return ratio if b * ratio == a else from_atom(Atom(f"{_group(a)}//{_group(b)}", "//", (a, b)), a, b)
    if all(factor < 0 for term, factor in terms_of(a).items() if term):
        return -((b - 1 - a) // b)
    # Multiples of the divisor move out of the quotient; so (h-1)//2+1 and (h+1)//2 are one expression.
    whole = from_terms(
        {term: factor // b for term, factor in terms_of(a).items() if factor % b == 0 and term}
    )
    carry, offset = divmod(terms_of(a).get((), 0), b)
    rest = a - whole * b - carry * b
    inner = only_atom(rest - offset)
    if isinstance(rest, int):
        return whole + carry
    if all(factor < 0 for term, factor in terms_of(rest).items() if term):
        return whole + carry + rest // b
    low, high = (_floored(end, b) for end in bounds(rest, allow_empty=True))
    if low == high:
        return whole + carry + int(low)
    if inner and inner.kind == "max" and isinstance(floor := inner.operands[1], int):
        # So a chain of pools that each leave one position or more is one quotient.
        return whole + carry + at_least((inner.operands[0] + offset) // b, (floor + offset) // b)
    if inner and inner.kind == "//" and isinstance(inner.operands[1], int):
        numerator, denominator = inner.operands
        return whole + carry + floor_divide(numerator + denominator * offset, denominator * b)
    return whole + carry + from_atom(Atom(f"{_group(rest)}//{b}", "//", (rest, b)), rest)


def at_least(dim: Dim, floor: int) -> Dim:
    """The greater of the two, without one `max` inside another."""
    atom = only_atom(dim)
    if atom and atom.kind == "max" and isinstance(atom.operands[1], int):
        dim, floor = atom.operands[0], max(floor, atom.operands[1])
    low, high = bounds(dim)
    return dim if low >= floor else floor if high <= floor else unordered("max", dim, floor)


def infix(kind: str, a: Dim, b: Dim) -> Dim:
    sign = {"or": " or ", "trunc": "/"}.get(kind, kind)
    text = f"({_group(a)}{sign}{_group(b)})"
    return from_atom(Atom(f"trunc{text}" if kind == "trunc" else text, kind, (a, b)), a, b)


def root(kind: str, a: Dim) -> Dim:
    return from_atom(Atom(f"{kind}({_text(a)})", kind, (a, 2)), a)


def unordered(kind: str, a: Dim, b: Dim) -> Dim:
    """A broadcast reads as a `max`, which it is unless an operand is 0."""
    a, b = sorted((a, b), key=lambda dim: (isinstance(dim, int), _text(dim)))
    return from_atom(Atom(f"{'min' if kind == 'min' else 'max'}({_text(a)},{_text(b)})", kind, (a, b)), a, b)


def from_atom(atom: Atom, *operands: Dim) -> Dim:
    return UNKNOWN if UNKNOWN in operands else from_terms({(atom,): 1})


def from_terms(terms: _Terms) -> Dim:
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
        if len(text) > LONGEST_TEXT:
            return UNKNOWN
        expression = _interned[key] = Expr(terms, text)
    return expression


def terms_of(dim: Dim) -> _Terms:
    return dim.terms if isinstance(dim, Expr) else {(): dim} if dim else {}


def only_atom(dim: Dim) -> Atom | None:
    if isinstance(dim, Expr) and len(dim.terms) == 1:
        ((term, factor),) = dim.terms.items()
        if factor == 1 and len(term) == 1:
            return term[0]
    return None


def _symbols(atom: Atom) -> frozenset[str]:
    return (
        frozenset([atom.name]) if atom.kind == "symbol" else frozenset().union(*map(symbols, atom.operands))
    )


def _text(dim: Dim) -> str:
    return dim.text if isinstance(dim, Expr) else str(dim)


def _group(dim: Dim) -> str:
    atom = only_atom(dim)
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
    low, high = _termwise(terms, least)
    if low == -math.inf and high == math.inf and (relaxed := _relaxed(terms)):
        scaled, divisor, slack = relaxed
        low, high = _interval(scaled, least)
        low, high = low + min(slack, 0), high + max(slack, 0)
        return -_floored(-low, divisor), _floored(high, divisor)
    for term, factor in terms.items() if low == -math.inf else ():
        if len(term) == 1 and term[0].kind == ("min" if factor < 0 else "max"):
            # Either operand in its place gives a lower bound, so `n - min(n,m)` is not negative.
            low = max(low, *(_termwise(_replaced(terms, term, each), least)[0] for each in term[0].operands))
    return low, high


def _replaced(terms: _Terms, term: _Monomial, dim: Dim, scale: int = 1) -> _Terms:
    """With `dim` in the place of one term, and the others scaled."""
    changed = {other: factor * scale for other, factor in terms.items() if other != term}
    for other, factor in terms_of(dim).items():
        changed[other] = changed.get(other, 0) + factor * terms[term]
    return {other: factor for other, factor in changed.items() if factor}


def _relaxed(terms: _Terms) -> tuple[_Terms, int, int] | None:
    """The sum times the divisor of one quotient, with its dividend in its place; that divisor; the most
    that its remainder adds. So a size and its quotient can cancel, as in `n - 4*(n//4)`."""
    outermost_first = sorted(terms.items(), key=lambda item: -sum(len(atom.text) for atom in item[0]))
    for term, factor in outermost_first:
        if len(term) == 1 and term[0].kind == "//" and isinstance(divisor := term[0].operands[1], int):
            return _replaced(terms, term, term[0].operands[0], divisor), divisor, factor * (1 - divisor)
    return None


def _floored(end: float, divisor: float) -> float:
    return end // divisor if abs(end) != math.inf else end


def _termwise(terms: _Terms, least: int) -> tuple[float, float]:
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


def _atom_interval(atom: Atom, least: int) -> tuple[float, float]:
    if atom.kind == "symbol":
        return min(least, atom.least), math.inf
    if atom.kind in ("==", "<="):
        return 0, 1
    (a_low, a_high), (b_low, b_high) = (bounds(operand, allow_empty=not least) for operand in atom.operands)
    if atom.kind == "min":
        return min(a_low, b_low), min(a_high, b_high)
    if atom.kind == "max":
        return max(a_low, b_low), max(a_high, b_high)
    if atom.kind == "broadcast":
        return max(a_low, b_low) if min(a_low, b_low) >= 1 else min(a_low, b_low), max(a_high, b_high)
    if atom.kind == "or":
        return 1 if a_low >= 0 and b_low >= 1 else min(a_low, b_low), max(a_high, b_high)
    if atom.kind in ("isqrt", "sqrt"):
        return math.isqrt(int(max(a_low, 0))), max(a_high, 0)
    if atom.kind != "//":
        return min(a_low, 0), max(a_high, 0)
    if b_low == b_high > 0:
        return _floored(a_low, b_low), _floored(a_high, b_low)
    return (0, a_high) if a_low >= 0 and b_low >= 0 else (-math.inf, math.inf)
