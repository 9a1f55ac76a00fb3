"""Wherever the analysis says that samples stay apart, ONNX Runtime must agree."""

import random

import numpy as np
import onnx
import pytest

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.samples.following import Samples
from onnx_doctor.analysis.samples.layouts import Along
from onnx_doctor.model.build import index_model
from tests.analysis.random_graphs import Builder
from tests.models import parse, session


def followed(model):
    return Samples(reading(index_model(model)).main, dims.symbol("n")).follow()


def own_part(array, layout, sample, count):
    axis = layout.axis
    outer = dims.substitute(layout.outer, {"m": 8})
    return array.reshape(*array.shape[:axis], outer, count, -1).take([sample], axis + 1)


def checked_values(model, feeds):
    """Holds the last of three samples against a run with it alone. Returns how many values had samples."""
    samples, loaded = followed(model), session(model)
    places = {port.name: samples.layouts[port.value] for port in samples.frame.graph.inputs}
    last = {name: each.take([2], places[name].axis) if places[name] else each for name, each in feeds.items()}
    together = loaded.run(None, feeds)
    try:
        alone = loaded.run(None, last)
    except Exception:  # noqa: BLE001 (a random graph need not take one sample)
        return 0
    checked = 0
    for port, layout, a, b in zip(samples.frame.graph.outputs, samples.outputs, together, alone, strict=True):
        if layout is None:
            np.testing.assert_array_equal(a, b, port.name)
        elif isinstance(layout, Along) and not layout.columns and a.size:
            a, b = own_part(a, layout, 2, 3), own_part(b, layout, 0, 1)
            np.testing.assert_allclose(a.astype("d"), b.astype("d"), rtol=1e-3, atol=1e-3, err_msg=port.name)
            checked += 1
    return checked


def random_graph_check(seed):
    builder, numbers = Builder(random.Random(seed)), np.random.default_rng(seed)
    builder.feeds.insert(
        0, {name: each[:1] if name in "ab" else each for name, each in builder.feeds[1].items()}
    )
    del builder.feeds[1]
    builder.runs = [dict(feed) for feed in builder.feeds]
    for _ in range(8):
        builder.grow()
    feeds = {name: numbers.normal(size=each.shape).astype("f") for name, each in builder.feeds[1].items()}
    return checked_values(builder.model(), feeds) if builder.nodes else 0


def test_random_graphs():
    assert sum(map(random_graph_check, range(60))) > 60


CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 four = {4}, int64[1] first = {0}, int64[1] second = {1},
    int64[1] last = {-1}, int64[2] flat = {-1, 4}, int64[3] back = {-1, 4, 4}, int64[3] lead = {4, -1, 4},
    float half = {0.5}, float[4] w = {1, 2, 3, 4}, float[4,1] tall = {1, 2, 3, 4}, int64[6] pads = {1, 0, 0, -1, 0, 0},
    int64[1] end = {1000000000000}, int64[1] start = {-1000000000000}, bool yes = {1}>"""
COUNT = "s = Shape(x)  n = Gather(s, zero)  r = Range(zero, n, one)"
BEST = f"{COUNT}  t = ReduceSum<keepdims = 0>(x, last)  b = ArgMax<axis = 1, keepdims = 0>(t)  f = Reshape(x, flat)"
LOOP = "y = Loop(four, yes, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] u) {{ d = Identity(c) {} }}>"
SCAN = """y = Scan(x) <num_scan_inputs = 1, scan_input_axes = [{}], body = b (float[] v) => (float[] u)
    {{ u = Softmax(v) }}>"""
IF = "y = If({}) <then_branch = a () => (float[] p) {{ p = Neg(x) }}, else_branch = b () => (float[] q) {{ {} }}>"
FUNCTION = (
    '<domain: "local", opset_import: ["" : 23]> F <axis> (v) => (u) { u = Softmax<axis: int = @axis>(v) }'
)


def model_of(body):
    model = parse(f"g (float[n,4,4] x) => (y) {CONSTANTS} {{ {body} }} {FUNCTION}", opset=23)
    model.ClearField("opset_import")
    for domain, version in (("", 23), ("local", 1), ("com.microsoft", 1), ("ai.onnx.ml", 3)):
        model.opset_import.append(onnx.helper.make_opsetid(domain, version))
    return model


@pytest.mark.parametrize(
    "body",
    [
        "f = Reshape(x, flat)  g = Softmax(f)  y = Reshape(g, back)",
        "t = Transpose<perm = [1, 0, 2]>(x)  f = Reshape(t, flat)  g = Gemm(f, tall)  y = Squeeze(g, last)",
        f"{BEST}  o = Mul(r, four)  i = Add(b, o)  y = Gather(f, i)",
        f"{BEST}  p = Unsqueeze(r, last)  q = Unsqueeze(b, last)  i = Concat<axis = 1>(p, q)  y = GatherND(x, i)",
        f"{COUNT}  i = Unsqueeze(r, last)  u = Neg(x)  y = ScatterND(x, i, u)",
        "i = ArgMax<axis = 1>(x)  y = GatherElements<axis = 1>(x, i)",
        "s = Shape(x)  c = ConstantOfShape(s)  y = Concat<axis = 1>(c, x)",
        'y = Einsum<equation = "bij,bjk->kbi">(x, x)',
        'y = Einsum<equation = "...ij,j">(x, w)',
        "y = MatMul(w, x)",
        "y = Trilu(x)",
        "y = Det(x)",
        "u = Unsqueeze(x, last)  y = DFT(u)",
        "i = ArgMax<axis = 1, keepdims = 0>(x)  v = Slice(w, second, last)  y = OneHot<axis = 0>(i, four, v)",
        "q = QuantizeLinear(x, w)  y = DequantizeLinear(q, w)",
        "y = RMSNormalization(x, w)",
        "y = Attention<q_num_heads = 2, kv_num_heads = 2>(x, x, x)",
        "y = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x)",
        "y = com.microsoft.SkipLayerNormalization(x, x, w)",
        "y = com.microsoft.FusedMatMul<transB = 1>(x, x)",
        'f = Flatten(x)  y = ai.onnx.ml.Normalizer<norm = "L2">(f)',
        "p = SplitToSequence<axis = 1, keepdims = 0>(x)  y = SequenceAt(p, one)",
        "y = local.F<axis = 1>(x)",
        LOOP.format("u = Mul(v, x)"),
        SCAN.format(1),
        IF.format("yes", "q = Softmax<axis = 0>(x)"),
    ],
)
def test_samples_that_stay_apart(body):
    model = model_of(body)
    assert followed(model).first_unproved is None
    assert checked_values(model, {"x": np.random.default_rng(0).normal(size=(3, 4, 4)).astype("f")}) == 1


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ("m = ReduceMean(x)  y = Sub(x, m)", "ReduceMean"),
        ("y = Reshape(x, lead)", "Reshape"),
        ("y = CumSum(x, zero)", "CumSum"),
        ("y = Pad(x, pads)", "Pad"),
        ("y = Slice(x, end, start, first, last)", "Slice"),
        ("y = Slice(x, first, second)", "Slice"),
        ("f = Flatten(x)  y = Gemm<transB = 1>(f, f)", "Gemm"),
        (
            "t = Transpose<perm = [1, 0, 2]>(x)  f = Reshape(t, flat)  g = Reshape(x, flat)  y = Add(f, g)",
            "Add",
        ),
        (f"{BEST}  y = Gather(f, b)", "Gather"),
        (f"{BEST}  i = Add(b, r)  y = Gather(f, i)", "Gather"),
        (f"{BEST}  o = Mul(r, four)  e = Add(b, one)  i = Add(e, o)  y = Gather(f, i)", "Gather"),
        (f"{COUNT}  y = Gather(w, r)", "Gather"),
        (f"{COUNT}  y = Identity(r)", "Identity"),
        (f"{COUNT}  c = Cast<to = 1>(n)  y = Div(x, c)", "Div"),
        ("q, s, z = DynamicQuantizeLinear(x)  y = DequantizeLinear(q, s, z)", "DynamicQuantizeLinear"),
        ("p, y = MaxPool<kernel_shape = [2]>(x)", "MaxPool"),
        ("y, m, v = BatchNormalization<training_mode = 1>(x, w, w, w, w)", "BatchNormalization"),
        ("r = RandomNormal<shape = [1, 4, 4]>()  y = Add(x, r)", "RandomNormal"),
        ("y = local.Unknown(x)", "Unknown"),
        ("y = local.F<axis = 0>(x)", "Softmax"),
        (LOOP.format("u = Softmax<axis = 0>(v)"), "Softmax"),
        (SCAN.format(0), "Scan"),
        (f"{COUNT}  c = Greater(n, one)  " + IF.format("c", "q = Abs(x)"), "If"),
    ],
)
def test_the_first_node_that_may_mix_them_is_named(body, culprit):
    assert followed(model_of(body)).first_unproved.node.op_type == culprit
