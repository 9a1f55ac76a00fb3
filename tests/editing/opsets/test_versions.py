import numpy as np
import onnx
import pytest

from onnx_doctor import edit
from tests.compose.running import EXPORTED, X, names, run
from tests.editing.comparing import assert_close, assert_refused, assert_same, op_types, sample
from tests.models import parse, session


def single(body, opset, result="float[?,?,?,?]", constants=""):
    held = f"<{constants}>" if constants else ""
    return parse(f"g (float[1,4,5,6] x) => ({result} y) {held} {{ {body} }}", opset)


@pytest.mark.parametrize(
    ("name", "opset"),
    [
        ("dynamo_cnn", 9),
        ("dynamo_cond", 11),
        ("dynamo_llama", 14),
        ("ts_cnn_functions", 11),
        ("ts_lstm", 11),
        ("ts_control_flow", 13),
        ("ts_gpt2", 17),
        ("ts_gpt2", 23),
        ("ts_cnn_functions", 22),
        ("ort_qdq_cnn", 21),
    ],
)
def test_an_export_computes_the_same_at_another_opset(name, opset, out):
    edit(EXPORTED / f"{name}.onnx", out, opset=opset)
    assert {each.version for each in onnx.load(out).opset_import if not each.domain} == {opset}
    assert_same(EXPORTED / f"{name}.onnx", out)


@pytest.mark.parametrize(
    ("model", "opset"),
    [
        (single("y = Softmax<axis = 1>(x)", 13), 9),
        (single("y = LogSoftmax(x)", 13), 9),
        (single('a = Gelu(x)  y = Gelu<approximate = "tanh">(a)', 20), 9),
        (single("a = Mish(x)  y = HardSwish(a)", 22), 13),
        (single("y = LayerNormalization(x, k, k)", 17, constants="float[6] k = {1,2,3,4,5,6}"), 13),
        (single("y = LayerNormalization<axis = -2>(x, x)", 17), 9),
        (single("y = ReduceMean(x, k)", 18, constants="int64[1] k = {-1}"), 9),
        (single("y = ReduceSum<noop_with_empty_axes = 1>(x, k)", 13, constants="int64[1] k = {1}"), 12),
        (single("a = Squeeze(x, k)  y = Unsqueeze(a, k)", 13, constants="int64[1] k = {-4}"), 9),
        (single("a, y = Split<axis = 2, num_outputs = 2>(x)", 18), 11),
        (single("y = Shape<start = -3, end = -1>(x)", 15, "int64[?]"), 13),
        (single("y = Shape<start = 1>(x)", 15, "int64[?]"), 9),
        (single("k = Constant<value_int = 3>()  y = CastLike(x, k)", 19, "int64[?,?,?,?]"), 9),
        (single("y = Resize(x, , k)", 19, constants="float[4] k = {1, 1, 2, 2}"), 11),
        (single("y = Clip(x, , k)", 13, constants="float k = {0.5}"), 9),
        (single("y = Pad(x, k, v)", 19, constants="int64[8] k = {0,0,1,1,0,0,2,0}, float v = {7}"), 9),
        (single("y = Slice(x, a, b, a)", 13, constants="int64[1] a = {-2}, int64[1] b = {9}"), 9),
        (single("y, i = TopK(x, k)", 11, constants="int64[1] k = {2}"), 9),
        (single("y = Dropout(x, k)", 13, constants="float k = {0.5}"), 9),
        (single("y = AveragePool<kernel_shape = [2, 2], dilations = [1, 1]>(x)", 19), 9),
    ],
)
def test_a_node_is_said_in_the_older_way(model, opset, out):
    edit(model, out, opset=opset)
    x = sample(1, 4, 5, 6)
    assert_close(run(out, x=x).values(), run(model, x=x).values(), 1e-5)


@pytest.mark.parametrize("op_type", ["LessOrEqual", "GreaterOrEqual"])
def test_a_comparison_is_written_out_also_for_nan(op_type, out):
    model = parse(f"g (float[4] a, float b) => (bool[4] y) {{ y = {op_type}(a, b) }}", 16)
    assert_refused(edit, model, out, "only for int32 and int64", opset=10)
    edit(model, out, opset=11)
    assert_same(model, out, a=np.array([0, 1, 2, np.nan], np.float32), b=np.ones((), np.float32))


