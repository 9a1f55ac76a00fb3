"""Each step to an older opset, held against ONNX Runtime, and each reason why there is none."""

import numpy as np
import onnx
import pytest

from onnx_doctor import edit
from tests.compose.running import assert_identical, names, run
from tests.editing.comparing import assert_close, assert_refused, sample
from tests.models import checker_accepts, parse

CONSTANTS = {
    "half": "float half = {0.5}",
    "zero": "uint8 zero = {0}",
    "yes": "bool yes = {1}",
    "one": "int64 one = {1}",
    "first": "int64[1] first = {0}",
    "last": "int64[1] last = {-1}",
    "twos": "int64[1] twos = {2}",
    "none": "int64[0] none = {}",
    "parts": "int64[2] parts = {1, 3}",
    "flat": "int64[2] flat = {-1, 6}",
    "pads": "int64[8] pads = {0, 0, 1, 1, 0, 0, 2, 0}",
    "scales": "float[4] scales = {1, 1, 2, 2}",
    "grid": "float[1,1,2,2] grid = {0.1, 0.2, -0.3, 0.4}",
    "boxes": "float[1,4] boxes = {0, 0, 3, 3}",
    "signal": "int64[4] signal = {4, 5, 6, 1}",
}
IF = """y = If(yes) <then_branch = a () => (float[?,?,?,?] p) {{ p = Neg(x) }},
                     else_branch = b () => (float[?,?,?,?] q) {{ q = {} }}>"""
SCAN = """y = Scan(x) <num_scan_inputs = 1, scan_input_axes = [{}],
                       body = b (float[?,?,?] row) => (float[?,?,?] negated) {{ negated = Neg(row) }}>"""
CEILED = "y = MaxPool<kernel_shape = [2, 2], strides = [2, {}], ceil_mode = 1>(x)"
ROI = 'y = RoiAlign<coordinate_transformation_mode = "{}">(x, boxes, first)'


def model_of(opset, body, result="float[?,?,?,?]", source="float[1,4,5,6]"):
    """It holds those of the constants that the body names."""
    held = ", ".join(text for name, text in CONSTANTS.items() if f" {name}" in body.replace("(", " "))
    return parse(f"g ({source} x) => ({result} y) {f'<{held}>' * bool(held)} {{ {body} }}", opset)


@pytest.mark.parametrize(
    ("model", "opset"),
    [
        (model_of(13, "a, y = Split<axis = 1>(x, parts)"), 9),
        (model_of(22, CEILED.format(2), source="float[1,4,H,W]"), 17),
        (model_of(22, CEILED.format(5)), 17),
        (model_of(18, "a, y = Split<axis = 1>(x, parts)"), 13),
        (model_of(18, "a, y = Split<axis = -1, num_outputs = 2>(x)"), 9),
        (model_of(14, "y = Reshape<allowzero = 1>(x, flat)", "float[?,?]"), 13),
        (model_of(21, "y = QuantizeLinear<output_dtype = 2>(x, half)", "uint8[?,?,?,?]"), 10),
        (model_of(21, "q = QuantizeLinear(x, half)  y = DequantizeLinear<axis = 0>(q, half, zero)"), 10),
        (model_of(13, "y = Conv<strides = [2, 2]>(x, x)"), 9),
        (model_of(22, 'y = MaxPool<kernel_shape = [2, 2], auto_pad = "SAME_LOWER">(x)'), 9),
        (model_of(12, "y = MaxPool<kernel_shape = [2, 2], dilations = [2, 2]>(x)"), 10),
        (model_of(20, "y = GridSample(x, grid)"), 16),
        (model_of(20, 'y = GridSample<mode = "cubic">(x, grid)'), 16),
        (model_of(20, 'y = GridSample<mode = "nearest">(x, grid)'), 16),
        (model_of(20, "s = Reshape(x, signal)  y = DFT(s)"), 17),
        (model_of(20, 's = Reshape(x, signal)  y = DFT(s, "", one)'), 17),
        (model_of(16, ROI.format("output_half_pixel")), 10),
        (model_of(24, "y = Attention(x, x, x)"), 23),
        (
            model_of(
                24, "t = Transpose<perm = [0, 1, 3, 2]>(x)  m = MatMul(x, t)  y = Attention(x, x, x, m)"
            ),
            23,
        ),
        (model_of(13, "y = Clip(x, half, half)"), 9),
        (model_of(13, "y = Slice(x, first, twos)"), 9),
        (model_of(13, "y = Slice(x, first, twos, twos)"), 9),
        (model_of(13, "y = Gather<axis = -1>(x, twos)"), 9),
        (model_of(13, IF.format("Abs(x)")), 9),
        (model_of(16, SCAN.format(1)), 9),
    ],
)
def test_a_node_computes_the_same(model, opset, out):
    edit(model, out, opset=opset)
    x = sample(1, 4, 5, 6)
    assert_identical(list(run(out, x=x).values()), list(run(model, x=x).values()))


@pytest.mark.parametrize(
    ("attribute", "result"),
    [
        ('value_string = "é"', "string"),
        ('value_strings = ["a", "b"]', "string[2]"),
        ("value_floats = [0.1, 2.0]", "float[2]"),
    ],
)
def test_a_literal_becomes_a_tensor(attribute, result, out):
    model = parse(f"g () => ({result} y) {{ y = Constant<{attribute}>() }}")
    edit(model, out, opset=11)
    assert run(out)["y"].tolist() == run(model)["y"].tolist()


