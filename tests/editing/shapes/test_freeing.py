import numpy as np
import pytest

from onnx_doctor import edit
from tests.compose.running import run
from tests.editing.comparing import assert_refused, results, sample
from tests.models import found, parse

FROM_ONE = {
    "a mask by GatherND": "<int64[1,3,2] at = {0,0, 0,1, 0,2}> { m = GatherND(x, at)  y = Mul(x, m) }",
    "flat offsets": """<int64[1,3] at = {0, 1, 2}, int64[1] last = {2}> {
        f = Flatten<axis = 2>(x)  r = Gather(f, at)  m = Squeeze(r, last)  y = Mul(x, m) }""",
    "computed flat offsets": """{ b = ArgMax<axis = 1, keepdims = 0>(x)  i = Cast<to = 6>(b)
        f = Flatten<axis = 2>(x)  y = Gather(f, i) }""",
    "GatherElements": "<int64[1,2] at = {2, 0}> { y = GatherElements<axis = 1>(x, at) }",
    "ScatterND": "<int64[1,1,2] at = {0, 1}, float[1,1] u = {9}> { y = ScatterND(x, at, u) }",
    "Slice": "<int32[2] a = {0, 1}, int32[2] b = {1, 3}> { y = Slice(x, a, b) }",
    "Resize": "<int64[2] s = {1, 6}> { y = Resize(x, , , s) }",
    "a class token": "<float[1,1] c = {7}> { y = Concat<axis = 1>(c, x) }",
    "ConstantOfShape": "<int64[2] s = {1, 2}> { c = ConstantOfShape(s)  y = Concat<axis = 1>(c, x) }",
    "a constant beside merged samples": """<int64[2] a = {3, 1}, int64[2] b = {1, 6}, float[3,1] c = {7, 8, 9}> {
        r = Reshape(x, a)  j = Concat<axis = 1>(c, r)  y = Reshape(j, b) }""",
    "samples that come second": """<int64[3] s = {3, 1, 1}, float[3,1] c = {7, 8, 9}, int64[3] b = {3, 1, 2}> {
        t = Transpose(x)  u = Reshape(t, s)  e = Flatten<axis = 2>(u)  j = Concat<axis = 1>(c, e)
        k = Reshape(j, b)  l = Transpose<perm = [1, 0, 2]>(k)  y = Flatten(l) }""",
}
FROM_TWO = {
    "a mask by GatherND": "<int64[2,2,2] at = {0,2, 0,1, 1,2, 1,1}> { y = GatherND(x, at) }",
    "computed flat offsets": """<int64[2] starts = {0, 3}> { b = ArgMax<axis = 1, keepdims = 0>(x)
        i = Add(b, starts)  f = Flatten<axis = 2>(x)  y = Gather(f, i) }""",
    "rows that are alike": "<float[2,3] c = {1, 2, 3, 1, 2, 3}> { y = Add(x, c) }",
    "Tile": "<float[1,1] c = {7}, int64[2] r = {2, 1}> { t = Tile(c, r)  y = Concat<axis = 1>(t, x) }",
    "Expand": "<int64[3] s = {2, 2, 3}, int64[1] a = {1}> { u = Unsqueeze(x, a)  e = Expand(u, s)  y = Flatten(e) }",
    "a first state": "<float[2,1] c = {5, 5}> { s = Shape(x)  e = Expand(c, s)  y = Mul(x, e) }",
}


def model_of(old, body):
    return parse(f"g (float[{old},3] x) => (float[?,?] y) {body}")


@pytest.mark.parametrize("size", ["batch", "anything", None, 3])
@pytest.mark.parametrize(
    ("old", "body"),
    [
        pytest.param(old, body, id=f"{name} at {old}")
        for old, cases in ((1, FROM_ONE), (2, FROM_TWO))
        for name, body in cases.items()
    ],
)
def test_each_sample_gets_what_it_got_alone(old, body, size, out):
    model, x = model_of(old, body), sample(3, 3)
    edit(model, out, input_shapes={"x": [size, 3]})
    alone = [results(model, {"x": x[[row] * old]})["y"][0] for row in range(3)]
    assert np.array_equal(run(out, x=x)["y"], alone)
    assert found(out, "error", "warning") == []


