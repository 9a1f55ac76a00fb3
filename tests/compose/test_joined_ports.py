"""What a join does to the declarations and the defaults of the ports that it joins."""

import numpy as np
import onnx
import onnxruntime
import pytest

from onnx_doctor import compose
from tests.compose.running import X, dims, invoke, run, save, unary
from tests.models import parse, session


def adding(source, result, default):
    weights = f"<float[2] w = {{{default}}}>" if default else ""
    ports = f"(float[2] {source}, float[2] w) => (float[2] {result})"
    return parse(f"g {ports} {weights} {{ {result} = Add({source}, w) }}")


@pytest.fixture
def merge(tmp_path):
    def merging(a, b, *flags, code=0):
        paths = save(a, tmp_path / "a.onnx"), save(b, tmp_path / "b.onnx")
        said = invoke("merge", *paths, "-o", tmp_path / "out.onnx", *flags, code=code)
        return said, None if code else onnx.load(tmp_path / "out.onnx")

    return merging


def test_a_shared_input_loses_no_default_in_silence(merge):
    first, flags = adding("x", "y", "100, 200"), ("--io-map", "y=i", "--share-input", "w")
    assert "different defaults" in merge(first, adding("i", "o", "1, 2"), *flags, code=2)[0]
    _, merged = merge(first, adding("i", "o", "100, 200"), *flags)
    assert run(merged, x=np.zeros(2, "f"))["o"].tolist() == [200, 400]
    assert "must be fed" in merge(adding("x", "y", ""), adding("i", "o", "1, 2"), *flags)[0]


@pytest.mark.parametrize(("first", "second"), [(1, -1), (-1, 1), (-1, -1), ("N", -1)])
def test_a_size_of_minus_one_joins_any_other(first, second, merge):
    _, merged = merge(
        unary("Relu", "x", "y", f"float[{first},2]"), unary("Neg", "i", "o", f"float[{second},2]")
    )
    assert run(merged, x=np.array([[-1, 2]], "f"))["o"].tolist() == [[0, -2]]


@pytest.mark.parametrize(
    ("axes", "renamed"),
    [
        (["batch-size"], ["batch-size_2"]),
        (["batch", "batch-size"], ["batch_2", "batch-size_2"]),
        (["total", "past", "total-past"], ["total_2", "past_2", "total_2-past_2"]),
        (["n", "n-1"], ["n_2", "n_2-1"]),
    ],
)
def test_a_hyphen_is_a_minus_only_between_axes(axes, renamed):
    type_text = "float[" + ",".join(f'"{axis}"' for axis in axes) + "]"
    merged = compose.merge_models(unary("Relu", "x", "y", type_text), unary("Neg", "i", "o", type_text), [])
    assert [dims(port) for port in merged.graph.input] == [axes, renamed]


def test_a_shared_input_that_both_models_hand_on_is_one_output(merge):
    a, b = (parse(f"g (float[2] x) => (float[2] x, float[2] {name}) {{ {name} = Neg(x) }}") for name in "yz")
    assert list(run(merge(a, b, "--share-input", "x")[1], x=np.ones(2, "f"))) == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("held", "sizes"),
    [("<float[3] t>", "2,3"), ("<float[] t>", "2,3"), ("<float[2,3] t>", "")],
    ids=["a false rank", "no shape", "no shape at the joined output"],
)
def test_a_joined_model_ends_with_shapes_that_hold(held, sizes, merge):
    first = parse(f"g (float[2,3] x) => (float[{sizes}] y) {held} {{ t = Neg(x)  y = Neg(t) }}")
    merged = merge(first, unary("Neg", "u", "v", "float[2,3]"))[1]
    assert [dims(entry) for entry in merged.graph.value_info if entry.name == "y"] == [[2, 3]]
    assert run(merged, x=X)["v"].tolist() == (-X).tolist()


def test_a_joined_output_loses_a_size_that_is_not_proved(merge):
    first = parse("g (float[2,3] x) => (int64[2,4] y) { y = NonZero(x) }")
    merged = merge(first, unary("Neg", "u", "v", "int64[2,found]"))[1]
    assert dims(merged.graph.value_info[0]) == [2, None]
    assert run(merged, x=X)["v"].shape == (2, 6)


def test_an_input_of_a_body_that_hides_an_outer_result_is_renamed(merge):
    first = parse("""g (float[2,3] x) => (float[2,3] y) <int64 trips = {2}> { a = Neg(x)  b = Neg(x)
        y = Loop(trips, "", x) <body = step (int64 i, bool go, float[2,3] a) => (bool on, float[2,3] sum) {
            on = Identity(go)  sum = Add(a, b) }> }""")
    said, merged = merge(first, unary("Identity", "u", "v", "float[2,3]"))
    assert "Renamed the subgraph input 'a'" in said
    (v,) = session(merged, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL).run(None, {"x": X})
    assert v.tolist() == (-X).tolist()


def test_a_joined_output_without_a_type_is_not_given_half_of_one(merge):
    first = unary("Neg", "x", "y")
    first.graph.output[0].ClearField("type")
    merged = merge(first, unary("Neg", "u", "v"))[1]
    assert not any(entry.HasField("type") for entry in merged.graph.value_info)
    assert run(merged, x=X)["v"].tolist() == X.tolist()
