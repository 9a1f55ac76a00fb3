"""Each cause of a clash gets a suggestion of its own."""

import re

import numpy as np
import pytest
from onnx import numpy_helper

from onnx_doctor import diagnose
from tests.command_line import findings, save
from tests.models import parse

WEIGHTS = {"kernel": (4, 3, 1, 1), "dense": (12, 2), "bias": (3,), "table": (1, 17, 3)}
NUMBERS = "float[4] twice = {1, 1, 2, 2}, int64[1] one = {1}, int64[2] ones = {1, 1}"
ROTARY = "y = com.microsoft.RotaryEmbedding(x, p, c, c)"
GROUPED = (
    "y, k, v = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 4>(x, x, x, , , p, total)"
)
UP = 'p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x) u = Resize<mode = "nearest">(p, , twice)'


def reshape(*target):
    return f"s = Constant<value_ints = {list(target)}>() y = Reshape(x, s)"


def suggestions(inputs, body):
    model = parse(f"g ({inputs}) => (float y) <{NUMBERS}> {{ {body} }}")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    for name, shape in WEIGHTS.items():
        model.graph.initializer.append(numpy_helper.from_array(np.ones(shape, np.float32), name))
    found = (each for each in diagnose(model) if each.error_code.startswith("SHAPE"))
    return [each.suggestion for each in found if each.severity != "info"]


@pytest.mark.parametrize(
    ("inputs", "body", "cure"),
    [
        ("float[1,8,8,3] x", "y = Conv(x, kernel)", "Transpose with perm [0,3,1,2]"),
        ("float[3,8,8] x", "y = Conv(x, kernel)", "lacks the batch axis"),
        ("float[1,1,8,8] x", "y = Conv(x, kernel)", "axis 1 of the input 'x' as 3"),
        ("float[1,5,8,8] x", "r = Relu(x) y = Conv(r, kernel)", "for 5 channels"),
        ("float[1,7] x", "y = Gemm(x, dense)", "in_features=7"),
        ("float[1,3,5] x", reshape(-1, 12), "expects 12 elements in a sample, but 'x' has 15"),
        ("float[1,2] x", "y = Gemm(x, dense)", "Set transB to 1"),
        ("float[1,12,1,1] x", "y = Gemm(x, dense)", "Put a Flatten"),
        ("float[1,3,3,3] x", "f = Flatten(x) y = Gemm(f, dense)", "flattened map"),
        ("float[1,12,5] x", "y = MatMul(x, dense)", "features on axis 1"),
        ("float[1,3,9,9] x", f"{UP} y = Concat<axis = 1>(u, x)", "Resize or pad"),
        ("float[1,3,8,8] x", "y = Add(x, bias)", "Reshape 'bias' to [3,1,1]"),
        ("float[2,6,8] x, float[2,6] mask", "y = Mul(x, mask)", "Unsqueeze 'mask' at axis 2"),
        ("float[1,2,4] x", "y = Squeeze(x, one)", "Remove the squeeze"),
        ("float[1,9,8] x, int64[1,9] p, float[8,4] c", ROTARY, "caches for at least 9 positions"),
        ("float[1,2,48] x, int32[1] p, int32[1] total", GROUPED, "Check num_heads"),
        ("float[4] x", "y, b = Split(x, ones)", "add up to 4"),
    ],
)
def test_a_node_that_never_runs(inputs, body, cure):
    [suggestion] = suggestions(inputs, body)
    assert cure in suggestion


@pytest.mark.parametrize(
    ("inputs", "body", "cure"),
    [
        ("float[1,3,h,8] x", f"{UP} y = Concat<axis = 1>(u, x)", "Resize or pad"),
        ("float[2,seq] x, float[2,6] mask", "y = Mul(x, mask)", "'mask' is fixed at [2,6]"),
        ("float[1,h,8,3] x", "y = Conv(x, kernel)", "Transpose with perm [0,3,1,2]"),
        ("float[steps,4] x", "a, b = Split(x, ones) y = Add(a, b)", "torch.jit.script"),
        ("float[1,seq,3] x", "y = Add(x, table)", "entries for 17 positions"),
        (
            "float[n] x",
            "k = Constant<value = float[3] {1, 2, 3}>() y = Add(x, k)",
            "made for the example's size",
        ),
        ("float[1,n] x", "y = MatMul(x, dense)", "Declare the axis as 12"),
        ("float[1,n] x", "y = Squeeze(x, one)", "Remove the squeeze"),
        ("float[batch,6,2] x", reshape(1, 3, 4), "Make the target [-1,3,4]"),
        ("float[1,seq,8] x", reshape(1, 6, 2, 4), "The 6 in the target was traced"),
        ("float[1,seq,8] x, int64[1,seq] p, float[8,4] c", ROTARY, "Truncate longer inputs"),
        ("float[1,h] x", reshape(1, -1, 2), "Pad or resize"),
        ("float[n] x", "k = Constant<value_ints = [5]>() y, i = TopK(x, k)", "torch.minimum"),
    ],
)
def test_a_node_that_pins_an_axis(inputs, body, cure):
    [suggestion] = suggestions(inputs, body)
    assert cure in suggestion


