"""What ONNX Runtime's quantizer makes of models and calibration data that do not suit it."""

import re
from ast import literal_eval

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, quantize_static

from onnx_doctor import diagnose
from tests.models import found, parse, session

X = np.random.default_rng(0).normal(size=(16, 2)).astype(np.float32)
ALL, HALF = np.ones_like(X), np.float32([[1, 0]] * len(X))
LAYERS = "p = MatMul(x, w) y = MatMul(p, w)"
DETECTOR = "p = MatMul(x, w) s = Sigmoid(p) b = Mul(s, {}) y = Concat <axis = 1> (b, s)"
ATTENTION = "p = MatMul(x, w) d = Sub(one, keep) m = Mul(d, fill) s = Add(p, m) y = Softmax(s)"
TWO_LAYERS = ATTENTION.replace(
    "y = Softmax(s)", "a = Softmax(s) q = MatMul(a, w) t = Add(q, m) y = Softmax(t)"
)
MOVED = ATTENTION.replace("y = Softmax(s)", "t = Transpose <perm = [0, 1]> (s) y = Softmax(t)")


class Reader(CalibrationDataReader):
    def __init__(self, feed):
        self.feeds = iter([feed])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize(
    ("nodes", "x", "keep", "form", "expected"),
    [
        (LAYERS, X, ALL, QuantFormat.QDQ, []),
        (LAYERS, 0 * X, ALL, QuantFormat.QDQ, ["uncalibrated-scale"]),
        (LAYERS, 0 * X, ALL, QuantFormat.QOperator, ["uncalibrated-scale"]),
        (DETECTOR.format("pixels"), X, ALL, QuantFormat.QDQ, ["collapsed-range"]),
        (DETECTOR.format("pixels"), X, ALL, QuantFormat.QOperator, ["collapsed-range"]),
        (DETECTOR.format("one"), X, ALL, QuantFormat.QDQ, []),
        (ATTENTION, X, ALL, QuantFormat.QDQ, ["clipped-mask"]),
        (MOVED, X, ALL, QuantFormat.QDQ, ["clipped-mask"]),
        (ATTENTION, X, HALF, QuantFormat.QDQ, ["collapsed-range"]),
    ],
)
def test_a_finding_means_wrong_results(tmp_path, nodes, x, keep, form, expected):
    quantized, is_wrong = quantize(tmp_path, nodes, x, keep, form)
    assert [name for name in found(quantized) if "unused" not in name] == expected
    assert is_wrong == bool(expected)


@pytest.mark.parametrize(
    ("nodes", "keep", "form"),
    [
        (DETECTOR.format("pixels"), ALL, QuantFormat.QDQ),
        (ATTENTION, ALL, QuantFormat.QDQ),
        (ATTENTION, HALF, QuantFormat.QDQ),
        (MOVED, ALL, QuantFormat.QDQ),
        (TWO_LAYERS, ALL, QuantFormat.QDQ),
        (TWO_LAYERS, HALF, QuantFormat.QDQ),
        (DETECTOR.format("pixels"), ALL, QuantFormat.QOperator),
    ],
)
def test_excluding_the_suggested_nodes_mends_the_results(tmp_path, nodes, keep, form):
    quantized, _ = quantize(tmp_path, nodes, X, keep, form)
    [suggestion] = [each.suggestion for each in diagnose(quantized) if each.error_code.startswith("QNT")]
    names = literal_eval(re.search(r"nodes_to_exclude=(\[.*\])", suggestion)[1])
    quantized, is_wrong = quantize(tmp_path, nodes, X, keep, form, nodes_to_exclude=names)
    assert [name for name in found(quantized) if "unused" not in name] == []
    assert not is_wrong


def quantize(tmp_path, nodes, x, keep, form, **options):
    """The quantized file, and whether its results are far from those of the model."""
    stored = (
        "float[2,2] w = {0.3, -0.2, 0.1, 0.4}, float pixels = {640}, float one = {1}, float fill = {-10000}"
    )
    model = parse(f"g (float[N,2] x, float[N,2] keep) => (float[N,?] y) <{stored}> {{ {nodes} }}")
    for index, node in enumerate(model.graph.node):
        node.name = f"n{index}"
    onnx.save(model, source := tmp_path / "float.onnx")
    quantize_static(
        source, quantized := tmp_path / "int8.onnx", Reader({"x": x, "keep": keep}), form, **options
    )

    feed = {"x": X, "keep": np.concatenate([ALL[:8], HALF[:8]])}
    exact, rounded = (session(each).run(None, feed)[0][:, -2:] for each in (source, quantized))
    return quantized, abs(exact - rounded).max() > 0.05


def requantized(first, second, third):
    return parse(f"""g (float[N,2] x, float[2,2] w) => (uint8[N,2] y)
    <float a = {{{first}}}, float b = {{{second}}}, float c = {{{third}}}> {{
      q = QuantizeLinear(x, a) d = DequantizeLinear(q, a) p = MatMul(d, w)
      r = QuantizeLinear(p, b) e = DequantizeLinear(r, b) s = MatMul(e, w) y = QuantizeLinear(s, c) }}""")


@pytest.mark.parametrize(
    ("scales", "expected"),
    [((1, 0.3, 1), []), ((0.25, 1, 1), []), ((0.3, 1, 1), ["uncalibrated-scale"])],
)
def test_pixels_and_fixed_point_have_a_step_of_one(scales, expected):
    assert found(requantized(*scales)) == expected


def test_flags_survive_a_step_of_one():
    nodes = "f = Cast <to = 1> (flags) y = QuantizeLinear(f, step)"
    assert found(parse(f"g (bool[N] flags) => (uint8[N] y) <float step = {{1}}> {{ {nodes} }}")) == []


def test_an_infinite_mask_is_clipped_too():
    nodes = (
        "m = Where(keep, x, fill) q = QuantizeLinear(m, step) d = DequantizeLinear(q, step) y = Softmax(d)"
    )
    stored = "float fill = {-inf}, float step = {0.02}"
    assert found(parse(f"g (float[N] x, bool[N] keep) => (float[N] y) <{stored}> {{ {nodes} }}")) == [
        "clipped-mask"
    ]


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("s = Sigmoid(x) m = Where(keep, s, fill) y = QuantizeLinear(m, huge)", ["collapsed-range"]),
        (
            "q = QuantizeLinear(x, fine) d = DequantizeLinear(q, fine) s = Softmax(d) y = QuantizeLinear(s, fine)",
            [],
        ),
        (
            "s = Sigmoid(x) q = QuantizeLinear(s, coarse) d = DequantizeLinear(q, coarse) y = QuantizeLinear(d, coarser)",
            ["collapsed-range"],
        ),
    ],
)
def test_only_the_step_that_loses_the_values_is_reported(nodes, expected):
    stored = "float fill = {-10000}, float huge = {40}, float coarser = {0.5}, float coarse = {0.3}, float fine = {0.01}"
    model = parse(f"g (float[N] x, bool[N] keep) => (uint8[N] y) <{stored}> {{ {nodes} }}")
    assert [name for name in found(model) if "unused" not in name] == expected


def test_an_input_may_be_quantized_again_more_coarsely():
    model = parse("""g (uint8[N] x) => (uint8[N] y) <float fine = {0.001}, float coarse = {1.5}>
        { d = DequantizeLinear(x, fine) y = QuantizeLinear(d, coarse) }""")
    assert found(model) == []
