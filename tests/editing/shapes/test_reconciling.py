"""Edits that take onnx's inference to a node which it gets wrong, or refuses."""

import itertools
from copy import deepcopy

import numpy as np
import onnx
import pytest

from onnx_doctor import compose, edit, extract
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.model.build import index_model
from tests.differential.comparing import load, run
from tests.editing.comparing import assert_refused, assert_same, op_types, sample
from tests.models import checker_accepts, parse, session


def assert_true_results(original, edited, **feed):
    """`edited` is optimized, so that the runtime builds on onnx's shapes."""
    wanted, got = run(session(original, shares_buffers=False), feed), run(load(edited), feed)
    assert wanted
    for name, array in wanted.items():
        np.testing.assert_array_equal(got[name], array, strict=True)


def measuring(shape, body, constants="", opset=21):
    """`body` makes `p` from `x`."""
    header = f"<{constants}>" if constants else ""
    return parse(f"g (float{shape} x) => (float[] p, int64[?] s) {header} {{ {body}\n s = Shape(p) }}", opset)


@pytest.mark.parametrize(
    ("body", "constants", "opset"),
    [
        ("p = Squeeze(x, none)", "int64[0] none = {}", 21),
        ("p = Squeeze<axes: ints = []>(x)", "", 11),
        ("q = SplitToSequence<keepdims = 0>(x, one)\n p = SequenceAt(q, one)", "int64 one = {1}", 21),
        ("p = MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(x)", "", 17),
        ('p = MaxPool<kernel_shape = [2], auto_pad = "VALID", pads = [1, 1]>(x)', "", 21),
        ('p = MaxPool<kernel_shape = [1], strides = [3], auto_pad = "VALID", ceil_mode = 1>(x)', "", 21),
        ("p = PRelu(low, x)", "float[1] low = {-2}", 21),
        ("t = ReduceSum<keepdims = 0>(x)\n i = NonZero(t)\n p = Cast<to = 1>(i)", "", 21),
    ],
)
def test_a_disputed_node_is_spelled_so_that_both_agree(out, body, constants, opset):
    model = measuring("[2,1,n]", body, constants, opset)
    assert any(note.startswith("Rewrote") for note in edit(model, out, dims={"n": 3}))
    result = onnx.load(out)
    assert checker_accepts(result)
    assert analyse(index_model(result)).disagreeing == []
    assert_true_results(model, out, x=sample(2, 1, 3))


@pytest.mark.parametrize(
    "pool", ["MaxPool<", "AveragePool<", "LpPool<", "AveragePool<count_include_pad = 1,"]
)
def test_a_pool_keeps_the_last_window_of_its_other_axis(out, pool):
    written = 0
    for size, kernel, stride, pad in itertools.product((5, 6, None), (2, 3), (2, 3), (0, 1)):
        window = f"kernel_shape = [2, {kernel}], strides = [2, {stride}], pads = [1, {pad}, 1, {pad}]"
        model = measuring("[1,1,h,w]", f"p = {pool} {window}, ceil_mode = 1>(x)")
        try:
            edit(model, out, input_shapes={"x": [1, 1, 5, size]})
        except ValueError:
            assert "count_include_pad" in pool
            continue
        written += 1
        for width in [size] if size else range(3, 9):
            assert_true_results(model, out, x=sample(1, 1, 5, width))
    assert written > 10


def test_a_declaration_of_the_shape_that_onnx_infers_is_corrected(out):
    body = "p = MaxPool<kernel_shape = [1], strides = [3], ceil_mode = 1>(x)\n y = Relu(p)"
    model = parse(f"g (float[n,1,3] x) => (float[n,1,2] y) <float[n,1,2] p> {{ {body} }}")
    assert "Output 'y' is now float32[4,1,1]." in edit(model, out, dims={"n": 4})
    assert checker_accepts(onnx.load(out))


def test_a_dispute_that_no_spelling_settles_is_refused(out):
    model = measuring(
        "[1,n]",
        'p = Resize<coordinate_transformation_mode = "tf_crop_and_resize">(x, roi, by)',
        "float[4] roi = {0, 0, 1, 0.5}, float[2] by = {1, 2}",
    )
    assert_refused(edit, model, out, "could compute something else. For Resize", dims={"n": 10})


