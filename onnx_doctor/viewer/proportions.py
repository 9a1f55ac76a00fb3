"""Long formulas for a size, in short: `floor(floor(h/2 - 1/2)/2) + 1` is about `h/4`."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from onnx_doctor.analysis.algebra.parsing import meaning_of, names_in

_ROUND_SIZE = math.factorial(20)
"""Large, and a multiple of any stride."""
_MOST_OFFSET = 2


class Proportion(NamedTuple):
    symbol: str
    factor: Fraction


@lru_cache(maxsize=1024)
def proportion(formula: str) -> Proportion | None:
    """For a formula in one symbol that, at large and round sizes, is within one or two of a share of it."""
    if "/" not in formula or "(" not in formula or len(symbols := set(names_in(formula))) != 1:
        return None
    (symbol,) = symbols
    once, twice = (meaning_of(formula, {symbol: times * _ROUND_SIZE}) for times in (1, 2))
    if not (isinstance(once, int) and isinstance(twice, int)):
        return None
    if twice - once <= _MOST_OFFSET or abs(2 * once - twice) > _MOST_OFFSET:
        return None
    return Proportion(symbol, Fraction(twice - once, _ROUND_SIZE))
