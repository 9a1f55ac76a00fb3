"""Where two models part, and the cure."""

import numpy as np
import onnx
import pytest
from onnx import helper

from onnx_doctor import compare
from tests.command_line import invoke
from tests.comparing.pairs import (
    X,
    fused,
    halved,
    network,
    node,
    outlier,
    quantized,
    real_snr,
    renamed,
    saved,
    silenced,
)
from tests.models import checker_accepts, parse, session


def operator(model):
    node(model, "join1").op_type = "Sub"


def attribute(model):
    node(model, "mean1").attribute[0].ints[:] = [1]


def order(model):
    node(model, "norm1").input.reverse()


def left_out(model):
    node(model, "act1").op_type = "Identity"


FAULTS = {
    operator: ("join1", "Sub stands in place of Add."),
    attribute: ("mean1", "ReduceMean"),
    order: ("norm1", "Div has its operands in another order."),
    left_out: ("act1", "Identity stands in place of Relu."),
}


@pytest.mark.parametrize("disguise", ["named", "renamed", "fused", "quantized"])
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_planted_fault_is_the_first_cause(fault, disguise, tmp_path):
    fault(model := network())
    if disguise == "fused":
        model = fused(model, tmp_path / "fused.onnx")
    if disguise == "quantized":
        model = onnx.load(quantized(saved(model, tmp_path / "a.onnx"), tmp_path / "b.onnx", "dynamic"))
    first, *_ = compare(network(), model if disguise == "named" else renamed(model), inputs=X)["causes"]
    assert FAULTS[fault][0] in first["reference_nodes"][:3]
    assert disguise in ("fused", "quantized") or FAULTS[fault][1] in first["message"]


def test_two_faults_are_two_causes_and_the_worse_comes_first():
    model = network(a0=lambda weight: weight * 1.05)
    node(model, "join2").op_type = "Sub"
    causes = compare(network(), renamed(model), inputs=X)["causes"]
    assert [cause["reference_nodes"] for cause in causes] == [["join2"], ["up0"]]
    assert "has the weight 'a0' at 26.0 dB" in causes[1]["message"]
    assert causes[1]["message"].endswith("Without it too, the outputs are equal.")


def test_a_place_that_differs_and_does_no_harm_is_no_cause():
    def scaled(factor, op_type):
        body = f"[scale] s = Mul(x, k)  n = LpNormalization(s)  [last] y = {op_type}(n)"
        return parse(f"g (float[3,8] x) => (float[3,8] y) <float k = {{{factor}}}> {{ {body} }}")

    assert [cause["nodes"] for cause in compare(scaled(1, "Sin"), scaled(4, "Cos"))["causes"]] == [["last"]]


def test_a_cause_has_its_line_of_source():
    reference, model = network(), network()
    trace = 'File "net.py", line 12, in forward\n    x = x + self.down(y)'
    helper.set_metadata_props(node(reference, "join1"), {"pkg.torch.onnx.stack_trace": trace})
    operator(model)
    (cause,) = compare(reference, renamed(model))["causes"]
    assert (cause["location"], cause["source"]["line"]) == ("graph:node/13(Sub)", 12)


