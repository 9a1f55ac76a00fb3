"""What each target says about small models."""

import pytest

from onnx_doctor import diagnose
from onnx_doctor.targets.names import TARGETS
from tests.models import parse
from tests.targets.cases import CASES, COREML, CUDA, DIRECTML, QNN


def of_target(model, target):
    return diagnose(model, [], targets=[target])


@pytest.mark.parametrize("name", CASES)
def test_each_target_finds_what_its_runtime_does(name):
    model = CASES[name].model()
    said = {
        target: ", ".join(sorted({f"{each.severity} {each.rule.name}" for each in found}))
        for target in TARGETS.keys() - {COREML, DIRECTML, QNN}
        if (found := of_target(model, target))
    }
    assert said == CASES[name].expected


def test_a_fallback_is_said_once_with_its_count_and_cure():
    model = parse(
        """g (int32[4] a, int32[4] b, float s) => (float[4] y) {
            c = DequantizeLinear(a, s) d = DequantizeLinear(b, s) y = Add(c, d)
        }"""
    )
    (message,) = of_target(model, CUDA)
    assert "falls back to the CPU, as one of 2 such nodes" in message.message
    assert "QuantizeBias" in message.suggestion


def test_the_fallback_that_moves_most_comes_first_and_those_of_indices_are_one():
    model = parse(
        """g (int64[n,m] ids, float[n,2,2] few, float[n,64,64] many) => (int64[m,n] y, float[n] a, bool[n,64,64] b) {
            twice = Add(ids, ids) square = Mul(twice, twice) y = Transpose(square)
            small = Relu(few) a = Det(small)
            large = Relu(many) b = IsNaN(large)
        }"""
    )
    found = [each.message for each in of_target(model, "onnxruntime-webgpu")]
    assert [each.split()[0] for each in found] == ["IsNaN", "Det", "Add"]
    assert "one of 3 nodes that only handle indices and masks (Add, Mul and Transpose)" in found[2]


def test_a_fallback_names_the_opsets_that_have_a_kernel():
    model = parse("g (float[1,1,4,4] x) => (float[1,1,1,1] y) { y = GlobalAveragePool(x) }", opset=22)
    (message,) = of_target(model, f"{CUDA}@1.23")
    assert "only for the opsets 1 to 21" in message.message
    assert message.suggestion == "Export the model at one of those opsets."
    assert of_target(model, CUDA) == []


def test_tensorrt_only_warns_and_says_that_it_is_untested():
    found = [message for case in CASES.values() for message in of_target(case.model(), "tensorrt")]
    assert {(each.severity, "Not tested against TensorRT" in each.message) for each in found} == {
        ("warning", True)
    }


def test_a_web_build_is_not_sent_to_a_release_of_another_build():
    (message,) = of_target(CASES["machine-learning"].model(), "onnxruntime-webgpu")
    assert "first release" not in message.message


def test_an_older_release_may_have_another_function_body():
    model = parse("g (bfloat16[1,2,3,4] q) => (bfloat16[1,2,3,4] y) { y = Attention(q, q, q) }", opset=23)
    assert [each.severity for each in of_target(model, f"{CUDA}@1.23")] == ["warning"]
