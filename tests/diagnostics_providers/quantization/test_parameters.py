import pytest

from onnx_doctor import diagnose
from tests.models import found, parse
from tests.single_nodes import assert_doubtful, assert_sound, case, findings

PER_CHANNEL = case("DequantizeLinear", "c[2,20] f[20]=1")


def pair(constants, quantize, dequantize):
    nodes = f"q = QuantizeLinear{quantize}\n y = DequantizeLinear{dequantize}"
    return parse(f"main (float[2,2] x) => (float[2,2] y) <{constants}> {{ {nodes} }}")


@pytest.mark.parametrize("scale", ["f[]=0", "f[]=-1", "f[]=nan", "f[20]=1,inf", "f[20]=1,1,0"])
def test_a_scale_that_is_not_positive_and_finite_is_a_warning(scale):
    assert_doubtful(PER_CHANNEL.but(_1=scale), "invalid-scale")


def test_the_message_says_which_channels():
    (message,) = findings(PER_CHANNEL.but(_1="f[20]=1,1,1,0"))
    assert "at index 3 (5 of 20)" in message.message


def test_scales_of_the_integer_operators_are_read():
    assert_doubtful(case("QLinearMatMul", "u[2,3] f[] u[] u[3,4] f[] u[] f[]=0 u[]"), "invalid-scale")


def test_scales_per_block_may_be_zero_or_negative():
    assert_sound(PER_CHANNEL.but(_1="f[2,2]=-1,0", block_size=10))


def test_a_shared_scale_is_reported_once():
    assert found(pair("float s = {0}", "(x, s)", "(q, s)")) == ["invalid-scale"]


def test_int32_has_no_zero_point():
    assert_doubtful(case("DequantizeLinear", "i[2] f[]=1 i[]=3"), "nonzero-zero-point")
    assert_sound(case("DequantizeLinear", "i[2] f[]=1 i[]=0"))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (pair("float s = {0.5}, float t = {2}", "(x, s)", "(q, t)"), "scale 2, but QuantizeLinear used 0.5"),
        (
            pair("float s = {1}, uint8 z = {9}", "(x, s, z)", "(q, s)"),
            "zero point 0, but QuantizeLinear used 9",
        ),
        (pair("float[2] s = {1, 2}", "<axis = 0>(x, s)", "(q, s)"), "axis 1, but QuantizeLinear used 0"),
    ],
    ids=["scale", "zero point", "axis"],
)
def test_a_pair_that_disagrees_is_a_warning(model, words):
    (message,) = diagnose(model)
    assert (message.rule.name, message.severity) == ("quantize-dequantize-mismatch", "warning")
    assert words in message.message


def test_a_pair_may_hold_equal_copies():
    constants = "float[2] s = {1, 2}, float[2] t = {1, 2}, uint8[2] z = {0, 0}"
    assert found(pair(constants, "<axis = -1>(x, s, z)", "(q, t)")) == []


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("float t", []),
        ("float t = {0}", ["invalid-scale"]),
        ('string t = {"2"}', ["operand-type-not-allowed"]),
    ],
)
def test_a_scale_that_is_unknown_or_invalid_is_not_compared(second, expected):
    model = pair(f"float s = {{1}}, {second}", "(x, s)", "(q, t)")
    if not expected:
        model.graph.input.append(model.graph.value_info.pop())
    assert found(model) == expected


@pytest.mark.parametrize(
    ("layer", "expected"),
    [("Gemm(d, w, b)", ["bias-scale-mismatch"]), ("Gemm<alpha = 2.0>(d, w, b)", []), ("Gemm(x, w, b)", [])],
)
def test_the_scale_of_a_bias_is_compared_only_in_a_plain_quantized_layer(layer, expected):
    model = parse(f"""g (float[1,1] x) => (float[1,1] y, float[1,1] d)
        <float s = {{0.3}}, int8[1,1] weight = {{1}}, int32[1] bias = {{1}}> {{
        q = QuantizeLinear(x, s) d = DequantizeLinear(q, s)
        w = DequantizeLinear(weight, s) b = DequantizeLinear(bias, s) y = {layer} }}""")
    assert found(model) == expected


def test_a_scale_of_text_at_a_future_opset_is_not_compared():
    model = pair('float s = {1}, string t = {"2"}', "(x, s)", "(q, t)")
    model.opset_import[0].version = 999
    assert found(model) == ["opset-too-new", "operand-type-not-allowed"]