@pytest.mark.parametrize(
    ("text", "location"),
    [
        (
            "g (float[4,8] x, bool c) => (float[4,8] y) { y = If<then_branch = t () => (float[4,8] b) { %s }, else_branch = e () => (float[4,8] o) { o = Neg(x) }>(c) }",
            "graph:node/0(If):then_branch:node/1(culprit)",
        ),
        (
            'g (float[4,8] x) => (float[4,8] y) { y = local.F(x) } <domain: "local", opset_import: ["": 21]> F (x) => (b) { %s }',
            "function(local:F):node/1(culprit)",
        ),
    ],
)
def test_the_search_goes_into_branches_and_functions(text, location, tmp_path):
    reference, model = (
        parse(text % f"s = Sin(x)  [culprit] a = {each}(s)  b = Exp(a)") for each in ("Abs", "Relu")
    )
    (cause,) = compare(reference, model, output=tmp_path / "cured.onnx")["causes"]
    assert (cause["location"], cause["reference_nodes"]) == (location, ["culprit"])
    assert compare(reference, tmp_path / "cured.onnx")["agree"]


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_a_weight_that_quantization_ruins_is_named_restored_and_excluded(form, tmp_path):
    reference = saved(network(e1=outlier, c1=silenced), tmp_path / "float.onnx")
    model, cured = quantized(reference, tmp_path / "small.onnx", form), tmp_path / "cured.onnx"
    report = compare(reference, model, inputs=X, output=cured)
    assert (report["agree"], report["causes"][0]["reference_nodes"]) == (False, ["down1"])
    assert "has the weight 'e1' at" in report["causes"][0]["message"]
    assert real_snr(reference, model) < 20 < real_snr(reference, cured)
    assert checker_accepts(onnx.load(cured))
    large = [
        each.name for each in onnx.load(cured).graph.initializer if each.data_type == 1 and each.dims[1:]
    ]
    assert large == ["e1"]
    again = quantized(reference, tmp_path / "again.onnx", form, nodes_to_exclude=report["exclude"])
    assert real_snr(reference, again) > 20


def test_a_cure_goes_between_quantized_operators(tmp_path):
    reference = parse(
        "g (float[batch,seq,32] h0) => (float[batch,seq,32] y) { [first] a = MatMul(h0, u)  [second] b = MatMul(a, v)  [third] y = MatMul(b, w) }",
        17,
        8,
    )
    u, v, w = np.random.default_rng(0).normal(size=(3, 32, 32)).astype("f")
    u[:, 0] = 0
    reference.graph.initializer.extend(map(onnx.numpy_helper.from_array, (u, outlier(v), w), "uvw"))
    model = quantized(saved(reference, tmp_path / "float.onnx"), tmp_path / "small.onnx", "QOperator")
    report = compare(reference, model, inputs=X, output=tmp_path / "cured.onnx")
    assert report["causes"][0]["reference_nodes"] == ["second"]
    assert [
        each.op_type for each in onnx.load(tmp_path / "cured.onnx").graph.node if "MatMul" in each.op_type
    ] == ["QLinearMatMul", "MatMul", "QLinearMatMul"]
    assert real_snr(reference, tmp_path / "cured.onnx") > 20


@pytest.mark.parametrize("disguise", [lambda model: model, renamed], ids=["named", "renamed"])
def test_an_overflow_is_one_cause_at_its_origin(disguise, tmp_path):
    def loud():
        return network(e0=lambda weight: weight * 600, e2=lambda weight: weight * 600)

    (cause,) = compare(loud(), disguise(halved(loud())), inputs=X, output=tmp_path / "cured.onnx")["causes"]
    assert "past float16's 65,504" in cause["message"]
    assert "1 more place is alike" in cause["message"]
    assert {"square0", "square2"} <= set(cause["reference_nodes"])
    cured = onnx.load(tmp_path / "cured.onnx")
    assert {each.data_type for each in cured.graph.initializer} == {onnx.TensorProto.FLOAT16}
    assert compare(loud(), cured)["agree"]


def test_a_cure_takes_nodes_across_opsets_and_data_files(tmp_path):
    for folder in "abc":
        (tmp_path / folder).mkdir()
    external = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    reference = saved(network(), tmp_path / "a/m.onnx", **external)
    attribute(model := network(e2=np.negative))
    model = saved(onnx.version_converter.convert_version(model, 21), tmp_path / "b/m.onnx", **external)
    result = invoke("compare", reference, model, "-o", tmp_path / "c/m.onnx")
    assert (result.exit_code, "Its outputs are equal" in result.stdout) == (1, True)
    assert (
        session(tmp_path / "c/m.onnx").run(None, X)[0].tolist() == session(network()).run(None, X)[0].tolist()
    )
    assert onnx.load(tmp_path / "c/m.onnx").opset_import[0].version == 21


