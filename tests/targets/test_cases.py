"""What each target says about small models."""

import pytest

from onnx_doctor import diagnose
from onnx_doctor.targets.names import TARGETS
from tests.models import parse
from tests.targets.cases import CASES, COREML, CUDA, DIRECTML, OLD_OPENCV, OLD_OPENCV_CASES, QNN, WEBGPU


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


@pytest.mark.parametrize("name", OLD_OPENCV_CASES)
def test_opencv_4_has_limits_of_its_own(name):
    case = OLD_OPENCV_CASES[name]
    said = {
        target: f"{each.severity} {each.rule.name}"
        for target in (OLD_OPENCV, "opencv")
        for each in of_target(case.model(), target)
    }
    assert said == case.expected


def test_opencv_4_counts_padding_by_who_made_the_model():
    model = OLD_OPENCV_CASES["counted-padding"].model()
    model.producer_name = "pytorch"
    assert of_target(model, OLD_OPENCV) == []


def test_opencv_says_a_cause_once():
    model = parse("g (float[2] x) => (float[2] y) { a = Bernoulli(x) y = Bernoulli(a) }")
    (message,) = of_target(model, "opencv")
    assert "one of 2 such nodes" in message.message


def test_a_kernel_that_fails_in_a_branch_is_a_warning_and_a_folded_one_is_none():
    resize = 'Resize<mode = "linear", antialias = 1>({}, "", s)'.format
    ports = (
        "(bool c, float[1,1,2,2] x) => (float[1,1,h,w] y) <float[4] s = {1, 1, 1, 1}, float[1,1,1,1] k = {1}>"
    )
    branches = (
        f"then_branch = a () => (u) {{ u = {resize('x')} }}, else_branch = b () => (v) {{ v = Neg(x) }}"
    )
    for nodes, severities in (
        (f"y = If<{branches}>(c)", ["warning"]),
        (f"r = {resize('k')} y = Add(x, r)", []),
    ):
        found = of_target(parse(f"g {ports} {{ {nodes} }}"), WEBGPU)
        assert [each.severity for each in found if each.rule.name == "kernel-limit"] == severities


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
