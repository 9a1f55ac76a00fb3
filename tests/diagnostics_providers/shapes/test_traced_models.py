"""What tracing leaves behind. A model that is reported goes wrong in ONNX Runtime as its finding says."""

import numpy as np
import pytest

from tests.fixing import messages
from tests.models import found, parse, session

FILTERED = "at = NonZero(keep) rows = Transpose(at) left = GatherND(x, rows)"
NUMBERS = """<int64 i0 = {0}, int64 i1 = {1}, int64 i2 = {2}, int64 last = {-1}, int64[1] s0 = {0}, int64[1] s1 = {1},
    int64[1] s2 = {2}, int64[1] s4 = {4}, int64[2] ones = {1, 1}, int64[2] column = {3, 1}, int64[2] pads = {0, 4},
    int64[2] one_row = {1, -1}, int64[2] two_rows = {2, -1}, int64[2] pairs = {-1, 2}, int64[3] twins = {2, -1, 4},
    float[3] three = {1, 2, 3}, float[4] zeros = {0, 0, 0, 0}, int64[3] repeated = {0, 2, 2},
    int64[3] distinct = {0, 2, 3}>"""


def model(inputs, body, opset=21, output="float[?]"):
    built = parse(f"g ({inputs}) => ({output} y) {NUMBERS} {{ {body} }}", opset)
    if output == "float[?]":
        built.graph.output[0].type.tensor_type.ClearField("shape")
    return built


def run(built, **feeds):
    return session(built).run(None, feeds)[0]


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize(
    "use",
    [
        "more = Sigmoid(left) y, i = TopK(more, s2)",
        "y, z = Split(left, ones)",
        "y = Reshape(left, column)",
        "y = Gather(left, i1)",
        "y = Add(left, three)",
    ],
)
def test_a_fixed_count_after_a_filter(use):
    built = model("float[n] x, bool[n] keep", f"{FILTERED} {use}")
    assert found(built).count("fixed-count-of-filtered") == 1
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run(built, x=noise(5), keep=np.zeros(5, bool))


@pytest.mark.parametrize(
    "body",
    [
        f"{FILTERED} padded = Pad(left, pads) y, i = TopK(padded, s2)",
        f"{FILTERED} padded = Concat<axis = 0>(left, three) y, i = TopK(padded, s2)",
        f"{FILTERED} y = Gather(left, i0)",
        f"{FILTERED} y = com.microsoft.Gelu(left)",
        f"{FILTERED} wide = Unsqueeze(left, s1) y, i = TopK(wide, s1)",
        "n = Shape(keep) all = ConstantOfShape<value = float[1] {1}>(n) at = NonZero(all) "
        "rows = Transpose(at) left = GatherND(x, rows) y, i = TopK(left, s2)",
    ],
)
def test_counts_that_the_data_cannot_break(body):
    assert "fixed-count-of-filtered" not in found(model("float[n] x, bool[n] keep", body))


STEPS = "a = Gather<axis = 1>(x, i0) b = Gather<axis = 1>(x, i1)"
SIX_STEPS = " ".join(f"k{n} = Constant<value_int = {n}>() t{n} = Gather<axis = 1>(x, k{n})" for n in range(6))
UNBOUND = "s = SplitToSequence<axis = 1>(x) a = SequenceAt(s, i0) b = SequenceAt(s, i1) c = SequenceAt(s, i2)"


@pytest.mark.parametrize(
    ("body", "is_loop"),
    [
        ("a = Gather(x, i0) y = Relu(a)", True),
        ("a = Slice(x, s0, s1) b = Slice(x, s1, s2) y = Concat<axis = 0>(a, b)", True),
        (f"{STEPS} c = Gather<axis = 1>(x, i2) y = Sum(a, b, c)", True),
        (f"{UNBOUND} y = Sum(a, b, c)", True),
        (f"{UNBOUND} d = ConcatFromSequence<axis = 1>(s) y = Sum(a, b, c, d)", False),
        (f"{UNBOUND.replace('(x)', '(x, i2)')} y = Sum(a, b, c)", False),
        (f"{SIX_STEPS} first = Neg(t0) y = Sum(first, t1, t2, t3, t4, t5)", True),
        ("a = Gather(x, i0) y = Add(x, a)", False),
        ("y = Gather<axis = 1>(x, i0)", False),
        (f"{STEPS} y = Add(a, b)", False),
        (f"{STEPS} c = Gather<axis = 1>(x, i2) d = Gather<axis = 1>(x, last) y = Sum(a, b, c, d)", False),
        (f"{STEPS} c = Gather<axis = 1>(x, i2) d = Relu(c) y = Sum(a, b, d)", False),
    ],
)
def test_unrolled_loops(body, is_loop):
    built = model("float[batch,seq,4] x", body)
    assert ("unrolled-loop" in found(built)) == is_loop
    if is_loop:
        x = noise(3, 7, 4)
        changed = x.copy()
        changed[-1, -1] += 1
        assert np.array_equal(run(built, x=x), run(built, x=changed))