def test_a_forest_with_a_dynamic_number_of_features():
    tree = (
        'n_targets = 1, nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_featureids = [9, 0, 0], '
        "nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_values = [0.5, 0.0, 0.0], "
        "nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], target_ids = [0, 0], "
        "target_treeids = [0, 0], target_nodeids = [1, 2], target_weights = [1.0, 2.0]"
    )
    [suggestion] = suggestions("float[1,n] x", f"y = ai.onnx.ml.TreeEnsembleRegressor<{tree}>(x)")
    assert "number of features" in suggestion


@pytest.mark.parametrize(
    ("body", "start"),
    [
        (reshape(1, 48), "Axes 1 (h) and 2 (w) of input 'x' are"),
        (reshape(1, 0, -1, 4), "Axis 2 (w) of input 'x' is"),
        ("f = Flatten(x) k = Constant<value_ints = [2000]>() y, i = TopK(f, k)", "Axes 1 (h) and 2 (w)"),
    ],
)
def test_the_suggested_flags_settle_the_finding(tmp_path, body, start):
    rank = "?,?,?,?" if "-1" in body else "?,?"
    path = save(tmp_path / "m.onnx", parse(f"g (float[1,h,w] x) => (float[{rank}] y) {{ {body} }}"))
    [finding] = findings(path, "--select", "SHAPE")
    assert finding["message"].startswith(start)
    flags = re.search(r"as in (--dim .*)\.$", finding["suggestion"])[1].split()
    assert findings(path, "--select", "SHAPE", *flags) == []


def test_the_suggested_flags_include_an_axis_that_follows(tmp_path):
    text = """g (float[past] a, float[new] b, float[total] mask, float[100] table) => (float[?] y)
    <int64[1] start = {0}> {
      both = Concat <axis = 0> (a, b)
      shape = Shape(both)
      masked = Reshape(mask, shape)
      cut = Slice(table, start, shape)
      y = Add(masked, cut)
    }"""
    path = save(tmp_path / "m.onnx", parse(text))
    [finding] = findings(path, "--select", "SHAPE")
    flags = re.search(r"as in (--dim .*)\.$", finding["suggestion"])[1].split()
    assert [flag.partition("=")[0] for flag in flags[1::2]] == ["past", "new", "total"]
    assert findings(path, "--select", "SHAPE", *flags) == []


@pytest.mark.parametrize(
    ("inputs", "body"),
    [
        ("float[2,3] x, float[2,4,5] w", "y = MatMul(x, w)"),
        ("float[1,3,8] x, float[4,c,1,1] w", "y = Conv(x, w)"),
    ],
)
def test_a_clash_without_a_plain_cause_gets_the_general_advice(inputs, body):
    [suggestion] = suggestions(inputs, body)
    assert "'x'" not in suggestion


def test_a_least_size_of_a_window_is_met_by_padding():
    model = parse("g (float[1,1,n] x) => (float[1,1,?] y) { y = MaxPool<kernel_shape = [5]>(x) }")
    [finding] = diagnose(model)
    assert (finding.severity, finding.suggestion[:19]) == ("info", "Pad smaller inputs.")


def test_no_cause_is_guessed_in_a_function_whose_calls_differ():
    model = parse("""g (float[2,3] x, float[2,4] z) => (float[?,?] y, float[?,?] w) { y = local.F(x) w = local.F(z) }
        <domain: "local", opset_import: ["" : 21]> F (a) => (b) { b = MatMul(a, a) }""")
    assert (
        [each.suggestion for each in diagnose(model)]
        == [each.rule.suggestion for each in diagnose(model)]
        != []
    )


def test_a_vector_has_no_samples_to_flatten():
    [suggestion] = suggestions("float[n] x", reshape(-1, 2))
    assert suggestion.startswith("Pad or resize inputs")
