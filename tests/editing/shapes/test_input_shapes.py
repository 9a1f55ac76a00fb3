from contextlib import nullcontext

import numpy as np
import onnx
import pytest

from onnx_doctor import edit
from tests.compose.running import BRANCHING, EXPORTED, X, dims, feeds_for, run
from tests.editing.comparing import assert_refused, assert_same, each_export, op_types, results, sample
from tests.models import found, parse, session

MIXING = {
    "dynamo_cond": "ReduceSum .* works across the samples",
    "ort_dynamic_encoder": "DynamicQuantizeLinear .* one scale from all samples",
    "skl_tfidf_logreg": "Tokenizer .* not known to keep",  # it pads to the longest text
    "ts_control_flow": "Loop .* as many trips as the whole batch decides",
}
"""The exports in which what a sample gets depends on the others."""


def reshaping(source, *targets, **versions):
    """A chain of Reshapes with constant targets, with every value declared."""
    constants = ", ".join(f"int64[{len(t)}] t{at} = {{{str(t)[1:-1]}}}" for at, t in enumerate(targets))
    nodes = " ".join(f"[r{at}] v{at + 1} = Reshape(v{at}, t{at})" for at in range(len(targets)))
    result = list(np.zeros(source).reshape(targets[-1]).shape)
    text = f"g (float{source} x) => (float{result} y) <{constants}> {{ v0 = Relu(x) {nodes} y = Neg(v{len(targets)}) }}"
    return onnx.shape_inference.infer_shapes(parse(text, **versions))


@each_export
def test_an_export_with_fixed_inputs_equals_the_original_and_can_be_freed_again(path, out):
    loaded = session(path)
    feeds = feeds_for(loaded)
    edit(path, out, input_shapes={name: array.shape for name, array in feeds.items()})
    assert_same(path, out)
    shapes = {port.name: port.shape for port in loaded.get_inputs()}
    with pytest.raises(ValueError, match=MIXING[path.stem]) if path.stem in MIXING else nullcontext():
        edit(out, out, input_shapes=shapes)
    assert_same(path, out)


def test_declarations_follow_a_fixed_dimension_into_bodies(out):
    edit(onnx.shape_inference.infer_shapes(parse(BRANCHING)), out, dims={"N": 2})
    assert b"N" not in out.read_bytes()
    assert dims(onnx.load(out).graph.node[1].attribute[0].g.output[0]) == [2, 3]
    assert_same(parse(BRANCHING), out, x=X, c=np.array(True))


def test_expressions_follow_also_behind_an_unknown_operator(out):
    model = parse(
        'g (float[past,4] a, float[seq,4] b) => (float["past + seq",4] y) { y = custom.Join(a, b) }'
    )
    edit(model, out, dims={"seq": 1})
    assert dims(onnx.load(out).graph.output[0]) == ["past + 1", 4]
    edit(model, out, input_shapes={"a": [5, 4], "b": [1, 4]})
    assert dims(onnx.load(out).graph.output[0]) == [6, 4]


def test_a_misnamed_output_gets_its_real_size(out):
    edit(parse("g (float[N] x) => (float[N] y) { y = Concat<axis = 0>(x, x) }"), out, dims={"N": 3})
    assert dims(onnx.load(out).graph.output[0]) == [6]


def test_axes_without_a_name_can_be_fixed_and_named(out):
    edit(
        parse("g (float[?,?] x) => (float[?,?] y) { y = Transpose(x) }"),
        out,
        dims={"x.0": 2},
        input_shapes={"x": [None, "w"]},
    )
    assert dims(onnx.load(out).graph.output[0]) == ["w", 2]


def test_a_number_goes_to_every_input_with_that_name_and_a_name_does_not(out):
    model = parse("g (float[N] a, float[N] b) => (float[N] p, float[N] q) { p = Neg(a)  q = Neg(b) }")
    for size, wanted in ((4, [[4], [4]]), ("M", [["M"], ["N"]])):
        edit(model, out, input_shapes={"a": [size]})
        assert [dims(port) for port in onnx.load(out).graph.output] == wanted
    out.unlink()
    assert_refused(edit, model, out, "cannot be both 2 and 3", input_shapes={"a": [2], "b": [3]})


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"dims": {"seq": 129}}, r"(?s)does not run at these sizes.*seq 1\.\.128"),
        ({"dims": {"sq": 1}}, "no dynamic input dimension named 'sq'"),
        ({"dims": {"seq": -1}}, "0 or more"),
        ({"input_shapes": {"x": [1]}}, "needs 2 sizes, not 1"),
        ({"input_shapes": {"ids": [1]}}, "no input named 'ids'"),
        ({}, "No change"),
    ],
)
def test_a_refusal_names_its_cause(options, match, out):
    assert_refused(edit, EXPORTED / "ts_gpt2.onnx", out, match, **options)