@pytest.mark.parametrize(
    ("shape", "body", "mixes"),
    [
        ("batch,3,4", "y = Reshape(x, one_row)", True),
        ("N,3,2,2", "y = Reshape(x, one_row)", True),
        ("items,3,4", "r = Reshape(x, two_rows) p = Softmax(r) s = Shape(x) y = Reshape(p, s)", True),
        ("batch,3,4", "r = Reshape(x, one_row) p = Relu(r) s = Shape(x) y = Reshape(p, s)", False),
        ("batch,4", "both = Concat<axis = 0>(x, x) r = Reshape(both, twins) y = Gather(r, i0)", False),
        ("batch,3,4", "y = Reshape(x, pairs)", False),
        ("frames,4", "y = Reshape(x, one_row)", False),
    ],
)
def test_a_batch_before_a_minus_one(shape, body, mixes):
    assert ("reshape-mixes-samples" in found(model(f"float[{shape}] x", body))) == mixes


@pytest.mark.parametrize(
    ("shape", "window", "use", "is_traced"),
    [
        ("1,2,h,w", 7, "y = Flatten(p)", True),
        ("1,2,h,w", 2, "y = Reshape(p, pairs)", True),
        ("1,2,h,w", 7, "gate = Sigmoid(p) y = Mul(x, gate)", True),
        ("1,2,h,w", 2, "y = Flatten(p)", False),
        ("1,2,h,w", 7, "y = Relu(p)", False),
        ("1,2,h,w", 7, "y = Mul(p, p)", False),
        ("batch,2,7,7", 7, "y = Flatten(p)", False),
    ],
)
def test_pooling_windows(shape, window, use, is_traced):
    pool = f"p = AveragePool<kernel_shape = [{window}, {window}], strides = [{window}, {window}]>(x)"
    built = model(f"float[{shape}] x", f"{pool} {use}")
    assert ("traced-pooling-window" in found(built)) == is_traced


@pytest.mark.parametrize(
    ("shape", "body", "opset", "rule"),
    [
        ("batch,4", "t = Transpose(x) y = LogSoftmax(t)", 21, "softmax-over-batch"),
        ("batch,3,4", "y = Softmax<axis = 0>(x)", 11, "softmax-over-batch"),
        ("tiles,4", "y = Softmax<axis = 0>(x)", 21, None),
        ("batch,4", "t = Transpose(x) s = MatMul(x, t) y = Softmax(s)", 21, None),
        ("batch,seq,4", "y = Softmax(x)", 11, "softmax-spans-axes"),
        ("batch,4,1,1", "y = Softmax(x)", 11, None),
        ("batch,1,8,8", "y = Softmax(x)", 11, None),
        ("batch,4,8,8", "y = Softmax<axis = 1>(x)", 13, None),
    ],
)
def test_softmax_axes(shape, body, opset, rule):
    names = found(model(f"float[{shape}] x", body, opset))
    assert [name for name in names if name.startswith("softmax")] == [rule] * bool(rule)


@pytest.mark.parametrize(
    ("body", "overwrites"),
    [
        ("s = ScatterElements(zeros, at, three) y = Add(x, s)", True),
        ("s = ScatterElements(zeros, repeated, three) y = Add(x, s)", True),
        (
            "n = Shape(x) z = ConstantOfShape(n) i = Unsqueeze(at, s1) s = ScatterND(z, i, three) y = Add(s, x)",
            True,
        ),
        ("s = ScatterElements(zeros, distinct, three) y = Add(x, s)", False),
        ("v, i = TopK(x, s2) s = ScatterElements(zeros, i, v) y = Add(x, s)", False),
        ("y = ScatterElements(zeros, at, three)", False),
        ("i = Slice(at, s0, s1) v = Slice(x, s0, s1) s = ScatterElements(zeros, i, v) y = Add(x, s)", False),
        ("s = ScatterElements(x, at, three) y = Add(x, s)", False),
    ],
)
def test_scatters(body, overwrites):
    built = model("float[4] x, int64[3] at", body)
    assert ("scatter-overwrites-sum" in found(built)) == overwrites
    if overwrites:
        assert run(built, x=np.zeros(4, np.float32), at=np.array([0, 2, 2])).sum() < 1 + 2 + 3


