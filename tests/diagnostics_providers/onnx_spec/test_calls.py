"""Local functions and their calls."""

import pytest

from onnx_doctor import diagnose
from tests.fixing import assert_mended, fixed, outputs
from tests.models import checker_accepts, found, parse, session


def function(text, domain="local", imports='"" : 21, "local" : 1'):
    return f'\n<domain: "{domain}", opset_import: [{imports}]> {text}'


def calling(call, *functions):
    return parse(f"main (float[2] x) => (float[2] y) {{ {call} }}" + "".join(functions))


RELU = function("F (a) => (b) { b = Relu(a) }")
LEAKY = function("F <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }")
CAST = function("F <to> (a) => (b) { b = Cast<to: int = @to>(a) }")


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        (calling("y = local.F(x, x)", RELU), "call-count-mismatch"),
        (calling('y, "" = local.F(x)', RELU), "call-count-mismatch"),
        (calling("y = local.F<slope = 1>(x)", LEAKY), "attribute-type-mismatch"),
        (calling("y = local.F(x)", CAST), "omitted-argument"),
        (
            calling("y = local.G(x)", CAST, function("G <t> (a) => (b) { b = local.F<to: int = @t>(a) }")),
            "omitted-argument",
        ),
        (calling("y = local.G(x)", RELU), "missing-function-definition"),
        (calling("y = local.F:v2(x)", RELU), "missing-function-definition"),
        (calling("y = local.F(x)", function("F (a) => (b) { c = Relu(a) }")), "function-output-not-produced"),
        (calling("y = local.F(x)", function("F (a) => (a) { c = Relu(a) }")), "output-needs-identity"),
        (calling("y = local.F(x)", function("F (a) => (b) { b = local.F(a) }")), "recursive-function"),
    ],
)
def test_what_onnx_runtime_refuses_is_an_error(model, rule):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        session(model)
    assert found(model, "error") == [rule]


@pytest.mark.parametrize(
    "model",
    [
        calling("y = local.F(x)", LEAKY),
        calling("y = local.F(x)", function("F (a, low) => (b) { b = Clip(a, low) }")),
        calling('y, "" = local.F(x)', function("F (a) => (b, c) { b = Relu(a) c = Neg(a) }")),
        calling(
            "y = local.G(x)", CAST, function("G <t: int = 1> (a) => (b) { b = local.F<to: int = @t>(a) }")
        ),
        calling("y = local.F(x)", function("F (a) => (b) { b = Relu(a) }", imports='"" : 14')),
    ],
)
def test_what_runs_is_clean(model):
    assert checker_accepts(model)
    assert outputs(model)
    assert found(model) == []


def test_a_runtime_may_have_operators_beside_the_functions_of_a_domain():
    own = function("F (a) => (b) { b = Relu(a) }", domain="com.microsoft", imports='"" : 21')
    model = calling("t = com.microsoft.F(x) y = com.microsoft.Gelu(t)", own)
    assert outputs(model)
    assert found(model, "error") == []


def test_a_bad_call_that_is_never_reached_is_a_warning():
    model = calling("y = Relu(x)", RELU, function("G (a) => (b) { b = local.F(a, a) }"))
    assert outputs(model)
    assert (found(model, "error"), found(model, "warning")) == ([], ["call-count-mismatch"])


def test_a_misspelled_call_keeps_the_function():
    model = calling("y = local.G(x)", RELU)
    assert [each.name for each in fixed(model, unsafe=True).functions] == ["F"]


@pytest.mark.parametrize("owner", ["model", "function"])
def test_a_missing_import_is_added(owner):
    healthy, broken = calling("y = local.F(x)", RELU), calling("y = local.F(x)", RELU)
    del (broken.opset_import if owner == "model" else broken.functions[0].opset_import)[owner == "model"]
    assert found(broken) == ["missing-opset-for-domain"]
    assert_mended(broken, healthy)


def test_the_model_imports_the_domain_of_an_inner_call():
    outer = function("G (a) => (b) { b = inner.F(a) }", imports='"inner" : 1')
    broken = calling("y = local.G(x)", outer, function("F (a) => (b) { b = Relu(a) }", "inner", '"" : 21'))
    with pytest.raises(Exception, match="No opset import"):
        session(broken)
    assert found(broken, "warning") == ["missing-opset-for-domain"]
    assert_mended(broken, calling("y = Relu(x)"))


def test_the_version_of_a_custom_domain_is_not_guessed():
    model = calling("y = other.Op(x)")
    assert found(model) == ["missing-opset-for-domain"]
    assert fixed(model, unsafe=True) == model


def test_fixes_inside_and_around_functions():
    relu = calling("y = Relu(x)")
    assert_mended(calling("y = local.F<slope = 0>(x)", LEAKY), relu)
    assert_mended(calling("y = local.F(x)", RELU, RELU), relu)
    assert_mended(calling("y = local.F(x)", function("F (a) => (a) { a = Relu(a) }")), relu)
    assert_mended(calling("y = local.F(x)", function("F (a) => (b) { b = Abs(t) t = Relu(a) }")), relu)
    passing = function("F (a) => (b, a) { b = Neg(a) }")
    assert_mended(calling("t, u = local.F(x) y = Relu(u)", passing), relu)


@pytest.mark.parametrize(("depth", "is_too_deep"), [(100, False), (101, True)])
def test_calls_nest_100_deep(depth, is_too_deep):
    chain = [function(f"F{n} (a) => (b) {{ b = local.F{n + 1}(a) }}") for n in range(1, depth)]
    model = calling("y = Relu(x)", *chain, function(f"F{depth} (a) => (b) {{ b = Relu(a) }}"))
    assert [m.rule.name for m in diagnose(model) if m.severity == "error"] == [
        "function-limit-exceeded"
    ] * is_too_deep
