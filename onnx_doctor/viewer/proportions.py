"""Long formulas for a size, in short: `floor(floor(h/2 - 1/2)/2) + 1` is about `h/4`."""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_ROUND_SIZE = math.factorial(20)
"""Large, and a multiple of any stride."""
_MOST_OFFSET = 2
_FORMULA = re.compile(r"[\w.+\-*/(), ]{,400}")
_SYMBOL = re.compile(r"[A-Za-z_][\w.]*(?![\w.(])")
_ARITHMETIC: dict[type, Callable[[Fraction, Fraction], Fraction | int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_ROUNDINGS = {"floor": math.floor, "ceiling": math.ceil}
_CHOICES = {"min": min, "max": max, "broadcast": max}


class Proportion(NamedTuple):
    symbol: str
    factor: Fraction


@lru_cache(maxsize=1024)
def proportion(formula: str) -> Proportion | None:
    """For a formula in one symbol that, at large and round sizes, is within one or two of a share of it."""
    if "/" not in formula or "(" not in formula or not _FORMULA.fullmatch(formula):
        return None
    if len(symbols := set(_SYMBOL.findall(formula))) != 1:
        return None
    try:
        tree = ast.parse(_SYMBOL.sub("x", formula), mode="eval").body
        once, twice = _evaluate(tree, _ROUND_SIZE), _evaluate(tree, 2 * _ROUND_SIZE)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None
    if twice - once <= _MOST_OFFSET or abs(2 * once - twice) > _MOST_OFFSET:
        return None
    return Proportion(symbols.pop(), (twice - once) / _ROUND_SIZE)


def _evaluate(part: ast.expr, size: int) -> Fraction:
    match part:
        case ast.Name():
            return Fraction(size)
        case ast.Constant(int(number)):
            return Fraction(number)
        case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
            return Fraction(_ARITHMETIC[type(operation)](_evaluate(left, size), _evaluate(right, size)))
        case ast.Call(ast.Name(function), [rounded]) if function in _ROUNDINGS:
            return Fraction(_ROUNDINGS[function](_evaluate(rounded, size)))
        case ast.Call(ast.Name(function), choices) if function.lower() in _CHOICES:
            return _CHOICES[function.lower()](_evaluate(each, size) for each in choices)
    raise ValueError
