"""Each form of a weight is made by ONNX Runtime's own quantizers, and measured by running it."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from onnx_doctor.analysis import quantized_weights
from onnx_doctor.analysis.quantized_weights import weight_snr
from onnx_doctor.model.build import index_model
from onnx_doctor.model.noise import decibels

FEATURES = 40


def layer(op_type, columns=24, **attributes):
    """A layer that gives its own weight when it is fed the identity matrix."""
    weight = np.random.default_rng(0).normal(size=(FEATURES, columns)) * np.geomspace(0.1, 3, columns)
    fed = np.eye(FEATURES, dtype=np.float32)
    if op_type == "Conv":
        weight, fed = weight.T[..., None, None], fed[..., None, None]
    weight = weight.T if attributes.get("transB") else weight
    graph = helper.make_graph(
        [helper.make_node(op_type, ["x", "w"], ["y"], "layer", **attributes)],
        "g",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, fed.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None] * fed.ndim)],
        [numpy_helper.from_array(weight.astype(np.float32), "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), fed


def run(model, fed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": fed})[0]


def found_snr(model, changed):
    original = index_model(model).graph.initializers[0]
    layers = [
        n for n in index_model(changed).nodes if any(k in n.op_type for k in ("MatMul", "Gemm", "Conv"))
    ]
    return weight_snr(original, layers[0])


def measured_snr(model, changed, fed):
    right = run(model, fed)
    return decibels(float((right**2).sum()), float(((right - run(changed, fed)) ** 2).sum()))


def copy_of(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(quantized_weights, "_PIECE", 130)


LAYERS = [
    ("MatMul", 24, {}),
    ("Gemm", 24, {"transB": 1}),
    ("Gemm", FEATURES, {"transB": 1}),
    ("Conv", 24, {}),
]


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(("op_type", "columns", "attributes"), LAYERS)
def test_dynamic_quantization(tmp_path, op_type, columns, attributes, per_channel):
    model, fed = layer(op_type, columns, **attributes)
    quantization.quantize_dynamic(
        copy_of(model),
        tmp_path / "q.onnx",
        per_channel=per_channel,
        weight_type=quantization.QuantType.QUInt8,
    )
    changed = onnx.load(tmp_path / "q.onnx")
    assert found_snr(model, changed) == pytest.approx(measured_snr(model, changed, fed), abs=0.01)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "at run time"])
@pytest.mark.parametrize(("op_type", "columns", "attributes"), LAYERS)
def test_static_quantization_per_channel(tmp_path, op_type, columns, attributes, form):
    model, fed = layer(op_type, columns, **attributes)

    class Reader(quantization.CalibrationDataReader):
        feeds = iter([{"x": fed}])

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(
        copy_of(model),
        tmp_path / "q.onnx",
        Reader(),
        quantization.QuantFormat.QOperator if form == "QOperator" else quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"AddQDQPairToWeight": form == "at run time"},
    )
    right = run(model, fed).reshape(FEATURES, columns)
    step = np.abs(right).max(axis=0) / 127
    expected = decibels((right**2).sum(), ((right - np.rint(right / step) * step) ** 2).sum())
    assert found_snr(model, onnx.load(tmp_path / "q.onnx")) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("form", [quantization.QuantFormat.QOperator, quantization.QuantFormat.QDQ])
@pytest.mark.parametrize("symmetric", [False, True])
def test_blocks_of_four_bits(symmetric, form):
    model, fed = layer("MatMul")
    quantizer = MatMulNBitsQuantizer(copy_of(model), block_size=16, is_symmetric=symmetric, quant_format=form)
    quantizer.process()
    changed = quantizer.model.model
    assert found_snr(model, changed) == pytest.approx(measured_snr(model, changed, fed), abs=0.01)


def test_float16_and_a_weight_of_another_size():
    model, _ = layer("MatMul")
    half = copy_of(model)
    weight = numpy_helper.to_array(model.graph.initializer[0])
    half.graph.initializer[0].CopyFrom(numpy_helper.from_array(weight.astype(np.float16), "w"))
    assert 70 < found_snr(model, half) < 78
    assert found_snr(model, model) == 200
    assert found_snr(model, layer("MatMul", 25)[0]) is None


@pytest.mark.parametrize(
    ("signal", "noise", "expected"),
    [(100, 1, 20), (0, 0, 200), (0, 1, -200), (1, np.nan, -200), (1, np.inf, -200), (1e300, 1e-300, 200)],
)
def test_decibels(signal, noise, expected):
    assert decibels(signal, noise) == expected
