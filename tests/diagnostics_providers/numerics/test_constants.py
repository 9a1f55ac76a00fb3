"""Training mode, divisors, casts and epsilons."""

import numpy as np
import onnx
import pytest

from onnx_doctor.diagnostics_providers import NumericsProvider
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.engine import lint
from onnx_doctor.storage.reader import open_model
from tests.fixing import fixed
from tests.models import checker_accepts, parse, session


def findings(model, weights=False):
    return lint(
        Context(open_model(model), Options(weights=weights)),
        [NumericsProvider()],
        lambda rule: rule.default_enabled,
    )


def graph(dtype, constants, nodes):
    return parse(f"g ({dtype}[2] x, bool c) => ({dtype}[2] y) <{constants}> {{ {nodes} }}")


GUARDED = "y = If(c) <then_branch = a () => (int64[2] p) {p = Div(x, k)}, else_branch = b () => (int64[2] q) {q = Neg(x)}>"


@pytest.mark.parametrize(
    ("dtype", "constants", "nodes", "expected"),
    [
        ("int64", "int64[2] k = {1, 0}", "y = Div(x, k)", "error division-by-zero"),
        ("int64", "int64 k = {3}", "z = Sub(k, k) y = Mod(x, z)", "error division-by-zero"),
        ("int64", "int64 k = {0}", GUARDED, "warning division-by-zero"),
        ("float", "float k = {0}", "y = Div(x, k)", "warning division-by-zero"),
        ("float", "float k = {0}", "y = Div(k, x)", ""),
        ("float", "float k = {0}, float one = {1}", "big = Div(one, k) y = Min(x, big)", ""),
        ("float16", "float k = {1e-12}", "z = CastLike(k, x) y = Div(x, z)", "warning cast-erases-constant"),
        ("float16", "float[2] k = {1e-12, 1}", "z = CastLike(k, x) y = Mul(x, z)", ""),
        (
            "float16",
            "float k = {-1e9}",
            "z = CastLike(k, x) y = Add(x, z)",
            "warning cast-overflows-constant",
        ),
        ("float16", "float k = {-inf}", "z = CastLike(k, x) y = Add(x, z)", ""),
        ("float16", "float k = {65519}", "z = CastLike(k, x) y = Add(x, z)", ""),
        (
            "float16",
            "int64[1] s = {2}",
            "k = ConstantOfShape <value = float[1] {-1e9}> (s) y = CastLike(k, x)",
            "warning cast-overflows-constant",
        ),
        (
            "int32",
            "int64 k = {9223372036854775807}",
            "z = CastLike(k, x) y = Min(x, z)",
            "warning cast-overflows-constant",
        ),
        ("uint8", "int8 k = {-1}", "z = CastLike(k, x) y = BitwiseAnd(x, z)", ""),
        ("float16", "float16 k = {0}", "z = Clip(x, k) y = Div(x, z)", "warning vanished-epsilon"),
        ("float16", "float16 k = {0}", "z = Clip(x, k) y = Sqrt(z)", ""),
        ("float16", "float16[2] k = {1, 1}", "y = LayerNormalization <epsilon = 1e-12> (x, k)", ""),
        (
            "float16",
            "float16[2] k = {1, 1}",
            "y = LayerNormalization <epsilon = 1e-12, stash_type = 10> (x, k)",
            "warning vanished-epsilon",
        ),
        (
            "float16",
            "float16[2] k = {1, 1}",
            "y = LayerNormalization <stash_type = 10> (x, k)",
            "warning float16-overflow",
        ),
        ("float", "float r = {0}, bool t = {1}", "y = Dropout(x, r, t)", ""),
        ("float", "float r = {0.5}", "y = Dropout(x, r, c)", ""),
        ("float", "bool t = {1}", 'y = Dropout(x, "", t)', "warning training-mode"),
    ],
)
def test_findings(dtype, constants, nodes, expected):
    assert (
        " ".join(
            f"{finding.level} {finding.rule.name}" for finding in findings(graph(dtype, constants, nodes))
        )
        == expected
    )


def test_a_divisor_that_the_caller_may_replace_is_no_error():
    model = parse("g (int64[2] x, int64 k) => (int64[2] y) <int64 k = {0}> { y = Div(x, k) }")
    assert session(model).run(None, {"x": np.array([4, 6]), "k": np.array(2)})[0].tolist() == [2, 3]
    assert [finding.level for finding in findings(model)] == ["warning"]


def test_a_large_divisor_is_read_only_on_request():
    model = parse("g (float[5000] x) => (float[5000] y) { y = Div(x, k) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(5000, dtype=np.float32), "k"))
    assert findings(model) == []
    assert "zero in 1 of its 5,000" in findings(model, weights=True)[0].message


def batch_normalization(mean, outputs=""):
    return parse(
        f"""g (float[2,1] x) => (float[2,1] y{outputs})
        <float[1] one = {{1}}, float[1] zero = {{0}}, float[1] mean = {{{mean}}}, float[1] new_variance>
        {{ y, new_mean, new_variance = BatchNormalization <training_mode = 1> (x, one, zero, mean, one) }}"""
    )


def test_batch_normalization_is_switched_to_its_running_statistics():
    model = open_model(batch_normalization(mean=5))
    editor = Editor(model)
    findings(model)[0].fix(editor)
    fixed = editor.commit().proto
    assert checker_accepts(fixed)
    assert not fixed.graph.value_info
    (result,) = session(fixed).run(None, {"x": np.float32([[5], [7]])})
    np.testing.assert_allclose(result, [[0], [2]], atol=1e-4)


@pytest.mark.parametrize(
    "model", [batch_normalization(mean=0), batch_normalization(5, ", float[1] new_mean")]
)
def test_no_fix_without_trained_statistics_or_when_they_are_used(model):
    assert [finding.fix for finding in findings(model)] == [None]


def test_before_opset_14_the_outputs_alone_mean_training():
    model = parse(
        """g (float[2,1] x) => (float[2,1] y) <float[1] one = {1}, float[1] zero = {0}, float[1] mean = {5}>
        { y, a, b, c, d = BatchNormalization(x, one, zero, mean, one) }""",
        opset=13,
    )
    (result,) = session(fixed(model, unsafe=True)).run(None, {"x": np.float32([[5], [7]])})
    np.testing.assert_allclose(result, [[0], [2]], atol=1e-4)


def test_a_dropout_that_only_one_call_trains_keeps_its_flag():
    model = parse("""g (float[64] x, bool c) => (float[64] y, float[64] z) <bool on = {1}>
        { y = local.F(x, on) z = local.F(x, c) }
        <domain: "local", opset_import: ["" : 21]> F (a, flag) => (b) { b = Dropout(a, "", flag) }""")
    assert [finding.fix for finding in findings(model)] == [None]


def test_the_values_of_an_overflowing_weight_stay_out_of_the_message():
    [finding] = findings(graph("float16", "float[2] k = {1, 1e9}", "z = CastLike(k, x) y = Mul(x, z)"))
    assert "casts 'k' to float16" in finding.message
