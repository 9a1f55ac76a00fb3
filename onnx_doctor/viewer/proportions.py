"""Long formulas for a size, in short: `floor(floor(h/2 - 1/2)/2) + 1` is about `h/4`."""

import ast
import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_MOST_OFFSET = 2
_FORMULA = re.compile(r"[\w.+\-*/() ]{,400}")
_SYMBOL = re.compile(r"[A-Za-z_][\w.]*(?![\w.(])")
_ROUNDINGS = ("floor", "ceiling")


class Proportion(NamedTuple):
    symbol: str
    factor: Fraction


@lru_cache(maxsize=1024)
def proportion(formula: str) -> Proportion | None:
    """For a formula that divides one symbol, and otherwise only rounds it or moves it by one or two."""
    if "/" not in formula or "(" not in formula or not _FORMULA.fullmatch(formula):
        return None
    if len(symbols := set(_SYMBOL.findall(formula))) != 1:
        return None
    try:
        factor, offset = _line(ast.parse(_SYMBOL.sub("x", formula), mode="eval").body)
    except (SyntaxError, ValueError):
        return None
    return Proportion(symbols.pop(), factor) if factor > 0 and abs(offset) <= _MOST_OFFSET else None


def _line(part: ast.expr) -> tuple[Fraction, Fraction]:
    """The factor and the offset that it would have if nothing were rounded."""
    match part:
        case ast.Name():
            return Fraction(1), Fraction(0)
        case ast.Constant(int(number)):
            return Fraction(0), Fraction(number)
        case ast.Call(ast.Name(function), [rounded]) if function in _ROUNDINGS:
            return _line(rounded)
        case ast.BinOp(left, operation, right):
            (a, b), (c, d) = _line(left), _line(right)
            match operation:
                case ast.Add():
                    return a + c, b + d
                case ast.Sub():
                    return a - c, b - d
                case ast.Mult() if not (a and c):
                    return a * d + b * c, b * d
                case ast.Div() | ast.FloorDiv() if d and not c:
                    return a / d, b / d
    raise ValueError
