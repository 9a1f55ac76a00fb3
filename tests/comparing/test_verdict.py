"""Whether two models agree."""

import json

import numpy as np
import onnx
import pytest

from onnx_doctor import compare
from tests.command_line import invoke
from tests.comparing.pairs import X, fused, halved, network, node, quantized, real_snr, renamed, saved
from tests.models import parse, session


def unary(body, declared="float[n] x) => (float[n] y"):
    return parse(f"g ({declared}) {body}")


def test_a_fused_copy_agrees_on_generated_inputs(tmp_path):
    report = compare(network(), renamed(fused(network(), tmp_path / "fused.onnx")))
    assert (report["agree"], report["generated"], report["causes"], report["min_snr_db"]) == (
        True,
        True,
        [],
        60,
    )
    assert len(set(report["inputs"])) > 2


def test_the_figure_is_that_of_a_real_run():
    other = network(e1=lambda weight: weight * 1.01)
    (output,) = compare(network(), other, inputs=X)["outputs"]
    assert output["snr_db"] == pytest.approx(real_snr(network(), other), abs=0.1)
    assert [
        compare(network(), other, inputs=X, min_snr=output["snr_db"] + by)["agree"] for by in (-1, 1)
    ] == [True, False]


def test_the_threshold_follows_the_precision(tmp_path):
    small = quantized(saved(network(), tmp_path / "a.onnx"), tmp_path / "b.onnx", "dynamic")
    reports = [compare(network(), other, inputs=X) for other in (halved(network()), small)]
    assert [(each["agree"], each["min_snr_db"]) for each in reports] == [(True, 35), (True, 20)]


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        ("<int64[1] a = {0}, int64[1] b = {-1}> { y = Slice(x, a, b) }", "is [3999999], and not [4000000]"),
        (
            "<int64[1] i = {7}, float[1] v = {nan}> { y = ScatterElements(x, i, v) }",
            "is NaN in 1 of 4,000,000",
        ),
        ("<int64[1] i = {7}, float[1] v = {0}> { y = ScatterElements(x, i, v) }", "[7] is 0, and not 1"),
    ],
)
def test_one_element_of_millions_is_not_averaged_away(body, flaw):
    models = unary("{ y = Identity(x) }"), unary(body, "float[n] x) => (float[?] y")
    report = compare(*models, inputs={"x": np.ones(4_000_000, "f")})
    assert not report["agree"]
    assert flaw in report["outputs"][0]["flaw"]


def test_one_other_label_is_a_difference():
    first, last = (
        unary(
            f"{{ y = ArgMax<axis = 1, keepdims = 0, select_last_index = {flag}>(x) }}",
            "float[n,2] x) => (int64[n] y",
        )
        for flag in (0, 1)
    )
    x = np.tile(np.float32([0, 1]), (1000, 1))
    x[5] = 1
    report = compare(first, last, inputs={"x": x}, min_snr=0)
    assert report["outputs"][0]["flaw"] == "differs in 1 of 1,000 labels: [5] is 1, and not 0"
    assert "select_last_index" in report["causes"][0]["message"]


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_the_size_of_the_values_does_not_matter(scale):
    double = unary("{ y = Add(x, x) }")
    feed = {"x": np.float32([1, 2, 3, 4]) * scale}
    assert [
        compare(unary("{ y = Abs(x) }"), each, inputs=feed)["agree"]
        for each in (double, unary("{ y = Relu(x) }"))
    ] == [False, True]


def test_a_mask_hides_neither_noise_nor_a_mask_of_another_size():
    def masking(mask, shift):
        return unary(
            f"<float[3] k = {{{shift}, 0, {mask}}}> {{ y = Add(x, k) }}", "float[3] x) => (float[3] y"
        )

    assert compare(masking(-3e38, 0), masking(-1e4, 0))["agree"]
    assert not compare(masking(-3e38, 0), masking(-3e38, 0.5))["agree"]
    assert not compare(masking(-3e38, 0), masking(0, 0))["agree"]


SQUARE = "s = Mul(x, x)  r = Sqrt(s)"


@pytest.mark.parametrize(
    "text",
    [
        "g (T[n] x) => (T[n] r) { %s }",
        "g (T[n] x) => (T[n] y) <int64 two = {2}, bool go = {1}> { y = Loop<body = b (int64 i, bool c, T[n] z) => (bool d, T[n] r) { d = Identity(c) %s }>(two, go, x) }",
        'g (T[n] x) => (T[n] y) { y = local.F(x) } <domain: "local", opset_import: ["": 21]> F (x) => (r) { %s }',
    ],
    ids=["graph", "loop", "function"],
)
def test_float16_overflows_as_it_would_on_a_gpu(text):
    wide, half = (parse((text % SQUARE).replace("T[", f"{name}[")) for name in ("float", "float16"))
    x = np.float32([1, 2, 3, 400])
    assert np.isfinite(session(half).run(None, {"x": x.astype("e")})[0]).all()
    assert "is infinite in 1 of 4" in compare(wide, half, inputs={"x": x})["outputs"][0]["flaw"]
    assert compare(wide, half, inputs={"x": x / 4})["agree"]


def test_bfloat16_runs_although_the_cpu_has_no_kernel_for_it():
    wide, half = (parse(f"g ({name}[n] x) => ({name}[n] r) {{ {SQUARE} }}") for name in ("float", "bfloat16"))
    report = compare(wide, half)
    assert report["agree"]
    assert 35 < report["outputs"][0]["snr_db"] < 70


