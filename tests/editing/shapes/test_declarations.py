"""Which declared shapes a fix may write, judged by what ONNX Runtime computes."""

import numpy as np
import pytest

from onnx_doctor import compose
from tests.compose.running import dims
from tests.differential.comparing import load
from tests.fixing import fixed
from tests.models import checker_accepts, found, parse

UNBIND = """parts = SplitToSequence<axis = 1, keepdims = 0>(x, one)  t = SequenceAt(parts, zero)"""
CONSTANTS = "<int64 one = {1}, int64 zero = {0}, int64[0] none = {}, int64[1] two = {2}>"
DISAGREEMENTS = [
    (UNBIND, "2,3", "2,1,3"),
    ("t = Squeeze(x, none)", "2,3", "2,1,3"),
    ("t = MaxPool<kernel_shape = [1], strides = [3], ceil_mode = 1>(x)", "2,1,1", "2,1,2"),
    ('t = MaxPool<kernel_shape = [2], dilations = [2], auto_pad = "SAME_UPPER">(x)', "2,1,2", "2,1,3"),
    ("s = Constant<value = float[2,1] {1, 2}>()  t = PRelu(x, s)", "2,2,3", "2,1,3"),
]
LOOP = """g (float[N] x, int64 trips) => (float[{stack}] y) {{
    y = Loop(trips, "") <body = b (int64 i, bool go) => (bool on, float[{row}] row) {{
        on = Identity(go)  row = Neg(x)
    }}>
}}"""


def results(model, **feeds):
    return [(each.shape, each.tolist()) for each in load(model).run(None, feeds)]


def declaring(body, sizes):
    return parse(
        f"g (float[2,1,3] x) => (float[{sizes}] y, int64[?] z) {CONSTANTS} {{ {body}  y = Relu(t)  z = Shape(y) }}"
    )


@pytest.mark.parametrize(("body", "by_runtime", "by_onnx"), DISAGREEMENTS)
def test_one_reading_gives_no_error_and_no_safe_fix(body, by_runtime, by_onnx):
    x = np.ones((2, 1, 3), "f")
    assert ",".join(map(str, results(declaring(body, by_runtime), x=x)[0][0])) == by_runtime
    for sizes in (by_runtime, by_onnx):
        model = declaring(body, sizes)
        assert found(model, "error") == []
        assert fixed(model).graph.output == model.graph.output


def test_no_fix_is_safe_where_only_a_declaration_holds_back_a_wrong_shape():
    body = "t = Squeeze(x, none)  unused = Neg(x)"
    for sizes, hides_wrong_shape in (("2,3", True), ("?,?,?", False)):
        model = declaring(body, sizes)
        assert (fixed(model, "unused-node") == model) is hides_wrong_shape
        assert len(fixed(model, "unused-node", unsafe=True).graph.node) == 3


def test_a_shape_that_is_wrong_in_both_readings_is_an_error():
    assert found(declaring(UNBIND, "7,7"), "error") == ["declared-shape-mismatch"]


def test_a_fault_in_one_reading_is_a_warning():
    model = declaring("s = Squeeze(x, none)  t = Softmax<axis = 2>(s)", "?,?,?")
    assert (found(model, "error"), found(model, "warning")) == ([], ["axis-out-of-range"])


def test_a_default_gives_no_size():
    ports = "(float[6] x, int64[2] s) => (float[] y, int64[2] z) <int64[2] s = {2, 3}>"
    result = fixed(parse(f"g {ports} {{ y = Reshape(x, s)  z = Shape(y) }}"))
    assert dims(result.graph.output[0]) == [None, None]
    assert results(result, x=np.ones(6, "f"), s=np.array([3, 2]))[1] == ((2,), [3, 2])


@pytest.mark.parametrize(("stack", "row"), [("", "N"), ("?,?", "3"), ("?,5,5", "N")])
def test_the_output_of_a_loop_that_may_not_run_keeps_its_shape(stack, row):
    model = parse(LOOP.format(stack=stack, row=row))
    feeds = {"x": np.ones(3, "f"), "trips": np.array(0)}
    assert results(fixed(model), **feeds) == results(model, **feeds)
    assert fixed(model) == model != fixed(model, unsafe=True)


