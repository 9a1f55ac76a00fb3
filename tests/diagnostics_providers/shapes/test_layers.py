import numpy as np
import pytest

from onnx_doctor import contract, diagnose
from tests.command_line import check, save
from tests.contracts import runs_on, weighted
from tests.models import found, session

NORM = """<ir_version: 4, opset_import: ["": 8]>
g (float[{0}] x) => (float[{0}] y) <float[{1}] p> {{ {2} }}"""
ONE = "y = BatchNormalization<spatial = 0>(x, p, p, p, p)"


@pytest.mark.parametrize(
    ("shape", "parameters", "expected"),
    [
        ("1,3,4,4", "3", ["non-spatial-batch-norm"]),
        ("1,3,1", "3", ["non-spatial-batch-norm"]),
        ("1,3,4,4", "3,4,4", []),
        ("2,3", "3", []),
        ("1,3,4,4", "3,4", ["rank-mismatch"]),
        ("1,3,4,4", "3,1,1", ["dimension-mismatch"]),
    ],
)
def test_spatial_zero_is_an_error_where_the_run_fails(shape, parameters, expected):
    model = weighted(NORM.format(shape, parameters, ONE))
    feed = {"x": np.ones([int(size) for size in shape.split(",")], np.float32)}
    assert found(model) == expected
    assert runs_on(session(model), feed) == (not expected) == bool(contract(model)["example"])


def test_the_fix_makes_a_chain_of_such_layers_run(tmp_path):
    chain = " ".join(ONE.replace("y =", f"v{at + 1} =").replace("(x", f"(v{at}") for at in range(40))
    model = weighted(NORM.format("1,3,4,4", "3", f"v0 = Relu(x) {chain} y = Relu(v40)"))
    assert check(path := save(tmp_path / "m.onnx", model), "--fix").exit_code == 0
    assert runs_on(session(path), {"x": np.ones((1, 3, 4, 4), np.float32)})


@pytest.mark.parametrize(
    ("x", "layer", "weight", "bias", "wanted"),
    [
        ("1,2,8", "Conv", "4,2,3", "1,4,1,1", "[4,1]"),
        ("N,2,8", "ConvTranspose", "2,1,3", "1,1,1,1", "[1,1]"),
        ("1,2", "Gemm", "2,4", "4,1,1", "[4]"),
        ("N,2", "MatMul", "2,4", "1,1,4", "[4]"),
        ("1,2,8", "Conv", "4,2,3", "1,4,1", None),
        ("1,2", "MatMul", "2,4", "1,1,4", None),
        ("N,2", "MatMul", "2,4", "7,1,4", None),
        ("N,4", "Sub", "4", "1,1,4", None),
    ],
)
def test_a_bias_that_raises_the_rank_gets_the_shape_that_does_not(x, layer, weight, bias, wanted):
    model = weighted(f"""g (float[{x}] x) => (float[] y) <float[{weight}] w, float[{bias}] b, float s = {{2}}>
        {{ sums = {layer}(x, w)  scaled = Mul(s, sums)  y = Add(b, scaled) }}""")
    suggestions = [each.suggestion for each in diagnose(model) if each.rule.name == "bias-adds-axis"]
    assert suggestions == [f"Reshape 'b' to {wanted}."] * bool(wanted)