@pytest.mark.parametrize(
    ("source", "targets"),
    [
        ([1, 2, 3], [[1, 6]]),
        ([1, 2, 3], [[1, -1]]),
        ([1, 6], [[1, 1, 6], [1, 3, 2]]),
        ([2, 2, 3], [[2, 6], [2, 3, 2]]),
        ([2, 5, 3], [[10, 3], [2, 5, 3]]),
        ([1, 4, 5, 3], [[-1, 5, 3], [1, 4, 5, 3]]),
    ],
)
def test_freeing_the_batch_frees_a_baked_reshape(source, targets, out):
    model = reshaping(source, *targets)
    edit(model, out, input_shapes={"x": ["batch", *source[1:]]})
    x = sample(3 * source[0], *source[1:])
    wanted = np.concatenate([results(model, {"x": part})["y"] for part in np.split(x, 3)])
    assert np.array_equal(run(out, x=x)["y"], wanted)
    assert dims(onnx.load(out).graph.output[0])[0] == "batch"
    assert found(out, "error", "warning", "info") == []


def test_several_axes_are_freed_at_once_and_may_move(out):
    model = reshaping([1, 5, 7, 6], [1, 1, 5, 7, 2, 3])
    edit(model, out, input_shapes={"x": ["n", "h", "w", 6]})
    assert run(out, x=sample(2, 3, 4, 6))["y"].shape == (2, 1, 3, 4, 2, 3)
    assert_same(model, out)


def test_another_number_frees_and_fixes(out):
    edit(reshaping([1, 2, 3], [1, 6]), out, input_shapes={"x": [4, 2, 3]})
    assert [dims(port) for port in onnx.load(out).graph.value_info] == [[4, 2, 3], [4, 6]]
    assert run(out, x=sample(4, 2, 3))["y"].shape == (4, 6)


def test_an_old_model_lists_the_new_target_as_an_input(out):
    text = "g (float[1,2,3] x, int64[2] t) => (float[1,6] y) <int64[2] t = {1, 6}> { y = Reshape(x, t) }"
    edit(parse(text, opset=7, ir_version=3), out, input_shapes={"x": ["N", 2, 3]})
    assert run(out, x=sample(4, 2, 3))["y"].shape == (4, 6)
    assert op_types(out) == ["Reshape"]


@pytest.mark.parametrize(("source", "target"), [([1, 6], [2, 3]), ([1, 6], [6]), ([2, 6], [3, 4])])
def test_a_reshape_that_may_mix_the_samples_is_named(source, target, out):
    shapes = {"x": ["batch", 6]}
    assert_refused(edit, reshaping(source, target), out, "Reshape 'r0'.* pins 'batch'", input_shapes=shapes)


@pytest.mark.parametrize(
    "body",
    [
        "<float[1,1,2,2] k = {1, 2, 3, 4}> { [culprit] y = Concat<axis = 0>(x, k) }",
        "<int64[4] k = {2, 1, 4, 4}> { [culprit] t = Resize(x, , , k)  y = ReduceSum(t) }",
        "<int64[1] k = {0}> { [culprit] s = Squeeze(x, k)  y = Unsqueeze(s, k) }",
    ],
)
def test_another_node_that_pins_the_axis_is_named(body, out):
    model = parse(f"g (float[1,1,2,2] x) => (float[1,?,?,?] y) {body}")
    assert_refused(edit, model, out, "'culprit'.* pins", input_shapes={"x": ["batch", 1, 2, 2]})


def test_a_freed_axis_with_a_bound_is_told(out):
    edit(EXPORTED / "ts_gpt2.onnx", out, dims={"seq": 8})
    assert any(
        "tokens 1..128" in note
        for note in edit(out, out, input_shapes=dict.fromkeys(["x", "attention_mask"], ("batch", "tokens")))
    )