def test_such_a_dispute_stays_if_the_edit_does_not_touch_it(out):
    model = parse("""g (float[n] x) => (float[n] y, float[?] z) <float a = {0}, float b = {1}, float c = {0.1}> {
        y = Relu(x)  r = Range(a, b, c)  z = Neg(r) }""")
    assert analyse(index_model(model)).disagreeing
    edit(model, out, dims={"n": 3})
    assert_true_results(model, out, x=sample(3))


def test_new_names_leave_a_disputed_node_as_it_is(out):
    model = measuring("[2,1,3]", "p = Squeeze(x, none)", "int64[0] none = {}")
    edit(model, out, rename={"s": "size"})
    assert onnx.load(out).graph.node[0] == model.graph.node[0]


def test_every_way_to_compose_or_cut_settles_a_dispute(out):
    first = parse("g (float[2,1,3] a) => (float[2,1,3] b) { b = Relu(a) }")
    second = measuring("[?,?,?]", "p = Squeeze(x, none)", "int64[0] none = {}")
    merged = compose.merge_models(first, second, [("b", "x")])
    assert run(load(merged), {"a": sample(2, 1, 3)})["s"].tolist() == [2, 3]
    static = measuring("[2,1,3]", "p = Squeeze(x, none)", "int64[0] none = {}")
    extract(static, out, outputs=["s"])
    assert run(load(out), {"x": sample(2, 1, 3)})["s"].tolist() == [2, 3]
    assert compose.expand_out_dim(static, 0, inplace=True) is static
    assert run(load(static), {"x": sample(2, 1, 3)})["s"].tolist() == [[2, 3]]


def test_a_refused_expansion_in_place_changes_nothing():
    model = parse(
        "g () => (float[?] r) <float a = {0}, float b = {1}, float c = {0.1}> { r = Range(a, b, c) }"
    )
    before = deepcopy(model)
    with pytest.raises(ValueError, match="For Range"):
        compose.expand_out_dim(model, 0, inplace=True)
    assert model == before


def squeezing(condition):
    """The other branch has names that the main graph gives out too."""
    return parse(f"""g (float[?,?] x, bool c) => (float[?] z) <int64 one = {{1}}, int64[1] last = {{1}}> {{
        s = Shape(x)  n = Gather(s, one)  e = Equal(n, one)
        y = If({condition}) <
            then_branch = t () => (float[?] q) {{ q = Squeeze(x, last) }},
            else_branch = u () => (float[?] q) <float gain = {{2}}> {{
                [sum] z = ReduceSum<keepdims = 0>(x, last)  q = Mul(z, gain) }}>
        [sum] z = Neg(y) }}""")


@pytest.mark.parametrize(("condition", "said"), [("e", "Replaced 1 If"), ("c", "runs whatever 'c' is")])
def test_a_branch_that_would_stop_the_loading_is_removed(out, condition, said):
    model = squeezing(condition)
    assert said in edit(model, out, input_shapes={"x": [2, 3]})[-1]
    assert {"If", "Squeeze"}.isdisjoint(op_types(out))
    assert checker_accepts(onnx.load(out))
    assert_true_results(model, out, x=sample(2, 3), c=np.array(False))


def test_an_if_goes_only_if_the_edit_decides_it(out):
    model = squeezing("e")
    edit(model, out, input_shapes={"x": [2, 1]})
    assert "If" not in op_types(out)
    assert_true_results(model, out, x=sample(2, 1), c=np.array(True))
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 1
    edit(model, out, input_shapes={"x": [2, 1]})
    assert "If" in op_types(out)


def test_a_merge_removes_such_a_branch_too():
    first = parse("g (float[2,3] a) => (float[2,3] b) { b = Relu(a) }")
    assert load(compose.merge_models(first, squeezing("e"), [("b", "x")]))


def test_such_a_branch_in_a_function_is_refused(out):
    model = parse("""g (float[2,n] x, bool c) => (float[2] y) { y = local.F(x, c) }
        <domain: "local", opset_import: ["": 21]> F (p, c) => (y) { last = Constant<value_ints = [1]>()
            y = If(c) <then_branch = t () => (float[?] q) { q = Squeeze(p, last) },
                       else_branch = u () => (float[?] r) { r = ReduceSum<keepdims = 0>(p, last) }> }""")
    assert load(model)
    assert_refused(edit, model, out, r"may not load the result\. .* refuses Squeeze", dims={"n": 3})


