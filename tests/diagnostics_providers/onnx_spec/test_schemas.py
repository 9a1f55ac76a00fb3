"""Nodes against their operators, and the versions that they are looked up in."""

import pytest

from onnx_doctor import diagnose
from tests.fixing import assert_mended, fixed, messages
from tests.models import found, parse


def graph(body, opset=21, ir_version=10, dtype="float", result=None):
    ports = f"({dtype}[1, 4] x) => ({result or dtype + '[?, ?]'} y)"
    return parse(f"main {ports} {{ {body} }}", opset, ir_version)


@pytest.mark.parametrize(
    ("body", "opset", "rule", "words"),
    [
        ("y = Gelu(x)", 17, "unregistered-op", "introduced in opset 20, but opset 17"),
        ("y = relu(x)", 21, "unregistered-op", "Did you mean Relu?"),
        ("y = LayerNormalisation(x, x)", 21, "unregistered-op", "Did you mean LayerNormalization?"),
        ("y = Binarizer(x)", 21, "unregistered-op", "It is in the domain 'ai.onnx.ml'"),
        ("y = SimplifiedLayerNormalization(x, x)", 21, "unregistered-op", "Only ONNX Runtime runs it"),
        ("y = Upsample(x, x)", 13, "deprecated-op", "replaced by Resize"),
        ("y = Clip(x, x, x)", 10, "wrong-input-count", "It takes 3 from opset 11"),
        ("y = Unsqueeze(x, x)", 11, "wrong-input-count", "It takes 2 from opset 13"),
        ("y = Unsqueeze<axes = [0]>(x)", 13, "attribute-became-input", "as was right before opset 13"),
        ('y = Resize(x, "", x)', 11, "blank-required-input", "optional from opset 13"),
        ('y = Concat<axis = 0>(x, "")', 21, "blank-required-input", "leaves input 1 blank"),
        ("y = Softmax<dim = 1>(x)", 21, "unknown-attribute", "It takes 'axis'"),
        ("y = Add<broadcast = 1>(x, x)", 21, "unknown-attribute", "before opset 7"),
        ("y = Cast<to = 1, saturate = 1>(x)", 17, "unknown-attribute", "from opset 19"),
        ("y = Concat(x, x)", 21, "missing-attribute", "lacks the attribute 'axis'"),
        ("y = Transpose<perm = 1>(x)", 21, "attribute-type-mismatch", "is INT, but it must be INTS"),
    ],
)
def test_one_fault_gives_one_finding_that_explains_it(body, opset, rule, words):
    model = graph(body, opset)
    assert found(model, "error") == [rule]
    assert words in messages(model, rule)[0]


def test_nothing_is_certain_at_an_opset_from_the_future():
    model = graph("t = Brandnew(x) y = Relu<fresh = 1>(t, x)", opset=999)
    assert found(model, "error") == []
    assert {"opset-too-new", "unregistered-op", "unknown-attribute"} <= set(found(model, "warning"))


@pytest.mark.parametrize(
    ("body", "old", "dtype", "result"),
    [
        ("y = ReduceMean<axes = [1]>(x)", 13, "float", None),
        ("y = Squeeze<axes = [0]>(x)", 11, "float", "float[4]"),
        ("y = Unsqueeze<axes = [0]>(x)", 11, "float", "float[1, 1, 4]"),
        ("y, z = Split<axis = 1, split = [1, 3]>(x)", 11, "float", None),
        ("y = Slice<starts = [1], ends = [3], axes = [1]>(x)", 9, "float", None),
        ("y = Pad<pads = [0, 1, 0, 2], value = 1.5>(x)", 10, "double", None),
        ("y = Clip<max = 3.0>(x)", 10, "float", None),
        ("y = Clip<min = 0.0, max = 6.0>(x)", 10, "float16", None),
        ("y, z = TopK<k = 2>(x)", 9, "float", None),
        ("y = Dropout<ratio = 0.25>(x)", 10, "float", None),
    ],
)
def test_an_attribute_moves_to_the_input_that_it_became(body, old, dtype, result):
    broken = graph(body, dtype=dtype, result=result)
    assert found(broken) == ["attribute-became-input"]
    assert fixed(broken) == broken
    assert_mended(broken, graph(body, old, dtype=dtype, result=result), unsafe=True)


