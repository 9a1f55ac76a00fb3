"""Each kind of limit, in words and against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest
from onnx import helper

from onnx_doctor import contract
from onnx_doctor.analysis.sizes import lines
from tests.contracts import DECODER, POSITIONS, SKIP, accepts, runs_on, weighted
from tests.models import session

WINDOWS = """g (float[1,1,n] x) => (float[?,?,?] y) <float[1,1,5] w> {
    a = Conv<strides = [3]>(x, w)  y = Conv(a, w) }"""
BUFFER = """g (float[n] x) => (float[n] y) <float[20] buffer, int64[1] zero = {0}> {
    size = Shape(x)  part = Slice(buffer, zero, size)  y = Add(x, part) }"""
MIRROR = """g (float[n] x) => (float[?] y) <int64[2] pads = {6, 6}> { y = Pad<mode = "reflect">(x, pads) }"""
BEST = """g (float[n,2] x) => (float[?] y) <int64[1] all = {-1}, int64[1] k = {9}> {
    flat = Reshape(x, all)  y, at = TopK(flat, k) }"""
PATCHES = """g (float[h,w] x) => (float[?] y) <int64[1] to = {12}> { y = Reshape(x, to) }"""
UNNAMED = "g (float[?,2] a, float[?,3] b) => (float[?,5] y) { y = Concat<axis = 1>(a, b) }"
BRANCH = """g (float[n] x) => (float[?] y) <int64 ten = {10}, int64[2] pairs = {-1, 2}, int64[1] all = {-1}> {
    size = Size(x)  long = Greater(size, ten)
    y = If(long) <then_branch = a () => (float[?] p) { two = Reshape(x, pairs)  p = Reshape(two, all) },
                  else_branch = b () => (float[?] q) { q = Neg(x) }> }"""
CALLED = """g (float[n] x, float[m] z) => (float[?,?] y, float[?,?] v) { y = local.Fours(x)  v = local.Fours(z) }
<domain: "local", opset_import: ["": 21]>
Fours (x) => (y) { to = Constant<value_ints = [-1, 4]>()  y = Reshape(x, to) }"""
FLAGGED = """g (float[n] x, bool flag) => (float[?] y) <int64[1] three = {3}> {
    y = If(flag) <then_branch = a () => (float[?] p) { p = Reshape(x, three) },
                  else_branch = b () => (float[?] q) { q = Neg(x) }> }"""


def feeds(model):
    """At all sizes up to a bound. An axis without a name varies by itself."""
    ports = {
        port.name: [
            dim.dim_value or dim.dim_param or f"{port.name}.{at}"
            for at, dim in enumerate(port.type.tensor_type.shape.dim)
        ]
        for port in model.graph.input
    }
    dtypes = {
        p.name: helper.tensor_dtype_to_np_dtype(p.type.tensor_type.elem_type) for p in model.graph.input
    }
    names = sorted({dim for dims in ports.values() for dim in dims if isinstance(dim, str)})
    stop = {1: 310, 2: 14}.get(len(names), 6)
    for point in product(*(range(name != "past", stop) for name in names)):
        sizes = dict(zip(names, point, strict=True))
        yield {
            name: np.ones([sizes.get(dim, dim) for dim in dims], dtypes[name]) for name, dims in ports.items()
        }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (POSITIONS, "seq: 1..300"),
        (BUFFER, "n: 1..20"),
        (WINDOWS, "n: 17 or more"),
        (MIRROR, "n: 7 or more"),
        (BEST, "n: 5 or more"),
        (SKIP, "h: multiples of 4"),
        (PATCHES, "h*w = 12"),
        (UNNAMED, "b.0 = a.0"),
        (BRANCH, "n: "),
        (CALLED, "m: multiples of 4"),
        (DECODER, "total = past+seq"),
    ],
)
def test_a_contract_is_exact(text, words):
    model = weighted(text)
    found, runtime = contract(model), session(model)
    assert found["complete"]
    assert any(words in each["text"] for each in found["conditions"]), found["conditions"]
    assert accepts(found, found["example"])
    for feed in feeds(model):
        shapes = {name: array.shape for name, array in feed.items()}
        assert accepts(found, shapes) == runs_on(runtime, feed), shapes


def test_axes_and_values():
    found = contract(weighted(POSITIONS))
    assert found["axes"] == [{"name": "seq", "min": 1, "max": 300, "step": 1}]
    assert found["values"] == [{"input": "ids", "min": 0, "max": 49, "location": "graph:node/0(embed)"}]
    assert contract(weighted(SKIP))["axes"] == [{"name": "h", "min": 4, "max": None, "step": 4}]
    assert {"name": "past", "min": 0, "max": 63, "step": 1} in contract(weighted(DECODER))["axes"]


def test_a_branch_that_an_input_chooses_is_undecided_until_it_is_bound():
    model = weighted(FLAGGED)
    assert not contract(model)["complete"] and accepts(contract(model), {"x": [5], "flag": []})
    for flag in (False, True):
        found = contract(model, input_values={"flag": flag})
        assert found["complete"] and accepts(found, {"x": [5], "flag": []}) != flag


def test_an_unknown_operator_is_undecided():
    found = contract(weighted("g (float[n] x) => (float[n] y) { [own] y = custom.Own(x) }"))
    assert not found["complete"]
    assert [each["location"] for each in found["undecided"]] == ["graph:node/0(own)"]


def test_running_out_of_effort_is_undecided_and_refuses_nothing_that_runs(monkeypatch):
    monkeypatch.setattr(lines, "MOST_TRIES", 10)
    found = contract(weighted(SKIP))
    assert not found["complete"] and "too much work" in found["undecided"][0]["reason"]
    assert [accepts(found, {"x": [1, 1, size]}) for size in (8, 9)] == [True, False]


def test_a_name_is_never_code():
    model = weighted(BUFFER)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "'] or 1/0 or ['\n"
    assert [accepts(contract(model), {"x": [size]}) for size in (20, 21)] == [True, False]
