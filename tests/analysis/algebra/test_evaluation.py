"""A simplified size has the value of the formula that it came from, as a size, as text and as Python."""

import math
import operator
from contextlib import suppress
from itertools import product
from random import Random

import pytest

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.sizes.predicates import predicate

SYMBOLS = {"a": dims.symbol("a"), "b": dims.symbol("b"), "past": dims.symbol("past", may_be_empty=True)}
POINTS = [dict(zip(SYMBOLS, sizes, strict=True)) for sizes in product((1, 2, 7, 12), (1, 5, 16), (0, 3))]
PLAIN = (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)
OPERATIONS = [
    *((each, each) for each in PLAIN * 2),
    (dims.minimum, min),
    (dims.maximum, max),
    (dims.ceil_divide, lambda a, b: (a + b - 1) // b),
    (dims.divide_toward_zero, lambda a, b: math.trunc(a / b)),
    (dims.unless_zero, lambda a, b: a or b),
    (dims.equals, lambda a, b: int(a == b)),
    (dims.no_more_than, lambda a, b: int(a <= b)),
    (lambda a, b: dims.floor_root(a), lambda a, b: math.isqrt(a)),
]


def formulas(random):
    """Each with its value at every point. Parts recur, since that is what makes terms cancel."""
    pool = [(symbol, [point[name] for point in POINTS]) for name, symbol in SYMBOLS.items()]
    for _ in range(16):
        (a, left), (b, right) = random.choice(pool[-3:]), random.choice(pool)
        if random.random() < 0.5:
            b = random.choice([-4, -2, -1, 0, 1, 2, 3, 4, 8])
            right = [b] * len(POINTS)
        if random.random() < 0.2:
            a, left, b, right = b, right, a, left
        symbolic, numeric = random.choice(OPERATIONS)
        with suppress(ZeroDivisionError, ValueError):
            values = list(map(numeric, left, right))
            if max(map(abs, values)) < 2**20 and (dim := symbolic(a, b)) is not UNKNOWN:
                pool.append((dim, values))
    return pool


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas(seed):
    random = Random(seed)
    for dim, values in (formula for _ in range(40) for formula in formulas(random)):
        low, high = dims.bounds(dim)
        assert low <= min(values) and max(values) <= high, dim
        is_value = predicate(((Comparison(dim, "==", dims.symbol("value")),),))
        assert all(
            is_value({**point, "value": value}) for point, value in zip(POINTS, values, strict=True)
        ), dim
        assert dims.substitute(dim, POINTS[seed]) == values[seed], dim


def test_a_quotient_of_sizes_with_a_negative_factor_in_common():
    padded = -(-SYMBOLS["a"] // 4)
    negative = -SYMBOLS["a"] // (SYMBOLS["b"] + 3)
    assert (padded * 16) // (padded * 2) == 8
    assert (negative * -48) // (negative * -6) == 8
    assert (negative * SYMBOLS["a"] * -8) // (negative * -4) == SYMBOLS["a"] * 2


def test_a_remainder_is_bounded_by_its_divisor():
    assert dims.bounds(SYMBOLS["a"] % 4) == (0, 3)
    assert dims.bounds((SYMBOLS["a"] + 1) // 4 % 2) == (0, 1)


@pytest.mark.parametrize("relation", ["%", "=="])
def test_a_condition_does_not_divide_by_zero(relation):
    past = SYMBOLS["past"]
    clause = (Comparison(12 // past, relation, past + 4 * (relation == "==")),)
    assert not predicate((clause,))({"past": 0})