@pytest.mark.parametrize("size", ["batch", "anything", None, 3])
@pytest.mark.parametrize(
    ("old", "body"),
    [
        (1, "{ [culprit] m = ReduceMean(x)  y = Sub(x, m) }"),
        (1, "{ [culprit] q, s, z = DynamicQuantizeLinear(x)  y = DequantizeLinear(q, s, z) }"),
        (1, "<int64 first = {0}> { [culprit] r = Gather(x, first)  y = Add(x, r) }"),
        (1, "<int64[1] at = {-1}> { f = Flatten<axis = 2>(x)  [culprit] y = Gather(f, at) }"),
        (2, "<float[2,1] c = {1, 2}> { [culprit] y = Add(x, c) }"),
        (2, "<int64[2] at = {1, 0}> { [culprit] y = Gather(x, at) }"),
        (2, "<int64[2] at = {0, 0}> { [culprit] y = Gather(x, at) }"),
        (2, "<int64[1] a = {0}, int64[1] b = {1}> { [culprit] y = Slice(x, a, b) }"),
    ],
)
def test_the_first_node_that_may_mix_samples_is_named(old, body, size, out):
    assert_refused(edit, model_of(old, body), out, "'culprit'.* pins", input_shapes={"x": [size, 3]})


def test_inputs_without_names_are_one_batch_and_one_that_is_left_out_is_not_copied(out):
    model = parse("g (float[1,3] a, float[1,3] b) => (float[1,6] y) { [culprit] y = Concat<axis = 1>(a, b) }")
    assert_refused(edit, model, out, "'culprit'.* pins", input_shapes={"a": [None, 3]})
    edit(model, out, input_shapes={"a": [None, 3], "b": [None, 3]})
    assert run(out, a=sample(4, 3), b=sample(4, 3))["y"].shape == (4, 6)


@pytest.mark.parametrize("old", [1, 2])
def test_a_batch_may_come_after_time_and_a_length_may_be_averaged(old, out):
    def mean(axis):
        return parse(
            f"g (float[7,{old},3] x) => (float[?,?,3] y) <int64[1] a = {{{axis}}}> {{ y = ReduceMean(x, a) }}"
        )

    assert_refused(edit, mean(1), out, "taken for a batch", input_shapes={"x": [7, 4, 3]})
    assert_refused(edit, mean(0), out, "taken for a batch", input_shapes={"x": [9, old, 3]})
    edit(mean(0), out, input_shapes={"x": ["length", "n", 3]})
    assert run(out, x=sample(9, 4, 3))["y"].shape == (1, 4, 3)


@pytest.mark.parametrize(
    "body",
    [
        "<int64[1] a = {0}, int64[1] b = {4}, int64[1] c = {2}> { [culprit] y = Slice(x, a, b, c) }",
        "<int64[1,2,4] at = {0, 0, 0, 0, 1, 1, 1, 1}> { [culprit] y = GatherElements<axis = 1>(x, at) }",
        "{ [culprit] y = AveragePool<kernel_shape = [4]>(x) }",
    ],
)
def test_a_length_is_not_freed_where_a_node_would_keep_to_the_old_one(body, out):
    model = parse(f"g (float[1,2,4] x) => (float[?,?,?] y) {body}")
    assert_refused(edit, model, out, "'culprit'.* pins", input_shapes={"x": [1, 2, "length"]})


def test_merged_lengths_are_split_again_after_they_mixed(out):
    model = parse("""g (float[1,4,5] x) => (float[1,4,5] y) <int64[2] a = {1, 20}, int64[3] b = {1, 4, 5}> {
        r = Reshape(x, a)  s = Softmax(r)  y = Reshape(s, b) }""")
    edit(model, out, input_shapes={"x": ["batch", "h", "w"]})
    x = np.exp(sample(2, 3, 7))
    np.testing.assert_allclose(run(out, x=np.log(x))["y"], x / x.sum((1, 2), keepdims=True), rtol=1e-5)
