"""The rules that rest on ranges, as exporters and ONNX Runtime's converter give cause for them."""

import ast
import re

import numpy as np
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from onnx_doctor.diagnostics_providers import NumericsProvider
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.engine import lint
from onnx_doctor.storage.reader import open_model
from tests.models import parse, session

STORED = """float zero = {0}, float one = {1}, float two = {2}, float three = {3}, float eps = {1e-6},
float tiny = {1e-12}, float huge = {1e9}, int64[1] last = {-1}, float[2,2] w = {1, -1, 2, 1}"""


def graph(nodes, stored=""):
    return parse(
        f"g (float[N,2] x, float[N,2] z, bool[N,2] keep) => (float[?,?] y) <{STORED}{stored}> {{ {nodes} }}"
    )


def findings(model, *selected):
    context = Context(open_model(model), Options(weights=True))
    return lint(
        context,
        [NumericsProvider()],
        lambda rule: rule.name in selected if selected else rule.default_enabled,
    )


def names(model, *selected):
    return " ".join(finding.rule.name for finding in findings(model, *selected))


def in_half(model, **options):
    return convert_float_to_float16(model, keep_io_types=True, **options)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("s = Mul(x, x) t = ReduceSum(s, last) n = Sqrt(t) y = Div(x, n)", "unguarded-division"),
        ("s = Pow(x, two) t = ReduceMean(s, last) n = Reciprocal(t) y = Mul(x, n)", "unguarded-division"),
        ("m = Cast <to = 1> (keep) n = ReduceSum(m, last) y = Div(x, n)", "unguarded-division"),
        ("a = ReduceMax(x) b = ReduceMin(x) n = Sub(a, b) y = Div(x, n)", "unguarded-division"),
        ("a = Mul(x, x) b = Mul(z, z) s = Add(a, b) n = Sqrt(s) y = Div(x, n)", "unguarded-division"),
        ("n = ReduceL2(x, last) g = Add(n, eps) y = Div(x, g)", ""),
        ("n = ReduceL2(x, last) q = Div(x, n) e = Equal(n, zero) y = Where(e, zero, q)", ""),
        ("e = Exp(x) n = ReduceSum(e, last) y = Div(e, n)", ""),
        ("n = ReduceSum(w, last) y = Div(x, n)", ""),
        ("q = Div(z, x) y = Atan(q)", "atan-of-quotient"),
        ("g = Add(x, eps) q = Div(z, g) y = Atan(q)", ""),
        ("q = Div(z, two) y = Atan(q)", ""),
        ("r = Relu(x) y = Log(r)", "outside-domain"),
        ("s = Sigmoid(x) r = Sub(one, s) y = Log(r)", "outside-domain"),
        ("p = MatMul(x, w) y = Sqrt(p)", "outside-domain"),
        (
            "s = Mul(x, x) a = ReduceMean(s) m = ReduceMean(x) b = Mul(m, m) v = Sub(a, b) y = Sqrt(v)",
            "outside-domain",
        ),
        ("p = Mul(x, z) cosine = ReduceSum(p, last) y = Acos(cosine)", "outside-domain"),
        ("r = Relu(x) y = Asin(r)", "outside-domain"),
        ("r = Relu(x) l = Log(r) y = Where(keep, l, zero)", ""),
        ("r = Relu(x) g = Add(r, eps) y = Log(g)", ""),
        ("t = Tanh(x) s = Mul(t, t) r = Sub(one, s) y = Sqrt(r)", ""),
        ("a = Abs(w) p = MatMul(x, a) g = Add(p, eps) y = Log(g)", ""),
        ("y = Log(x)", ""),
    ],
)
def test_a_finding_means_that_some_data_gives_no_number(nodes, expected):
    model = graph(nodes)
    assert names(model) == expected
    if expected:
        samples = [
            np.float32([[a, b]]) for a, b in ((0, 0), (-3, -3), (30, 30), (1000.1, 1000.2), (4097.1, 4097.2))
        ]
        runs = (session(model).run(None, {"x": x, "z": x, "keep": x > 0})[0] for x in samples)
        assert not all(np.isfinite(result).all() for result in runs)


def test_a_function_that_never_gets_a_value_of_its_domain_is_a_warning():
    (finding,) = findings(graph("s = Sigmoid(x) d = Sub(s, two) y = Log(d)"))
    assert (finding.rule.name, finding.level) == ("outside-domain", "warning")


