import numpy as np
import pytest

from onnx_doctor.compose import expand_out_dim
from tests.compose.running import BRANCHING, X, dims, run, unary
from tests.models import parse, session


@pytest.mark.parametrize("opset", [7, 10, 11, 12, 13, 21])
@pytest.mark.parametrize("axis", [-3, -1, 0, 2])
def test_every_opset_and_axis(opset, axis):
    got = run(expand_out_dim(unary("Neg", "x", "y", opset=opset), axis), x=X)["y"]
    assert np.array_equal(got, np.expand_dims(-X, axis))


def test_symbolic_and_unknown_dimensions_are_kept():
    model = unary("Neg", "x", "y", "float[N,?]")
    model.graph.output[0].doc_string = "scores"
    model.graph.output[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    output = expand_out_dim(model, 1).graph.output[0]
    assert dims(output) == ["N", 1, None]
    assert (output.doc_string, output.type.tensor_type.shape.dim[0].denotation) == ("scores", "DATA_BATCH")


def test_an_unknown_rank_stays_unknown():
    expanded = expand_out_dim(unary("Neg", "x", "y", "float[]"), -1)
    assert not expanded.graph.output[0].type.tensor_type.HasField("shape")
    assert session(expanded).run(None, {"x": X})[0].shape == (2, 3, 1)


@pytest.mark.parametrize(
    ("model", "axis", "cause"),
    [
        (unary("Neg", "x", "y"), 3, "out of range for output 'y' of rank 2"),
        (unary("Neg", "x", "y"), -4, "from -3 to 2"),
        (parse("g (float[2] x) => (float[] y) { y = Neg(x) }"), 2, "of rank 1"),
        (unary("Neg", "x", "y", "float[]", opset=10), -1, "no negative axes"),
        (unary("Identity", "x", "y", "seq(float[2])"), 0, "'y' is a sequence.float32., not a tensor"),
    ],
)
def test_refusals_change_nothing(model, axis, cause):
    before = model.SerializeToString()
    with pytest.raises(ValueError, match=cause):
        expand_out_dim(model, axis, inplace=True)
    assert model.SerializeToString() == before


def test_twice():
    assert run(expand_out_dim(expand_out_dim(unary("Neg", "x", "y"), 0), 0), x=X)["y"].shape == (1, 1, 2, 3)


def test_outputs_that_are_inputs_initializers_or_listed_twice():
    model = parse("""
        g (float[2,3] x) => (float[2,3] x, float[1] w, float[2,3] y, float[2,3] y) <float[1] w = {2}> {
            y = Mul(x, w)
        }""")
    got = run(expand_out_dim(model, 0), x=X)
    assert {name: array.shape for name, array in got.items()} == {
        "x_expanded": (1, 2, 3),
        "w": (1, 1),
        "y": (1, 2, 3),
    }


def test_a_captured_output_is_read_unexpanded():
    model = parse(BRANCHING.replace("(float[N,3] y)", "(float[N,3] y, float[N,3] t)"))
    model.graph.value_info.append(model.graph.output[1])
    got = run(expand_out_dim(model, -1), x=X, c=np.array(True))
    assert np.array_equal(got["y"], (X.clip(0) + np.array([1, 2, 3]))[..., None])
    assert got["t"].shape == (2, 3, 1)


def test_a_model_of_ml_operators_gains_the_standard_opset():
    model = parse("""<ir_version: 8, opset_import: ["ai.onnx.ml": 1]>
        g (float[N,3] x) => (float[N,3] y) { y = ai.onnx.ml.Binarizer(x) }""")
    assert run(expand_out_dim(model, 0), x=X)["y"].shape == (1, 2, 3)


@pytest.mark.parametrize(
    ("model", "axis", "cause"),
    [
        (unary("Identity", "x", "y", "bfloat16[2]", opset=12), 0, "Unsqueeze of opset 12 lacks"),
        (unary("Neg", "x", "y", "float[]"), 2**63, "out of range for any output"),
    ],
)
def test_an_axis_that_unsqueeze_cannot_add_is_refused(model, axis, cause):
    with pytest.raises(ValueError, match=cause):
        expand_out_dim(model, axis)


def test_a_negative_axis_before_opset_11_counts_from_the_true_rank():
    model = parse(
        """<ir_version: 6, opset_import: ["": 10]> g (float[2,3] x) => (float[6] y) { y = Neg(x) }"""
    )
    assert session(expand_out_dim(model, -1)).run(None, {"x": X})[0].shape == (2, 3, 1)


def test_a_model_without_outputs_stays_as_it_is():
    model = parse("g (float x) => () { y = Neg(x) }")
    assert expand_out_dim(model, 0) == model


def test_an_output_that_is_read_keeps_the_name_of_its_axis():
    model = parse("""g (float[past] k, float[total] x) => (float[total] present, float y) {
        present = Concat <axis = 0> (k, k)  y = ReduceSum <keepdims = 0> (present) }""")
    assert expand_out_dim(model, 0).graph.output[0].type.tensor_type.shape.dim[1].dim_param == "total"