@pytest.mark.parametrize(
    ("shape", "output", "misleads"),
    [
        ("2,8", "rows,8", True),
        ("1,seq", "batch_size,seq", True),
        ("2,8", "Reluy_dim_0,8", False),
        ("2,8", "unk__3,8", False),
        ("batch,8", "batch,width", False),
    ],
)
def test_dynamic_outputs(shape, output, misleads):
    built = model(f"float[{shape}] x", "y = Relu(x)", output=f"float[{output}]")
    assert ("dynamic-output-of-static-input" in found(built)) == misleads


@pytest.mark.parametrize(
    ("body", "is_swapped"),
    [
        ("m = Unsqueeze(mask, s2) y = Mul(x, m)", True),
        ("m = Unsqueeze(mask, s2) y = Concat<axis = 2>(x, m)", True),
        ("m = Unsqueeze(mask, s2) s = Shape(x) y = Expand(m, s)", True),
        ("t = Transpose(mask) m = Unsqueeze(t, s2) y = Mul(x, m)", False),
    ],
)
def test_swapped_names(body, is_swapped):
    built = model("float[batch,seq,4] x, float[seq,batch] mask", body)
    assert ("swapped-axis-names" in found(built)) == is_swapped


def test_of_two_inputs_the_one_whose_batch_comes_second_is_blamed():
    built = model("float[seq,batch] mask, float[batch,seq] x", "y = Mul(x, mask)")
    assert messages(built, "swapped-axis-names")[0].startswith("Input 'mask'")


def test_equal_parts_after_a_filter():
    built = model("float[n] x, bool[n] keep", f"{FILTERED} y, z = Split(left)", opset=13)
    assert "makes 2 equal parts" in messages(built, "fixed-count-of-filtered")[0]
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run(built, x=noise(5), keep=np.ones(5, bool))


def test_an_empty_constant_is_not_blamed_for_an_empty_output():
    assert "empty-output" not in found(model("float[2] x", "y = Constant<value = float[0] {}>()"))


def test_a_dynamic_output_is_not_blamed_on_an_input_that_has_its_size_elsewhere():
    assert found(model("float[2,8] x", "y = Transpose(x)", output="float[rows,2]")) == []


def test_the_first_row_of_a_table_made_from_a_size_hides_no_sample():
    body = "n = Shape(x) table = ConstantOfShape(n) y = Gather(table, i0)"
    assert "unrolled-loop" not in found(model("float[batch,4] x", body))


def test_a_window_with_ceil_mode_covers_any_smaller_map():
    pool = "p = AveragePool<kernel_shape = [7, 7], strides = [7, 7], ceil_mode = 1>(x)  y = Flatten(p)"
    assert "traced-pooling-window" not in found(model("float[batch,8,h,w] x", pool))
    assert "traced-pooling-window" in found(model("float[batch,8,h,w] x", pool.replace("= 1>", "= 0>")))


def test_a_pooled_mask_keeps_its_positions():
    pool = "p = MaxPool<kernel_shape = [4], strides = [4]>(x)  at = Constant<value_ints = [1]>()  y = Squeeze(p, at)"
    assert "traced-pooling-window" not in found(model("float[batch,1,seq] x", pool))


@pytest.mark.parametrize(("source", "is_found"), [("x", True), ("w", False)])
def test_standardizing_a_weight_is_no_training(source, is_found):
    built = parse(f"""g (float[1,2,2] x) => (float[1,2,2] y) <float[1,2,2] w = {{1, 2, 3, 5}}, float[2] s = {{1, 1}}> {{
        n, mean, spread = BatchNormalization<training_mode = 1>({source}, s, s, s, s)  y = Mul(n, x) }}""")
    assert ("training-mode" in found(built)) == is_found