def test_sequences_and_maps_are_compared():
    def zipped(op_type):
        body = f'p = {op_type}(x)  y = ai.onnx.ml.ZipMap<classlabels_strings = ["a", "b"]>(p)'
        return parse(f"g (float[n,2] x) => (seq(map(string, float)) y) {{ {body} }}")

    assert [compare(zipped("Softmax"), zipped(other))["agree"] for other in ("Softmax", "Sigmoid")] == [
        True,
        False,
    ]


def test_ports_pair_by_name_and_else_by_position():
    reference = parse(
        "g (float[n] a, float[n] b) => (float[n] d, float[n] s) { d = Sub(a, b)  s = Add(a, b) }"
    )
    swapped = parse("g (float[n] b, float[n] a) => (float[n] s, float[n] d) { d = Sub(a, b)  s = Add(a, b) }")
    other = parse("g (float[n] p, float[n] q) => (float[n] r, float[n] t) { r = Sub(p, q)  t = Add(p, q) }")
    feed = {"p": np.float32([1, 2]), "q": np.float32([3, 5])}
    assert compare(reference, swapped)["agree"]
    assert compare(reference, other, inputs=feed)["agree"]
    lacking = parse("g (float[n] a, float[n] b) => (float[n] s) { s = Add(a, b) }")
    assert compare(reference, lacking)["outputs"][0]["flaw"] == "is no output of the model"
    with pytest.raises(ValueError, match="no input for the model's 'b'"):
        compare(parse("g (float[n] a) => (float[n] s) { s = Neg(a) }"), reference)


def test_random_numbers_are_said_and_shared():
    noisy = unary("{ [noise] r = RandomNormalLike(x)  y = Add(x, r) }")
    longer = unary("{ i = Identity(x)  r = RandomNormalLike(i)  [mix] y = Sub(x, r) }")
    report = compare(noisy, noisy)
    assert report["agree"]
    assert "draws random numbers, in RandomNormalLike 'noise'" in report["notes"][0]
    assert compare(noisy, longer)["causes"][0]["nodes"] == ["mix"]
    assert not compare(unary("{ y = Identity(x) }"), noisy)["agree"]
    with pytest.raises(RuntimeError, match="cannot be compared"):
        compare(noisy, unary("{ y = Identity(x) }"))


def test_nothing_but_nan_is_no_agreement():
    broken = unary("<float zero = {0}> { z = Mul(x, zero)  y = Div(z, z) }")
    with pytest.raises(RuntimeError, match="nothing but NaN"):
        compare(broken, broken)


def test_a_run_that_fails_is_a_difference_at_its_node():
    def lookup(body):
        return unary(
            f"<float[3] t = {{1, 2, 3}}, int64 two = {{2}}> {{ {body} }}", "int64[n] x) => (float[n] y"
        )

    models = lookup("i = Min(x, two)  y = Gather(t, i)"), lookup("[look] y = Gather(t, x)")
    (cause,) = compare(*models, inputs={"x": np.int64([0, 7])})["causes"]
    assert cause["nodes"] == ["look"]
    assert cause["message"].startswith("Gather fails: indices element out of data bounds")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faulty = network()
    node(faulty, "act1").op_type, node(faulty, "act1").name = "Tanh", "a\n::error::<b>\x1b[2J"
    return saved(network(), "good.onnx"), saved(faulty, "bad.onnx")


def test_the_exit_status_is_the_verdict(files):
    assert [invoke("compare", "good.onnx", each).exit_code for each in (*files, "none.onnx")] == [0, 1, 2]
    assert invoke("compare", "good.onnx").exit_code == 2
    onnx.save(parse("g (float[?,?,32] h0) => (float[?,?,32] h3) { h3 = custom.Op(h0) }"), "custom.onnx")
    result = invoke("compare", "good.onnx", "custom.onnx")
    assert (result.exit_code, "does not load custom.onnx" in result.stderr) == (2, True)


def test_a_failing_input_is_saved_and_replayed(files):
    first = json.loads(
        invoke(
            "compare", *files, "--save-inputs", "x.npz", "--dim", "seq=3", "--output-format", "json"
        ).stdout
    )
    again = json.loads(invoke("compare", *files, "--inputs", "x.npz", "--output-format", "json").stdout)
    assert np.load("x.npz")["h0"].shape[1] == 3
    assert (again["generated"], again["outputs"][0]["snr_db"]) == (False, first["outputs"][0]["snr_db"])


def test_stored_outputs_are_a_reference(files):
    np.savez("x.npz", **X)
    np.savez("y.npz", *session("good.onnx").run(None, X))
    np.savez("both.npz", **X, h3=np.load("y.npz")["arr_0"])
    assert [invoke("compare", "y.npz", each, "--inputs", "x.npz").exit_code for each in files] == [0, 1]
    assert [invoke("compare", "both.npz", each).exit_code for each in files] == [0, 1]
    assert "belong to one input" in invoke("compare", "y.npz", "good.onnx").stderr


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
def test_a_name_stays_text_in_every_format(files, form, tmp_path):
    result = invoke("compare", *files, "--output-format", form, GITHUB_STEP_SUMMARY=str(tmp_path / "summary"))
    assert "Tanh stands in place of Relu" in result.stdout
    assert "\x1b" not in result.stdout
    assert "\n::error::" not in result.stdout
    assert "<b>" not in (result.stdout if form == "markdown" else "")
    assert (tmp_path / "summary").exists() == (form == "github")
