"""Axis names that are formulas."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.algebra.parsing import meaning_of, names_in

SYMBOLS = {name: dims.symbol(name) for name in ("h", "w", "batch size", "p2o.Dimension.0", "in-length")}
OPERATIONS = [
    *(lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, dims.minimum, dims.maximum),
    *(dims.equals, dims.no_more_than, dims.unless_zero),
]
DIVISIONS = [lambda a, b: a // b, lambda a, b: a % b, dims.divide_toward_zero]
SIZES = st.recursive(
    st.sampled_from(list(SYMBOLS.values())) | st.integers(-9, 9),
    lambda inner: (
        st.builds(lambda f, a, b: f(a, b), st.sampled_from(OPERATIONS), inner, inner)
        | st.builds(lambda f, a, b: f(a, b), st.sampled_from(DIVISIONS), inner, st.integers(1, 9))
    ),
    max_leaves=6,
)


@given(SIZES, st.fixed_dictionaries(dict.fromkeys(SYMBOLS, st.integers(1, 40))))
def test_it_reads_back_what_a_size_prints(size, point):
    if dims.symbols(size) and not dims.symbol_name(size):
        wanted = dims.substitute(size, point)
        assert meaning_of(str(size), point) == wanted
        assert dims.substitute(meaning_of(str(size), SYMBOLS), point) == wanted


@pytest.mark.parametrize(
    ("formula", "size"),
    [
        ("h + w", 68),
        ("floor(h/2)", 31),
        ("floor(floor(h/2 - 1/2)/2) + 1", 16),
        ("3*ceiling(h/2)", 96),
        ("Min(512, h, 4*w)", 20),
        ("Max(1, (((h - 1)//4)) + 1)", 16),
        ("Mod(h, w) + PythonMod(-h, 8) + h % 2", 5),
        ("CeilToInt(IntTrueDiv(h, 4))", 16),
        ("TruncToInt(0.5*ToFloat(h))", 31),
        ("w**2", 25),
        ("h/3", 21),
        ("floor(DynamicDimension.2/2 - 1/2) + 1", 4),
    ],
)
def test_it_reads_what_exporters_write(formula, size):
    assert meaning_of(formula, {"h": 63, "w": 5, "DynamicDimension.2": 7}) == size


@pytest.mark.parametrize(
    "name",
    [
        *("h", "(h)", "h.0", "2+3", "h + other", "h/2", "h//0", "floor(h/0)", "trunc(h/0)", "h % 0", "(h//2"),
        *("floor(0.3*h)", "h**h", "2h", "1or h", "sqrt(h)", "gcd(h, 2)", "h < 2", "h + 'x'", "h\0+1"),
        "(" * 30 + "h" + "**8)" * 30,
        "h" + "+1" * 300,
    ],
)
def test_anything_else_means_nothing(name):
    assert meaning_of(name, {"h": 63, "h.0": 1}) is UNKNOWN


def test_functions_and_operators_are_no_names():
    assert names_in("floor (a.0/2) + (order or b)") == ["a.0", "order", "b"]
