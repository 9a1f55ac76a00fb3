"""What `diff` leads with for models that ONNX Runtime's own tools have quantized or converted."""

import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from tests.command_line import invoke
from tests.examples import ROOT
from tests.models import parse

TEXT = """
    main (float[1,2,4,4] x) => (float[1,1] y) <float eps = {1e-12}> {
        [conv] c = Conv(x, kernel, shift)
        [relu] r = Relu(c)
        [flat] f = Flatten(r)
        [dense] d = Gemm<transB=1>(f, matrix, bias)
        [left] a = MatMul(d, first)
        [right] b = MatMul(d, second)
        [turn] t = Transpose(b)
        [score] s = MatMul(a, t)
        [offset] o = Add(s, eps)
        [squash] y = Tanh(o)
    }
"""
SHAPES = {
    "kernel": (4, 2, 1, 1),
    "shift": 4,
    "matrix": (32, 64),
    "bias": 32,
    "first": (32, 32),
    "second": (32, 32),
}


def original(text=TEXT):
    model, random = parse(text), np.random.default_rng(0)
    for name, shape in SHAPES.items():
        values = random.normal(size=shape).astype(np.float32)
        if name == "second":
            values[0, 0] = 60  # one outlier leaves few steps for the rest
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": np.random.default_rng(0).normal(size=(1, 2, 4, 4)).astype(np.float32)}])

    def get_next(self):
        return next(self.feeds, None)


def convert(model, way, **options):
    if way == "dynamic":
        quantization.quantize_dynamic(model, "new.onnx", weight_type=quantization.QuantType.QUInt8, **options)
    elif way == "float16":
        half = OnnxModel(convert_float_to_float16(model, keep_io_types=True, **options))
        half.topological_sort()
        onnx.save(half.model, "new.onnx")
    elif way == "blocks":
        quantizer = MatMulNBitsQuantizer(model, block_size=16)
        quantizer.process()
        onnx.save(quantizer.model.model, "new.onnx")
    else:
        form, unsigned = quantization.QuantFormat[way], quantization.QuantType.QUInt8
        quantization.quantize_static(model, "new.onnx", Reader(), form, activation_type=unsigned, **options)


def report(*options, pair=("old.onnx", "new.onnx")):
    """The text under each heading."""
    blocks = invoke("diff", *pair, *options).stdout.split("\n\n")
    return dict(block.split("\n", 1) for block in blocks)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(original(), "old.onnx")


LEADS = {
    "dynamic": "2 MatMuls became uint8; this one stayed float32, having no weights: 'score'.",
    "QDQ": "2 MatMuls became int8; 1 MatMul became uint8.",
    "QOperator": "1 Gemm became int8.",
    "blocks": "2 MatMuls became float32 with int4 weights; this one stayed float32",
    "float16": "3 MatMuls became float16.",
}


@pytest.mark.parametrize("way", LEADS)
def test_the_precision_leads_and_explains_all_else(way):
    convert(original(), way)
    found = report()
    assert list(found)[1] == "Precision"
    assert LEADS[way] in found["Precision"]
    assert (found.get("Structure"), found.get("Weight")) == (None, None)
    assert "Weight" in report("--verbose")
    assert "Structure" not in report(pair=("new.onnx", "old.onnx"))


@pytest.mark.parametrize("way", LEADS)
def test_another_change_is_not_folded_with_them(way):
    convert(original(TEXT.replace("Tanh", "Sin")), way)
    assert "Sin 'squash'" in report()["Structure"]


def test_a_relu_that_the_range_does_not_stand_in_for_is_shown():
    convert(original(TEXT.replace("[relu] r = Relu(c)", "").replace("(r)", "(c)")), "QDQ")
    assert "Relu 'relu'" in report()["Structure"]


def test_a_weight_that_stayed_float_and_has_other_values_is_shown():
    model = original()
    model.graph.initializer[-2].raw_data = bytes(4 * 32 * 32)
    convert(model, "dynamic", nodes_to_exclude=["left"])
    found = report()
    assert "these 2 stayed float32: 'left' and 'score'." in found["Precision"]
    assert "'first' has changed" in found["Weight"]


@pytest.mark.parametrize(("way", "count"), [("dynamic", 4), ("QDQ", 6), ("QOperator", 6), ("blocks", 2)])
def test_the_worst_weight_comes_first(way, count):
    convert(original(), way)
    text = report("--weights")["Precision"]
    assert f"The signal to noise of {count} weights" in text
    names, ratios = zip(*re.findall(r"Initializer '(\w+)' is at (\S+) dB", text), strict=True)
    assert names[0].startswith("first" if way == "blocks" else "second")  # an outlier spoils only its block
    assert 15 < float(ratios[0]) < 35
    assert list(ratios) == sorted(ratios, key=float)


def test_float16_names_what_it_left_out_and_what_it_clipped():
    convert(original(), "float16", op_block_list=["Tanh"])
    text = report()["Precision"]
    assert "1 other node stayed float32: 1 x Tanh." in text
    assert "'eps' was 1e-12, and is 5.960464e-08 in float16. Read by Add 'offset'." in text


@pytest.mark.parametrize("name", ["ts_control_flow", "ts_cnn_functions", "dynamo_cond"])
def test_subgraphs_and_functions(name):
    path = ROOT / f"tests/data/exported/{name}.onnx"
    convert(onnx.load(path), "float16")
    found = report(pair=(path, "new.onnx"))
    assert "became float16" in found["Precision"]
    assert "Structure" not in found


def test_a_layer_that_reads_a_quantized_table_has_two_constant_scales():
    pair = [ROOT / f"tests/data/exported/{name}_encoder.onnx" for name in ("dynamo", "ort_dynamic")]
    assert "10 weights is 41.0 dB at worst" in report("--weights", pair=pair)["Precision"]


@pytest.mark.parametrize("form", ["markdown", "github"])
def test_other_reports_fold_too(form):
    convert(original(), "QDQ")
    output = invoke("diff", "old.onnx", "new.onnx", "--output-format", form).stdout
    assert ("became int8" in output, "Added" in output) == (True, False)