def test_one_declaration_does_not_overrule_another():
    model = parse("g (float[2] x) => (float[3] y) <float[4] t> { t = custom.Op(x)  y = Relu(t) }")
    assert fixed(model) == model
    assert dims(fixed(model, unsafe=True).graph.output[0]) == [4]


def test_a_result_that_a_stale_declaration_spoiled_is_corrected():
    model = parse("g (float[N] x) => (int64[1] y) <float[1] t> { t = Relu(x)  y = Shape(t) }")
    x = np.ones(3, "f")
    assert (results(model, x=x), results(fixed(model), x=x)) == ([((1,), [1])], [((1,), [3])])


def test_a_stale_declaration_does_not_mislead_the_second_model_of_a_merge():
    first = parse("g (float[N] x) => (float[1] y) { y = Relu(x) }")
    second = parse("g (float[N] i) => (int64[1] o) { o = Shape(i) }")
    assert results(compose.merge_models(first, second, [("y", "i")]), x=np.ones(3, "f")) == [((1,), [3])]


def test_a_stale_declaration_does_not_take_over_when_a_join_hides_the_rank():
    first = parse("g (float[6] x, int64[?] target) => (float[] y) { y = Reshape(x, target) }")
    second = parse(
        "g (float[N,2] v) => (float[4] c, int64[?] o) { s = Shape(v)  c = Cast<to = 1>(s)  o = Shape(c) }"
    )
    merged = compose.merge_models(first, second, [("y", "v")])
    expected = results(second, v=np.ones((3, 2), "f"))
    assert results(merged, x=np.ones(6, "f"), target=np.array([3, 2])) == expected


def test_a_false_name_does_not_make_a_merged_model_share_a_buffer():
    first = parse("g (float[N,2] x) => (float[N,2] y) { a = Neg(x)  b = Abs(a)  y = Sin(b) }")
    body = "twice = Concat<axis = 0>(v, v)  o = ReduceSum<keepdims = 0>(twice)"
    second = parse(f"g (float[N,2] v) => (float o) <float[N,2] twice> {{ {body} }}")
    x, merged = np.ones((3, 2), "f"), compose.merge_models(first, second, [("y", "v")])
    assert results(merged, x=x) == results(second, v=np.float32(results(first, x=x)[0][1]))


@pytest.mark.parametrize(
    ("declared", "body"),
    [
        ("float[2,3]", "t = SequenceConstruct(x)  y = ConcatFromSequence<axis = 0>(t)"),
        ("seq(float[2,4])", "t = SequenceConstruct(x)  y = ConcatFromSequence<axis = 0>(t)"),
        ("float[N,4]", "t = Neg(x)  y = Neg(t)"),
    ],
)
def test_a_wrong_declaration_is_rewritten_and_keeps_its_names(declared, body):
    model = parse(f"g (float[2,3] x) => (float[2,3] y) <{declared} t> {{ {body} }}")
    result, x = fixed(model, unsafe=True), np.ones((2, 3), "f")
    assert checker_accepts(result) and not checker_accepts(model)
    assert results(result, x=x) == [((2, 3), x.tolist())]
    assert (b"N" in result.graph.value_info[0].SerializeToString()) == ("N" in declared)


@pytest.mark.parametrize("declared", ["float[1,2,3]", "float"])
def test_only_an_unsafe_fix_changes_the_rank_of_an_output(declared):
    model = parse(f"""g (float[1,2,3] x) => ({declared} y) <float[1,2,1,1] bias = {{1, 2}}, float[9] a> {{
        a = Neg(x)  y = Add(a, bias) }}""")
    safe = fixed(model)
    assert safe.graph.output == model.graph.output
    assert len(safe.graph.value_info[0].type.tensor_type.shape.dim) == 3
    assert len(fixed(model, unsafe=True).graph.output[0].type.tensor_type.shape.dim) == 4
