from onnx_doctor.analysis.inference import evaluator
from onnx_doctor.stats import model_statistics
from tests.models import parse


def peak(text):
    return model_statistics(parse(text))["peak_activation_bytes"]


def test_a_value_is_freed_after_its_last_reader():
    assert peak("g (float[10] x) => (float[10] y) { a = Relu(x) b = Relu(a) y = Relu(b) }") == 80
    assert peak("g (float[10] x) => (float[10] y) { a = Relu(x) b = Relu(a) y = Add(b, x) }") == 120


def test_what_follows_from_weights_is_no_activation():
    assert peak("g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { v = Neg(w) y = Add(x, v) }") == 16


def test_a_call_takes_what_its_body_would():
    function = '<domain: "local", opset_import: ["": 21]> f (x) => (y) { a = Concat<axis=0>(x, x) '
    text = f"g (float[10] x) => (float[1] y) {{ y = local.f(x) }} {function} y = ReduceSum(a) }}"
    assert peak(text) == 40 + 80 + 4


def test_an_open_size_leaves_it_unknown():
    assert peak("g (float[n] x) => (float[n] y) { y = Relu(x) }") is None


def test_a_body_that_is_not_followed_leaves_it_unknown(monkeypatch):
    text = "g (float[2] x) => (float[2] y) { y = custom.Own<body = b () => (float[2] o) { o = Neg(x) }>(x) }"
    assert peak(text) is not None
    monkeypatch.setattr(evaluator, "DEEPEST_NESTING", 1)
    assert peak(text) is None
