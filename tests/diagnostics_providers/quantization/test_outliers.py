"""What ONNX Runtime's quantizers make of weights with and without outliers."""

import numpy as np
import pytest
from onnx import numpy_helper
from onnxruntime.quantization import QuantFormat, quantize_dynamic, quantize_static

from tests.command_line import codes, save
from tests.diagnostics_providers.quantization.test_calibration import Reader
from tests.models import parse

BELL = np.random.default_rng(0).normal(0, 0.02, (64, 64)).astype(np.float32)


def changed(place, value):
    weight = BELL.copy()
    weight[place] = value
    return weight


def dynamic(source, target):
    quantize_dynamic(source, target)


def static(form, **options):
    return lambda source, target: quantize_static(source, target, Reader({"x": BELL}), form, **options)


def quantized(tmp_path, weight, quantize):
    model = parse("g (float[N,64] x) => (float[N,64] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    quantize(save(tmp_path / "float.onnx", model), target := tmp_path / "int8.onnx")
    return target


@pytest.mark.parametrize("quantize", [dynamic, static(QuantFormat.QDQ), static(QuantFormat.QOperator)])
@pytest.mark.parametrize(
    ("weight", "is_emptied"),
    [
        (changed((0, 0), 30), True),
        (changed((0, 0), -3000), True),
        (changed(3, 11), True),
        (changed((0, 0), 0.5), False),
        (BELL * (abs(BELL) > 0.045), False),
        (np.eye(64, dtype=np.float32), False),
        (0 * BELL, False),
    ],
    ids=["outlier", "negative", "row", "mild", "pruned", "identity", "zeros"],
)
def test_only_an_outlier_that_clears_the_rest_is_reported(tmp_path, quantize, weight, is_emptied):
    assert codes(quantized(tmp_path, weight, quantize), "--select", "QNT014") == ["QNT014"] * is_emptied


def test_it_needs_the_weights_and_a_scale_per_channel_mends_it(tmp_path):
    weight = changed((0, 0), 30)
    assert "QNT014" not in codes(quantized(tmp_path, weight, dynamic))
    per_channel = quantized(tmp_path, weight, static(QuantFormat.QDQ, per_channel=True))
    assert "QNT014" not in codes(per_channel, "--weights")