@pytest.mark.parametrize(
    ("body", "dtype"),
    [
        ("k = Constant<value_ints = [0]>() y = ReduceMean<axes = [1]>(x, k)", "float"),
        ("y = Clip<max = 1e30>(x)", "float16"),
        ("y = Clip<max = 0.5>(x)", "int32"),
    ],
)
def test_an_attribute_stays_where_no_operand_means_the_same(body, dtype):
    model = graph(body, dtype=dtype)
    assert found(model) == ["attribute-became-input"]
    assert fixed(model, unsafe=True) == model


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("LeakyRelu<alpha = 2>", "LeakyRelu<alpha = 2.0>"),
        ("LeakyRelu<alpha = 0>", "LeakyRelu<alpha = 0.0>"),
        ("Softmax<axis = 0.0>", "Softmax<axis = 0>"),
        ("Transpose<perm = [1.0, 0.0]>", "Transpose<perm = [1, 0]>"),
    ],
)
def test_an_exact_value_gets_the_right_type(wrong, right):
    assert fixed(graph(f"y = {wrong}(x)")) == graph(f"y = {right}(x)")


@pytest.mark.parametrize(
    "operator", ["Softmax<axis = 0.5>", "LeakyRelu<alpha = 16777217>", 'Elu<alpha = "1">']
)
def test_an_inexact_value_keeps_its_type(operator):
    model = graph(f"y = {operator}(x)")
    assert found(model) == ["attribute-type-mismatch"]
    assert fixed(model, unsafe=True) == model


@pytest.mark.parametrize(
    ("body", "opset", "wrong", "right"),
    [
        ("y = Relu(x)", 17, 0, 8),
        ("y = Relu(x)", 21, 2, 10),
        ("y = Relu(x)", 13, 99, 7),
    ],
)
def test_the_ir_version_is_set_to_what_the_model_needs(body, opset, wrong, right):
    broken, healthy = graph(body, opset, wrong), graph(body, opset, right)
    assert fixed(broken) == broken
    assert assert_mended(broken, healthy, unsafe=True) == healthy


def test_the_ir_version_is_not_lowered_under_an_unknown_opset():
    model = graph("y = Relu(x)", opset=999, ir_version=99)
    assert fixed(model, unsafe=True) == model


def test_ir_3_initializers_that_are_no_inputs_raise_the_version():
    text = "main (float[2] x) => (float[2] y) <float[2] w = {1, 2}, float b = {3}> { t = Mul(x, w) y = Add(t, b) }"
    broken = parse(text, opset=8, ir_version=3)
    assert found(broken) == ["initializer-not-an-input"]
    assert assert_mended(broken, parse(text, 8, 4), unsafe=True).ir_version == 4


def test_an_ir_version_older_than_the_opset_is_fine():
    assert diagnose(graph("y = Relu(x)", opset=21, ir_version=4)) == []


def test_both_spellings_of_the_default_domain_are_one_import():
    model = graph("y = Relu(x)")
    model.opset_import[0].domain = "ai.onnx"
    assert diagnose(model) == []
    model.opset_import.add(domain="", version=21)
    assert found(model, "error", "warning", "info") == ["duplicate-opset-import"]
    assert fixed(model) == graph("y = Relu(x)")


def test_a_model_of_only_ml_operators_needs_no_default_opset():
    model = graph("y = ai.onnx.ml.Binarizer(x)")
    del model.opset_import[0]
    assert diagnose(model) == []


def test_a_runtime_operator_is_checked_and_imported_without_its_import():
    model = parse("g (float[2,4] x, float[3] b) => (float[2,4] y) { y = com.microsoft.BiasGelu(x, b) }")
    del model.opset_import[1:]
    assert found(model) == ["missing-opset-for-domain", "dimension-mismatch"]
    assert found(fixed(model)) == ["dimension-mismatch"]


def test_a_whole_bound_of_integers_moves_to_an_integer_input():
    healthy = graph('high = Constant<value = int32 {3}>() y = Clip(x, "", high)', dtype="int32")
    assert_mended(graph("y = Clip<max = 3.0>(x)", dtype="int32"), healthy, unsafe=True)


def test_a_bound_stays_an_attribute_while_the_type_of_the_data_is_unknown():
    model = graph("t = custom.Op(x) y = Clip<max = 3.0>(t)")
    assert "attribute-became-input" in found(model)
    assert fixed(model, unsafe=True) == model