@pytest.mark.parametrize("name", ["h//2", "floor(h/2)", "min(h,32)", "floor(h/2 - 1/2) + 1"])
def test_an_axis_whose_name_is_a_formula_follows_the_others(out, name):
    model = parse("g (float[h] x, float[k] m) => (float[h] y, float[?] z) { y = Relu(x)  z = Relu(m) }")
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = name
    edit(model, out, dims={"h": 64})
    assert onnx.load(out).graph.input[1].type.tensor_type.shape.dim[0].dim_value == 32


@pytest.mark.parametrize(
    ("shapes", "match"),
    [
        ({"x": [1.5]}, "not 1.5"),
        ({"x": [True]}, "not True"),
        ({"x": [2**63]}, "64 bits"),
        ({"x": [1] * 1000}, "axes, not 1000"),
        ({"s": [1]}, "is no tensor"),
    ],
)
def test_what_is_no_shape_is_refused(shapes, match, out):
    model = parse("g (float[] x, seq(float[]) s) => (float[] y) { y = Neg(x) }")
    assert_refused(edit, model, out, match, input_shapes=shapes)


def test_an_input_without_a_shape_gets_its_rank(out):
    edit(parse("g (float[] x) => (float[?,?] y) { y = Transpose(x) }"), out, input_shapes={"x": ["N", 3]})
    assert (dims(onnx.load(out).graph.output[0]), run(out, x=X)["y"].shape) == ([3, "N"], (3, 2))


def test_inputs_that_had_one_number_get_another_together(out):
    model = parse("g (float[1,3] a, float[1,3] b) => (float[1,6] y) { y = Concat<axis = 1>(a, b) }")
    edit(model, out, input_shapes={"a": [2, 3], "b": [2, 3]})
    assert (dims(onnx.load(out).graph.output[0]), run(out, a=X, b=X)["y"].shape) == ([2, 6], (2, 6))
    out.unlink()
    assert_refused(edit, model, out, "Concat .* pins", input_shapes={"a": [2, 3], "b": [4, 3]})


def test_axes_that_only_have_to_be_equal_are_freed_and_a_fixed_product_pins_them(out):
    model = parse("g (float[2,3] a, float[3,2] b) => (float[2,2] y) { y = MatMul(a, b) }")
    edit(model, out, input_shapes={"a": [2, "k"], "b": ["length", 2]})
    assert run(out, a=sample(2, 5), b=sample(5, 2))["y"].shape == (2, 2)
    out.unlink()
    model = parse("""g (float[2,3] x) => (float[1,1] y) <float[6,1] w = {1, 2, 3, 4, 5, 6}> {
        a = Flatten<axis = 0>(x)  [culprit] y = MatMul(a, w) }""")
    assert_refused(edit, model, out, "'culprit'.* pins", input_shapes={"x": ["h", "w"]})


def test_a_formula_goes_with_the_name_of_its_axis_and_others_stay(out):
    model = parse(
        "g (float[h] x, float[w] m) => (float[?] y, float[?] z) { y = custom.F(x)  z = custom.F(m) }"
    )
    for port, name in zip(model.graph.output, ("2*h", "2*w"), strict=True):
        port.type.tensor_type.shape.dim[0].dim_param = name
    edit(model, out, input_shapes={"x": [None]})
    assert [port.type.tensor_type.shape.dim[0].dim_param for port in onnx.load(out).graph.output] == [
        "",
        "2*w",
    ]


@pytest.mark.parametrize(
    ("inputs", "target", "body"),
    [
        ("", "2, 1, 6", "[culprit] c = Concat<axis = 0>(x, x)  y = Reshape(c, t)"),
        (", int64[3] t", "1, 2, 3", "[culprit] y = Reshape(x, t)"),
    ],
    ids=["two batches in a row", "a target that callers may give"],
)
def test_a_reshape_is_not_freed_on_a_guess(inputs, target, body, out):
    model = parse(f"g (float[1,6] x{inputs}) => (float[?,?,?] y) <int64[3] t = {{{target}}}> {{ {body} }}")
    assert_refused(edit, model, out, "'culprit'.* pins", input_shapes={"x": ["batch", 6]})