def test_no_cure_overwrites_the_reference_or_is_written_for_nothing(tmp_path):
    operator(model := network())
    reference = saved(network(), tmp_path / "reference.onnx")
    with pytest.raises(ValueError, match="belongs to the reference"):
        compare(reference, model, output=reference)
    assert compare(reference, network(), output=tmp_path / "cured.onnx")["agree"]
    assert (list(tmp_path.iterdir()), onnx.load(reference)) == ([reference], network())


def test_a_cure_that_needs_a_lost_input_is_refused(tmp_path):
    reference = parse("g (float[n] x, float[n] mask) => (float[n] y) { [masking] y = Mul(x, mask) }")
    model = parse("g (float[n] x) => (float[n] y) { y = Identity(x) }")
    feed = {"x": np.float32([1, 2, 3, 4]), "mask": np.float32([1, 1, 0, 0])}
    assert compare(reference, model, inputs=feed)["causes"][0]["reference_nodes"] == ["masking"]
    with pytest.raises(ValueError, match="needs the input 'mask'"):
        compare(reference, model, inputs=feed, output=tmp_path / "cured.onnx")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("runtime", ["onnx", "onnxruntime-unoptimized", "cpu"])
def test_one_model_agrees_with_itself_on_another_runtime(runtime, tmp_path):
    assert invoke("compare", saved(network(), tmp_path / "m.onnx"), "--runtime", runtime).exit_code == 0


def test_what_the_optimizer_changes_is_blamed_on_it():
    """It folds Shape from a declared size, which is false here."""
    body = "r = Relu(x)  [sizes] s = Shape(r)  c = Cast<to = 1>(s)  d = Div(r, c)  y = Neg(d)"
    model = parse(f"g (float[n] x) => (float[n] y) <float[4] r> {{ {body} }}")
    report = compare(model, runtime="onnxruntime-unoptimized", dims={"n": 8})
    assert not report["agree"]
    assert "ONNX Runtime's optimizer" in report["causes"][0]["message"]
    assert "sizes" in report["causes"][0]["nodes"]


def test_an_unknown_runtime_is_refused_with_the_choices():
    with pytest.raises(RuntimeError, match=r"No runtime named 'tpu'.* onnxruntime-unoptimized"):
        compare(network(), runtime="tpu")


def test_a_kernel_that_saturates_is_told_from_rounding(tmp_path):
    reference = parse(
        "g (float[batch,seq,32] h0) => (float[batch,seq,8] y) { [layer] y = MatMul(h0, w) }", 17, 8
    )
    random = np.random.default_rng(0)
    reference.graph.initializer.append(
        onnx.numpy_helper.from_array(random.uniform(0.9, 1, (32, 8)).astype("f"), "w")
    )
    feed = {"h0": random.uniform(0.8, 1, (2, 3, 32)).astype("f")}
    model = quantized(saved(reference, tmp_path / "float.onnx"), tmp_path / "small.onnx", "dynamic")
    if real_snr(reference, model, feed) > 20:
        pytest.skip("this CPU adds 8-bit products in 32 bits")
    assert "reduce_range=True" in compare(reference, model, inputs=feed)["causes"][0]["message"]
    assert (
        real_snr(reference, quantized(tmp_path / "float.onnx", model, "dynamic", reduce_range=True), feed)
        > 20
    )


def test_plain_rounding_is_called_that():
    (cause, *_) = compare(network(), halved(network()), inputs=X, min_snr=90)["causes"]
    assert "is only rounded to float16" in cause["message"]


def test_an_operand_that_is_quantized_to_zero_is_the_cause_at_a_logarithm():
    header = "g (float[4] x) => (float[4] y) <float step = {0.01}, uint8 zero = {0}>"
    rounding = "q = QuantizeLinear(a, step, zero)  d = DequantizeLinear(q, step, zero)"
    reference = parse(f"{header} {{ a = Abs(x)  y = Log(a) }}")
    model = parse(f"{header} {{ a = Abs(x)  {rounding}  y = Log(d) }}")
    (cause,) = compare(reference, model, inputs={"x": np.float32([2, 1, 0.5, 1e-4])})["causes"]
    assert "Log reads 'a' with 1 of its elements quantized to 0" in cause["message"]
