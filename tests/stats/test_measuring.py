"""`stats --profile`, on the real runtime. No test depends on how long anything takes."""

import json
import platform

import numpy as np
import pytest

from onnx_doctor.running import timing
from onnx_doctor.stats import slowdowns
from tests.command_line import invoke, save, write
from tests.models import parse

PRODUCT = """main (float[batch, 8] x, float[8, 8] w) => (float[batch, 8] y) {
    ["/layer.0/MatMul"] a = MatMul(x, w) ["/layer.1/MatMul"] y = MatMul(a, w)
}"""
QUANTIZED = """main (float[4, 2] x) => (float[4, 2] y, float[4, 2] z)
    <float s = {{0.1}}, {0} zero = {{0}}, int8[2, 2] w = {{1, 2, 3, 4}}, int8[2, 2] v = {{4, 3, 2, 1}}, int8 n = {{0}}> {{
    q = QuantizeLinear(x, s, zero) d = DequantizeLinear(q, s, zero)
    a = DequantizeLinear(w, s, n) b = MatMul(d, a) c = QuantizeLinear(b, s, zero) y = DequantizeLinear(c, s, zero)
    e = DequantizeLinear(v, s, n) f = MatMul(d, e) g = QuantizeLinear(f, s, zero) z = DequantizeLinear(g, s, zero)
}}"""
on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="Its kernels differ.")


@pytest.fixture(autouse=True)
def _quick_and_complete(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timing, "_MOST_RUNS", 1)
    monkeypatch.setattr(slowdowns, "_LEAST_SHARE", 0)


def profile(model, *options):
    result = invoke("stats", save("model.onnx", model), "--profile", "--output-format=json", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["profile"]


def notes(model, *options):
    return "\n".join(profile(model, *options)["notes"])


def test_it_runs_at_the_sizes_of_the_costs():
    found = profile(PRODUCT, "--dim", "batch=3", "--threads", 2)
    assert (found["input"], found["threads"], found["runs"]) == ("batch=3", 2, 5)
    assert found["latency_quartiles_ms"][0] <= found["latency_ms"] <= found["latency_quartiles_ms"][1]
    assert sorted(each["nodes"] for each in found["kernels"]) == [["/layer.0/MatMul"], ["/layer.1/MatMul"]]
    assert sum(each["flops"] for each in found["kernels"]) == found["flops"]


def test_flops_are_those_of_given_inputs():
    np.savez("given.npz", x=np.ones((5, 8), "float32"), w=np.ones((8, 8), "float32"))
    found = profile(PRODUCT, "--inputs", "given.npz", "--inputs", "given.npz")
    assert [each["flops"] for each in found["kernels"]] == [2 * 5 * 8 * 8] * 2
    assert found["notes"] == ["Only the first of the inputs was run."]


def test_the_text_has_modules_and_source_lines():
    model = parse(PRODUCT)
    model.graph.node[0].doc_string = 'File "net.py", line 7, in forward\n    x = x @ w\x1b'
    text = invoke("stats", save("model.onnx", model), "--profile").stdout
    for part in ("Latency", "Load time", "Peak memory", "GFLOP/s", "/layer.*", "net.py:7: x = x @ w"):
        assert part in text
    assert "\x1b" not in text


def test_a_model_in_text_runs():
    path = write("model.onnxtxt", f'<ir_version: 10, opset_import: ["": 21]> {PRODUCT}')
    assert "## Slowest nodes" in invoke("stats", path, "--profile", "--output-format=markdown").stdout


@on_x86
def test_quantized_products_in_float_and_their_cure():
    found = notes(QUANTIZED.format("int8"))
    assert "2 of 2 quantized MatMuls run in float" in found and "QUInt8" in found
    assert "disable_quant_qdq" not in found
    assert not notes(QUANTIZED.format("uint8"))


def test_a_cure_is_only_for_the_runtime_that_it_was_measured_on():
    found = notes(QUANTIZED.format("int8"), "--runtime", "onnxruntime-unoptimized")
    assert "run in float" in found and "QUInt8" not in found


def test_weights_that_each_run_dequantizes():
    model = """main (float[1, 1, 2] x) => (float[1, 1, 2] y) <float s = {0.1}, int8[1, 1, 1] w = {3}> {
        v = DequantizeLinear(w, s) y = Conv(x, v)
    }"""
    assert "dequantizes 1 weight anew" in (found := notes(model)) and "disable_quant_qdq" in found


@on_x86
def test_float16_in_float32():
    found = notes("main (float16[4] x) => (float16[4] y) { a = Erf(x) y = Sin(a) }")
    assert "2 float16 nodes in float32, with 2 casts" in found


@pytest.mark.parametrize("are_keys_stored", [False, True])
def test_attention_needs_two_activations(are_keys_stored):
    keys = ("", "<float[2, 2] k = {1, 2, 3, 4}>") if are_keys_stored else (", float[2, 2] k", "")
    model = f"""main (float[2, 2] q, float[2, 2] mask {keys[0]}) => (float[2, 2] y) {keys[1]} {{
        a = MatMul(q, k) b = Sub(a, mask) c = Softmax(b) y = MatMul(c, q)
    }}"""
    assert ("Attention stays unfused in 1 place" in notes(model)) != are_keys_stored


@pytest.mark.parametrize(("square", "is_unfused"), [("Mul(d, d)", True), ("Mul(d, x)", False)])
def test_unfused_normalization(square, is_unfused):
    model = f"""main (float[2, 4, 3] x) => (float[2, 4, 3] y) <int64[1] axis = {{1}}, float e = {{0.001}}> {{
        m = ReduceMean(x, axis) d = Sub(x, m) p = {square} v = ReduceMean(p, axis) w = Add(v, e) s = Sqrt(w) y = Div(d, s)
    }}"""
    assert ("LayerNorm" in notes(model)) == is_unfused


def test_layout_changes():
    assert "layout in 1 place" in notes("main (float[64, 32] x) => (float[32, 64] y) { y = Transpose(x) }")


def test_nodes_that_a_provider_leaves_to_the_cpu():
    import onnxruntime

    if "AzureExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("It is the one provider that runs anywhere, and takes no node.")
    assert "leaves 2 kernels to the CPU (MatMul)" in notes(PRODUCT, "--runtime", "azure")


def test_another_runtime_gives_only_its_latency():
    found = profile(PRODUCT, "--runtime", "onnx")
    assert not found["kernels"] and "Only ONNX Runtime's profile" in found["notes"][0]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (PRODUCT, ["--threads=2"], "--threads needs --profile"),
        (PRODUCT, ["--profile", "--output-format=csv"], "none for kernels"),
        (PRODUCT, ["--profile", "--runtime=cudda"], "No runtime named"),
        (PRODUCT, ["--profile", "--inputs=absent.npz"], "absent.npz"),
        ("main (float[4] x) => (float[4] y) { y = custom.Op(x) }", ["--profile"], "does not load the model"),
    ],
)
def test_refusals(model, options, message):
    result = invoke("stats", save("model.onnx", model), *options)
    assert result.exit_code == 2 and message in result.stderr