def test_an_opset_that_onnx_runtime_has_no_kernel_for_is_written_only_for_another_target(out):
    model = single("y = RandomNormalLike(x)", 21)
    assert_refused(edit, model, out, "would not take the result: RandomNormalLike", opset=22)
    edit(model, out, opset=22, targets=["tensorrt"])
    with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
        session(out)


def test_constants_that_became_attributes_are_removed(out):
    edit(
        single(
            "k = Constant<value_ints = [1]>()  a = ReduceMax(x, k)  y = ReduceMin(a, j)",
            18,
            constants="int64[1] j = {2}",
        ),
        out,
        opset=17,
    )
    assert (op_types(out), names(onnx.load(out).graph.initializer)) == (["ReduceMax", "ReduceMin"], [])


@pytest.mark.parametrize(
    ("model", "match"),
    [
        (single("[n] y = Trilu(x)", 20), "Trilu 'n' .* below opset 14: the operator is not there"),
        (single('y = Pad<mode = "wrap">(x, k)', 19, constants="int64[8] k = {0,0,1,1,0,0,2,0}"), "'wrap'"),
        (single("y = ReduceMax<noop_with_empty_axes = 1>(x)", 18), "reduces no axis"),
        (
            single(
                'y = Resize<antialias = 1, mode = "linear">(x, , k)', 18, constants="float[4] k = {1,1,2,2}"
            ),
            "'antialias'",
        ),
        (parse("g (int32[3] x) => (int32[3] y) { y = Relu(x) }"), "'x' cannot be int32"),
        (
            parse("g (float[3] x, int64[1] k) => (float[?] y) <int64[1] k = {0}> { y = ReduceMax(x, k) }"),
            "a constant",
        ),
        (
            parse("g (float[N] x, int64[1] k) => (float[?] y) { y = Reshape<allowzero = 1>(x, k) }"),
            "may hold a 0",
        ),
        (parse("g (float[N] x) => (float[?] y) { y, z = Split<num_outputs = 2>(x) }"), "may differ in size"),
    ],
)
def test_what_the_older_opset_cannot_say_is_named(model, match, out):
    assert_refused(edit, model, out, match, opset=13)


def test_a_newer_opset_raises_the_ir_version_and_keeps_weights_constant(out):
    model = parse(
        "g (float[2,3] x, float[3] w) => (float[2,3] y) <float[3] w = {1,2,3}> { y = Add(x, w) }", 7, 3
    )
    assert edit(model, out, opset=21)[-1] == "Changed the IR version from 3 to 10."
    assert names(onnx.load(out).graph.input) == ["x"]
    assert_same(model, out, x=X)


def test_the_ir_version_goes_as_low_as_the_model_allows(out):
    model = single("y = Relu(x)", 18)
    assert_refused(edit, model, out, "needs IR version 8 for opset 18", ir_version=7)
    assert_refused(edit, model, out, "must be from 3", ir_version=99)
    assert_refused(edit, model, out, "knows opsets up to", opset=99)
    edit(model, out, opset=13, ir_version=7)
    assert onnx.load(out).ir_version == 7
    assert_same(model, out, x=np.ones((1, 4, 5, 6), np.float32))


def test_a_clip_with_crossed_bounds_does_not_go_where_they_are_attributes(out):
    model = single("y = Clip(x, low, high)", 13, constants="float low = {2}, float high = {1}")
    assert_refused(edit, model, out, "above its maximum", opset=10)


def test_a_model_is_not_taken_where_no_step_is_known(out):
    assert_refused(edit, single("y = Relu(x)", 13), out, "lowered below opset 9", opset=8)
    trained = single("y = Relu(x)", 13)
    trained.training_info.add().algorithm.name = "step"
    assert_refused(edit, trained, out, "training_info", opset=14)
    ml_only = parse("""<ir_version: 8, opset_import: ["ai.onnx.ml": 3]>
        g (float[2,3] x) => (float[2,3] y) { y = ai.onnx.ml.Binarizer(x) }""")
    assert_refused(edit, ml_only, out, "no opset of the default domain", opset=13)


def test_a_newer_ir_version_keeps_the_opset_and_the_weights_constant(out):
    model = parse("g (float[2,3] x, float w) => (float[2,3] y) <float w = {2}> { y = Mul(x, w) }", 7, 3)
    assert edit(model, out, ir_version=8) == ["Changed the IR version from 3 to 8."]
    assert (onnx.load(out).opset_import, names(onnx.load(out).graph.input)) == (model.opset_import, ["x"])
    assert_same(model, out, x=X)