@pytest.mark.parametrize(
    ("nodes", "overflows"),
    [
        ("s = Pow(x, two) y = ReduceMean(s, last)", True),
        ("y = ReduceSumSquare(x, last)", True),
        ("a = Mul(x, x) b = Mul(z, z) s = Add(a, b) y = Sqrt(s)", True),
        ("e = Exp(x) n = ReduceSum(e, last) y = Div(e, n)", True),
        ("e = Exp(x) s = Add(e, one) y = Log(s)", True),
        ("e = Exp(x) s = Add(e, one) y = Div(e, s)", True),
        ("e = Exp(x) m = Mul(e, z) y = ReduceSum(m, last)", True),
        ("k = Constant <value_int = 2> () s = Pow(x, k) y = ReduceMean(s, last)", True),
        ("m = ReduceMax(x, last) d = Sub(x, m) e = Exp(d) n = ReduceSum(e, last) y = Div(e, n)", False),
        ("t = Tanh(x) p = MatMul(t, w) s = Pow(p, two) y = ReduceMean(s, last)", False),
        ("c = Pow(x, three) s = Add(x, c) y = Tanh(s)", False),
        ("e = Exp(x) s = Add(e, one) y = Reciprocal(s)", False),
    ],
)
def test_the_verdict_before_converting_is_the_one_after(nodes, overflows):
    assert bool(findings(graph(nodes), "unsafe-in-float16")) == overflows
    assert names(in_half(graph(nodes))) == "float16-overflow" * overflows


NORM = """[first] p = MatMul(x, w) [square] s = Pow(p, two) [mean] v = ReduceMean(s, last) [guard] g = Add(v, tiny)
[root] d = Sqrt(g) [divide] n = Div(p, d) [second] y = MatMul(n, w)"""


def block_lists(model):
    (finding,) = findings(model, "float16-block-list")
    return {key: ast.literal_eval(text) for key, text in re.findall(r"(\w+)=(\[.*?\])", finding.suggestion)}


def test_the_converter_takes_the_block_list():
    lists = block_lists(graph(NORM))
    assert lists == {"node_block_list": ["square", "mean", "guard", "root", "divide"]}
    assert names(in_half(graph(NORM), **lists), "float16-round-trip") == "float16-round-trip"
    converted = OnnxModel(graph(NORM))
    converted.convert_float_to_float16(use_symbolic_shape_infer=False, **lists)
    converted.topological_sort()
    assert names(converted.model) == ""
    x = np.float32([[900, -50], [0, 0]])
    (exact,) = session(graph(NORM)).run(None, {"x": x, "z": x, "keep": x > 0})
    np.testing.assert_allclose(session(converted.model).run(None, {"x": x})[0], exact, atol=0.01)


def test_a_block_list_that_stops_short_still_overflows():
    assert names(in_half(graph(NORM), node_block_list=["square"])) == "float16-overflow"


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("m = Mul(z, huge) s = Sub(x, m) p = Softmax(s) y = MatMul(p, w)", ["Mul", "Softmax", "Sub"]),
        ("m = Mul(z, huge) p = MatMul(m, w) y = Neg(p)", ["MatMul", "Mul"]),
        (
            "at = ArgMax(x) f = Cast <to = 1> (at) a = Mul(f, eps) s = Sin(a) y = Add(x, s)",
            ["Cast", "Mul", "Sin"],
        ),
    ],
)
def test_unnamed_nodes_are_listed_by_operator(nodes, expected):
    assert block_lists(graph(nodes)) == {"op_block_list": expected}


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("a = Mul(x, z)", "float16-round-trip"),
        ("a = Softmax(x)", ""),
        ("p = Mul(x, z) a = Max(p, x)", "float16-round-trip"),
        ("a = Transpose(x)", ""),
        ("m = Mul(z, huge) s = Sub(x, m) a = Transpose(s)", "cast-overflows-constant"),
        ("g = Max(x, tiny) a = Transpose(g)", "cast-erases-constant"),
        ("r = Relu(x) g = Add(r, tiny) a = Sqrt(g)", "float16-round-trip"),
    ],
)
def test_casts_to_half_and_back(before, expected):
    assert names(graph(f"{before} h = Cast <to = 10> (a) b = Cast <to = 1> (h) y = Neg(b)")) == expected


def test_a_vanished_epsilon_is_followed_to_its_division():
    nodes = "h = Cast <to = 10> (x) g = Max(h, lost) t = Transpose(g) q = Reciprocal(t) y = Cast <to = 1> (q)"
    assert names(graph(nodes, ", float16 lost = {0}")) == "vanished-epsilon"


@pytest.mark.parametrize("limit", [65504.0, 10000.0])
@pytest.mark.parametrize(
    ("nodes", "expected"),
    [("y = MatMul(x, big)", "clamped-weights"), ("y = Add(x, mask)", ""), ("y = Min(x, huge)", "")],
)
def test_clamped_weights(nodes, expected, limit):
    model = graph(nodes, ", float[2,2] big = {1, -3e5, 2, 1}, float[2] mask = {0, -1e9}")
    assert names(in_half(model, max_finite_val=limit, op_block_list=[])) == expected
