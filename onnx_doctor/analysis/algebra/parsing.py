"""Reading an axis name that is a formula, such as `past + seq` or `floor(h/2 - 1/2) + 1`.

It reads all that a size prints, and what sympy writes for ONNX Runtime, PyTorch and Paddle.
"""

import ast
import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.algebra.expressions import LONGEST_TEXT

_NAME = re.compile(r"(?<![\w.])(?!or\b)[^\W\d][\w.]*+(?!\s*\()")
"""It may hold dots, as Paddle's do. A word before a bracket is a function."""
_OPERAND = re.compile(rf"(?<=\()[^()]+(?=\))|{_NAME.pattern}")
"""A name, or all between two brackets: that is how a size prints a name such as `batch size`."""
_TOKENS = re.compile(r"(?:[^\W\d]\w*+|[0-9.]++(?!\w)|[-+*/%(),=< ])+")
_FINEST_FLOAT = 1 << 10
"""A float with a greater denominator, such as 0.3, is rounded when a runtime multiplies by it."""
_HIGHEST_POWER = 8


def names_in(formula: str) -> list[str]:
    return _NAME.findall(formula)


def with_names(formula: str, replacements: Mapping[str, str]) -> str:
    return _NAME.sub(lambda match: replacements.get(match[0], match[0]), formula)


def meaning_of(name: str, sizes: Mapping[str, Dim]) -> Dim:
    """What a formula comes to with these sizes. `UNKNOWN` for a plain name, and for no whole number."""
    if name.isidentifier() or len(name) > LONGEST_TEXT:
        return UNKNOWN
    operands: dict[str, Dim] = {}

    def stand_in(match: re.Match[str]) -> str:
        """An operand's name in Python's syntax."""
        text = match[0]
        if not _NAME.fullmatch(text) and (text not in sizes or meaning_of(text, sizes) is not UNKNOWN):
            return _NAME.sub(stand_in, text)
        operands[key := f"_{len(operands)}"] = sizes.get(text, UNKNOWN)
        return key

    text = _OPERAND.sub(stand_in, name.strip())
    if not operands or not _TOKENS.fullmatch(text):
        return UNKNOWN
    try:
        tree = ast.parse(text, mode="eval").body
    except SyntaxError:
        return UNKNOWN
    return UNKNOWN if isinstance(tree, ast.Name) else _whole(_evaluate(tree, operands))


class _Ratio(NamedTuple):
    """sympy divides exactly, and rounds afterwards."""

    top: Dim
    bottom: Dim = 1


def _floor(ratio: _Ratio) -> Dim:
    return ratio.top // ratio.bottom if ratio.bottom != 0 else UNKNOWN


def _whole(ratio: _Ratio) -> Dim:
    rounded = _floor(ratio)
    return rounded if rounded * ratio.bottom == ratio.top else UNKNOWN


def _negated(a: _Ratio) -> _Ratio:
    return _Ratio(-a.top, a.bottom)


def _sum(a: _Ratio, b: _Ratio) -> _Ratio:
    return _Ratio(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)


def _product(a: _Ratio, b: _Ratio) -> _Ratio:
    return _Ratio(dims.product([a.top, b.top]), dims.product([a.bottom, b.bottom]))


def _quotient(a: _Ratio, b: _Ratio) -> _Ratio:
    return _product(a, _Ratio(b.bottom, b.top))


def _floor_quotient(a: _Ratio, b: _Ratio) -> _Ratio:
    return _Ratio(_floor(_quotient(a, b)))


def _remainder(a: _Ratio, b: _Ratio) -> _Ratio:
    return _sum(a, _negated(_product(_floor_quotient(a, b), b))) if b.top != 0 else _Ratio(UNKNOWN)


def _power(base: _Ratio, exponent: _Ratio) -> _Ratio:
    times = _whole(exponent)
    if isinstance(times, int) and 0 < times <= _HIGHEST_POWER:
        return reduce(_product, [base] * times)
    return _Ratio(UNKNOWN)


def _on_sizes(operation: Callable[[Dim, Dim], Dim]) -> Callable[[_Ratio, _Ratio], _Ratio]:
    return lambda a, b: _Ratio(operation(_whole(a), _whole(b)))


_ROUNDINGS: dict[str, Callable[[_Ratio], Dim]] = {
    **dict.fromkeys(("floor", "floortoint"), _floor),
    **dict.fromkeys(("ceil", "ceiling", "ceiltoint"), lambda a: -_floor(_negated(a))),
    **dict.fromkeys(("trunc", "trunctoint"), lambda a: dims.divide_toward_zero(*a) if a.bottom else UNKNOWN),
    "tofloat": _whole,
    "isqrt": lambda a: dims.floor_root(_whole(a)),
}
_OPERATIONS: dict[type | str, Callable[[_Ratio, _Ratio], _Ratio]] = {
    ast.Add: _sum,
    ast.Sub: lambda a, b: _sum(a, _negated(b)),
    ast.Mult: _product,
    ast.Pow: _power,
    **dict.fromkeys((ast.Div, "inttruediv", "floattruediv"), _quotient),
    **dict.fromkeys((ast.FloorDiv, "floordiv"), _floor_quotient),
    **dict.fromkeys((ast.Mod, "mod", "pythonmod"), _remainder),
    ast.Eq: _on_sizes(dims.equals),
    ast.LtE: _on_sizes(dims.no_more_than),
    ast.Or: _on_sizes(dims.unless_zero),
    "min": _on_sizes(dims.minimum),
    "max": _on_sizes(dims.maximum),
    "broadcast": _on_sizes(dims.broadcast),
}
"""By the syntax of an operator, or the name of a function in lower case."""


def _evaluate(part: ast.expr, operands: Mapping[str, Dim]) -> _Ratio:
    def applied(operation: type | str, *arguments: ast.expr) -> _Ratio:
        if operation not in _OPERATIONS:
            return _Ratio(UNKNOWN)
        return reduce(_OPERATIONS[operation], [_evaluate(each, operands) for each in arguments])

    match part:
        case ast.Name(key):
            return _Ratio(operands.get(key, UNKNOWN))
        case ast.Constant(int(number)):
            return _Ratio(number)
        case ast.Constant(float(number)) if (number * _FINEST_FLOAT).is_integer():
            return _Ratio(*number.as_integer_ratio())
        case ast.UnaryOp(ast.USub(), operand):
            return _negated(_evaluate(operand, operands))
        case ast.BinOp(left, operation, right):
            return applied(type(operation), left, right)
        case ast.Compare(left, [relation], [right]):
            return applied(type(relation), left, right)
        case ast.BoolOp(connective, choices):
            return applied(type(connective), *choices)
        case ast.Call(ast.Name(function), [rounded], []) if function.lower() in _ROUNDINGS:
            return _Ratio(_ROUNDINGS[function.lower()](_evaluate(rounded, operands)))
        case ast.Call(ast.Name(function), [first, second, *others], []):
            return applied(function.lower(), first, second, *others)
    return _Ratio(UNKNOWN)
