"""Ranges are as narrow as the rules need, across scopes, and cost only what is asked for."""

from math import inf, nan

import ml_dtypes
import numpy as np
import onnx
import pytest

from onnx_doctor.analysis.ranges import solver
from onnx_doctor.analysis.ranges.formats import FLOAT_FORMATS
from onnx_doctor.analysis.ranges.interval import Range
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.storage.reader import open_model
from tests.models import parse

DOUBLING = '<domain: "local", opset_import: ["": 21]> twice (a) => (b) { b = Add(a, a) }'


def bounds(nodes, functions="", weights=False):
    stored = "float two = {2}, float[4] w = {1, -2, 0, 1}, int8 zero = {-128}"
    model = open_model(parse(f"g (float[4] x, bool c) => (float[?] y) <{stored}> {{ {nodes} }} {functions}"))
    return Context(model, Options(weights=weights)).ranges.of(model.graph.values["y"])[:2]


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("y = Neg(x)", (-inf, inf)),
        ("y = Mul(x, x)", (0, inf)),
        ("s = Sigmoid(x) y = ReduceSum(s)", (0, 4)),
        ("m = ReduceMax(x) d = Sub(x, m) y = Exp(d)", (0, 1)),
        ("y = LayerNormalization(x, w, w)", (-6, 5)),
        ("q = QuantizeLinear(x, two, zero) y = DequantizeLinear(q, two, zero)", (0, 510)),
        ("s = Sigmoid(x) y = Div(two, s)", (2, inf)),
        ("y = Mul(x, y)", (-inf, inf)),
        (
            """y = If(c) <then_branch = a () => (float[4] p) {p = Tanh(x)},
            else_branch = b () => (float[4] q) {q = Abs(w)}>""",
            (-1, 2),
        ),
    ],
)
def test_bounds(nodes, expected):
    assert bounds(nodes) == pytest.approx(expected, abs=0.01)


def test_a_function_covers_all_its_calls():
    nodes = "s = Sigmoid(x) y = local.twice(s) t = Tanh(x) z = local.twice(t)"
    assert bounds(nodes, DOUBLING) == pytest.approx((-2, 2), abs=0.01)
    assert bounds("s = Sigmoid(x) z = local.twice(s) y = local.twice(z)", DOUBLING)[1] >= 4


def test_weights_count_only_on_request():
    nodes = "s = Sigmoid(x) y = MatMul(s, w)"
    assert bounds(nodes) == (-inf, inf)
    assert bounds(nodes, weights=True) == pytest.approx((-8, 4), abs=0.01)


def test_a_long_chain_needs_no_recursion():
    chain = " ".join(f"v{index + 1} = Neg(v{index})" for index in range(3000))
    assert bounds(f"v0 = Relu(x) {chain} y = Neg(v3000)") == (-inf, 0)


@pytest.mark.parametrize("dtype", FLOAT_FORMATS)
def test_formats(dtype):
    info = ml_dtypes.finfo(onnx.helper.tensor_dtype_to_np_dtype(dtype))
    assert FLOAT_FORMATS[dtype] == (float(info.max), info.nmant + 1, float(info.smallest_subnormal))


def test_a_large_weight_keeps_its_infinities_apart_from_its_finite_ends():
    proto = parse("g () => (float[5000] y) { y = Neg(w) }")
    proto.graph.initializer.append(
        onnx.numpy_helper.from_array(np.resize(np.float32([-inf, 1, 2]), 5000), "w")
    )
    model = open_model(proto)
    assert Context(model, Options(weights=True)).ranges.of(model.graph.values["y"])[:2] == (-2, inf)


@pytest.mark.parametrize("transposed", [0, 1])
def test_gemm_sums_over_the_inner_axis_at_any_rank(transposed):
    shape = "1,8,2" if transposed else "1,2,8"
    nodes = f"s = Sigmoid(a)  t = Sigmoid(b)  y = Gemm<transA = {transposed}>(s, t)"
    model = open_model(
        parse(f"g (float[{shape}] a, float[8,3] b) => (float[1,2,3] y) {{ {nodes} }}", opset=29)
    )
    assert Context(model, Options()).ranges.of(model.graph.values["y"])[1] == pytest.approx(8, abs=0.01)


def test_an_empty_constant_bounds_nothing():
    assert bounds("y = Constant<value = float[0,2] {}>()") == (-inf, inf)


def test_bounds_that_are_no_numbers_are_dropped(monkeypatch):
    monkeypatch.setattr(solver, "transfer_of", lambda node: lambda x: Range(nan, 1))
    assert bounds("y = Neg(x)") == (-inf, inf)


def test_a_constant_with_a_negative_size_bounds_nothing():
    model = parse("g (float[4] x) => (float[4] y) <float[1] w = {1}> { y = Neg(w) }")
    model.graph.initializer[0].dims[0] = -1
    indexed = open_model(model)
    assert Context(indexed, Options()).ranges.of(indexed.graph.values["w"])[:2] == (-inf, inf)