@pytest.mark.parametrize("body", ["y = Gelu(x)", "y = LayerNormalization(x, x, x)"])
def test_float16_is_written_out_in_float32(body, out):
    """The squares of these numbers are beyond float16."""
    model, x = model_of(20, body, "float16[6]", "float16[6]"), np.array([-300, -1, 0, 0.5, 2, 300], "f2")
    edit(model, out, opset=13)
    assert_close(run(out, x=x).values(), run(model, x=x).values(), 1e-3)


@pytest.mark.parametrize(
    ("model", "opset", "reason"),
    [
        (model_of(21, "y = GroupNormalization<num_groups = 2>(x, scales, scales)"), 18, "below opset 21"),
        (model_of(13, 'y = Resize(x, "", scales)'), 10, "below opset 11: the operator was redefined"),
        (model_of(18, 'y = Pad(x, parts, "", twos)'), 13, "it takes other operands"),
        (model_of(13, "y = Pow(x, one)"), 11, "'one' cannot be int64"),
        (model_of(13, "h = Cast<to = 10>(x)  y = Pow(x, h)"), 11, "must have one type"),
        (model_of(13, "y = Squeeze(x, none)"), 12, "list of axes is empty"),
        (
            model_of(13, "s = Squeeze(x)  y = Softmax<axis = 0>(s)", "float[?]", "float[N,3]"),
            12,
            "rank of 's'",
        ),
        (model_of(20, "y = Gelu(x)", "double[3]", "double[3]"), 19, "only for float32 and float16"),
        (model_of(17, "y, mean = LayerNormalization(x, x)"), 16, "only with one result"),
        (
            model_of(21, "y = QuantizeLinear<output_dtype = 3>(x, half)", "int8[?,?,?,?]"),
            19,
            "'output_dtype'",
        ),
        (model_of(13, "y = QuantizeLinear(x, scales)", "uint8[?,?,?,?]"), 12, "a scale for each index"),
        (model_of(19, "y = AveragePool<kernel_shape = [2, 2], dilations = [2, 2]>(x)"), 18, "'dilations'"),
        (model_of(22, CEILED.format(3)), 21, "with ceil_mode"),
        (model_of(22, CEILED.format(3), source="float[1,4,5,W]"), 21, "with ceil_mode"),
        (model_of(16, ROI.format("half_pixel")), 15, "half a pixel"),
        (model_of(24, "y = Attention(x, x, x, boxes)"), 23, "shorter than the keys"),
        (model_of(13, "y = Dropout(x, half, yes)"), 11, "training mode"),
        (model_of(11, "d, y = Dropout(x)", "bool[?,?,?,?]"), 9, "mask has another type"),
        (model_of(13, "y = Slice(x, first, twos, last, twos)"), 9, "no steps"),
        (model_of(13, "y = Gather(x, last)"), 10, "negative index"),
        (model_of(13, IF.format("Transpose(x)")), 10, "branches must give one shape"),
        (model_of(16, SCAN.format(-1)), 10, "negative axis"),
    ],
)
def test_a_valid_node_that_has_no_older_form_is_refused(model, opset, reason, out):
    assert checker_accepts(model)
    assert_refused(edit, model, out, reason, opset=opset)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("y = Frobnicate(x)", "does not know this operator"),
        ("y = Relu(x, x)", "does not fit its schema"),
        ("y = Softmax<axis = 4>(x)", "axis is out of range"),
    ],
)
def test_an_invalid_node_is_refused(body, reason, out):
    model = model_of(14, body)
    assert not checker_accepts(model)
    assert_refused(edit, model, out, reason, opset=12)


def test_an_attribute_that_the_calls_give_cannot_be_moved(out):
    model = parse("""g (float[2,3] x) => (float[2,3] y) { y = local.F<a = 0>(x) }
        <domain: "local", opset_import: ["": 21]> F <a> (p) => (q) { q = Softmax<axis: int = @a>(p) }""")
    assert_refused(edit, model, out, "'axis' comes from the calls", opset=12)


def test_a_weight_that_became_an_attribute_leaves_the_inputs_of_an_old_model(out):
    text = "g (float[3] x, float low) => (float[3] y) <float low = {0.5}> { y = Clip(x, low) }"
    model, x = parse(text, opset=11, ir_version=3), sample(3)
    edit(model, out, opset=10)
    assert names(onnx.load(out).graph.input) == ["x"]
    assert run(out, x=x)["y"].tolist() == run(model, x=x)["y"].tolist()


def test_past_the_reviewed_opsets_only_a_version_with_the_same_words_is_left(out):
    changed = parse("g (float[3] x) => (float[3] y) { y = Mod<fmod = 1>(x, x) }", 28, onnx.IR_VERSION)
    assert_refused(edit, changed, out, "redefined", opset=27)
    edit(
        parse("g (float[3] x) => (float[3] y) { y = Celu(x) }", 28, onnx.IR_VERSION),
        out,
        opset=21,
        ir_version=10,
    )
    x = sample(3)
    assert_close([run(out, x=x)["y"]], [np.where(x > 0, x, np.expm1(x))], 1e-6)
