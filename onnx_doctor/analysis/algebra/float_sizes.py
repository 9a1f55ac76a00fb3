"""Sizes on their way through floats, as in `ceil(n / k)` or `int(n ** 0.5)`.

Only steps are followed after which a float is exact wherever the true value is a whole number. Rounding it
to a size then gives what the true value gives, for any size that a float holds well.
"""

import math

from onnx_doctor.analysis.algebra import dims, expressions
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr
from onnx_doctor.analysis.algebra.expressions import infix, only_atom

Number = Dim | float
_FINEST = 64
"""The denominator of the finest binary fraction that leaves a float32 enough digits for the size."""
_LARGEST_SQUARE = 1 << 23
"""Beyond it, float32 rounds the root of one less than a square up to a whole number."""


def is_whole(size: Expr) -> bool:
    atom = only_atom(size)
    return not atom or atom.kind not in ("/", "sqrt")


def _parts(number: Number) -> tuple[Dim, Dim]:
    """Its numerator and its positive denominator."""
    if isinstance(number, float):
        return number.as_integer_ratio() if (number * _FINEST).is_integer() else (UNKNOWN, 1)
    atom = only_atom(number)
    if atom and atom.kind == "/":
        return atom.operands[0], atom.operands[1]
    return UNKNOWN if atom and atom.kind == "sqrt" else number, 1


def _ratio(top: Dim, bottom: Dim) -> Dim:
    top, bottom = dims.cancel(top, bottom)
    return top if bottom == 1 or top == 0 else infix("/", top, bottom)


def _is_exact(denominator: Dim) -> bool:
    return isinstance(denominator, int) and not _FINEST % denominator


def negated(a: Number) -> Number:
    if not isinstance(a, Expr):
        return -a
    top, bottom = _parts(a)
    return _ratio(-top, bottom)


def add(a: Number, b: Number) -> Dim:
    (top, bottom), (other, under) = _parts(a), _parts(b)
    if bottom == under == 1:
        return top + other
    is_followed = _is_exact(bottom) or _is_exact(under)
    return _ratio(top * under + other * bottom, bottom * under) if is_followed else UNKNOWN


def multiply(a: Number, b: Number) -> Dim:
    (top, bottom), (other, under) = _parts(a), _parts(b)
    if bottom == under == 1:
        return top * other
    return _ratio(top * other, bottom * under) if _is_exact(bottom) and _is_exact(under) else UNKNOWN


def divide(a: Number, b: Number) -> Dim:
    (top, bottom), (other, under) = _parts(a), _parts(b)
    return _ratio(top * under, bottom * other) if _is_exact(under) and dims.at_most(1, other) else UNKNOWN


def root(a: Number) -> Dim:
    """It stays a formula even for a number, since implementations of `pow` round differently."""
    square, bottom = _parts(a)
    if bottom != 1 or not 0 <= dims.bounds(square)[0] < _LARGEST_SQUARE:
        return UNKNOWN
    is_square = isinstance(square, int) and math.isqrt(square) ** 2 == square
    return dims.floor_root(square) if is_square else expressions.root("sqrt", square)


def _square(size: Expr) -> Dim | None:
    atom = only_atom(size)
    return atom.operands[0] if atom and atom.kind == "sqrt" else None


def floor(size: Expr) -> Dim:
    top, bottom = _parts(size)
    return top // bottom if (square := _square(size)) is None else dims.floor_root(square)


def ceil(size: Expr) -> Dim:
    return (
        dims.ceil_divide(*_parts(size))
        if (square := _square(size)) is None
        else dims.floor_root(square - 1) + 1
    )


def truncated(size: Expr) -> Dim:
    return dims.divide_toward_zero(*_parts(size)) if _square(size) is None else floor(size)