def test_a_size_that_only_a_declaration_gives_to_an_empty_stack_is_not_lost():
    first = parse("""g (float[n] x, int64 trips) => (float[n] y, float[?,?] stack) { y = Neg(x)
        stack = Loop(trips, "") <body = b (int64 i, bool on) => (bool go, float[3] row) {
            go = Identity(on)  row = Abs(x) }> }""")
    second = parse("g (float[n] a) => (float[n] z) { z = Relu(a) }")
    with pytest.raises(ValueError, match="If a Loop does not run"):
        compose.merge_models(first, second, [("y", "a")])


def test_a_taken_branch_may_share_a_name_with_one_below_it(out):
    model = parse("""g (float[n] x, bool c) => (float[?] y) <int64[1] one = {1}> { s = Shape(x)  e = Equal(s, one)
        y = If(e) <else_branch = u () => (float[?] r) { r = Abs(x) }, then_branch = t () => (float[?] q) {
            v = If(c) <then_branch = a () => (float[?] w) { v = Neg(x)  w = Exp(v) },
                       else_branch = b () => (float[?] z) { z = Relu(x) }>
            q = Neg(v) }> }""")
    edit(model, out, dims={"n": 1})
    assert_true_results(model, out, x=sample(1), c=np.array(True))


def test_a_part_does_not_choose_between_two_definitions(out):
    model = parse("""g (float[2] x) => (float[2] y) { k = Constant<value = float {2}>()  a = Add(x, k)
        k = Constant<value = float {7}>()  y = Mul(a, k) }""")
    assert_refused(extract, model, out, "defines 'k' twice", outputs=["a"])


def test_a_stale_value_info_that_the_port_overruled_does_not_survive_an_expansion():
    model = parse("g (float[n] x) => (float[?] y, int64[1] s) <float[3] y> { y = Neg(x)  s = Shape(y) }")
    assert run(load(compose.expand_out_dim(model, 0)), {"x": sample(2)})["s"].tolist() == [[2]]


def test_an_axis_name_that_is_not_proved_gets_no_number(out):
    model = parse("""g (float[n] x) => (int64[2] s) <int64[1,n] i> { i = NonZero(x)  s = Shape(i) }""")
    edit(model, out, dims={"n": 3})
    assert_true_results(model, out, x=np.array([1, 0, 1], np.float32))


def test_sizes_that_decide_between_an_initializer_and_the_value_that_it_hides_are_refused(out):
    model = parse("""g (float[n] x, bool c) => (int64[1] y) { s = Shape(x)
        y = If(c) <then_branch = t () => (int64[1] p) <int64[1] s = {7}> { p = Neg(s) },
                   else_branch = u () => (int64[1] q) { q = Abs(s) }> }""")
    assert_refused(edit, model, out, "An initializer in a subgraph hides 's'", dims={"n": 3})


def test_an_output_without_a_shape_gets_one(out):
    edit(parse("g (float[] x) => (float[] y) { y = Relu(x) }"), out, input_shapes={"x": ["n", 2]})
    assert checker_accepts(result := onnx.load(out))
    assert result.graph.output[0].type == result.graph.input[0].type


@pytest.mark.parametrize("auto_pad", ["SAME_LOWER", "SAME_UPPER", "VALID"])
def test_a_pool_that_is_an_output_keeps_its_result(out, auto_pad):
    for dilation, kernel, stride, size in itertools.product((1, 2), (1, 3), (2, 3), (5, 6)):
        window = f"dilations = [{dilation}], kernel_shape = [{kernel}], strides = [{stride}]"
        node = f'y = MaxPool<auto_pad = "{auto_pad}", ceil_mode = 1, {window}>(x)'
        model = parse(f"g (float[n,1,{size}] x) => (float[n,1,?] y) {{ {node} }}")
        if kernel > 1 or auto_pad == "VALID":  # the runtime takes no negative padding
            edit(model, out, dims={"n": 1})
            assert_same(model, out, x=sample(1, 1, size))
