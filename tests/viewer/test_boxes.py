"""What a box and its label say in little room, and how boxes stack."""

import re
from fractions import Fraction

import pytest
from onnx import TensorProto, helper
from playwright.sync_api import expect

from onnx_doctor.viewer.proportions import proportion
from tests.models import parse
from tests.viewer.samples import DATA, model_of


def layer():
    return parse("""
    g (float[n,3,8,8] x, float[n,4,4,4] skip) => (float[n,4,4,4] y)
      <float[4,3,1,1] w = {1,1,1,1,1,1,1,1,1,1,1,1}, float[4,1,1] b = {1,2,3,4}> {
        [conv] c = Conv<kernel_shape = [1,1], strides = [2,2]>(x, w)
        [bias] d = Add(c, b)
        [relu] e = Relu(d)
        [join] y = Add(e, skip)
    }""")


def labels(viewer):
    return {
        name: viewer.box(name).locator(".label:visible").all_inner_texts()
        for name in viewer.names(".operator")
    }


def gap(viewer, upper, lower):
    rectangles = viewer.rectangles()
    return rectangles[lower]["top"] - rectangles[upper]["bottom"]


def test_a_layer_is_one_stack_with_one_label(view):
    viewer = view(layer())
    positions = viewer.positions()
    assert gap(viewer, "conv", "bias") == gap(viewer, "bias", "relu") < gap(viewer, "relu", "join") / 4
    assert len({viewer.rectangles()[name]["width"] for name in ("conv", "bias", "relu")}) == 1
    viewer.press("Refresh shapes")
    shape = ["float32[n,4,4,4]"]
    assert labels(viewer) == {"conv": [], "bias": [], "relu": shape, "join": shape}
    assert viewer.positions() == positions
    viewer.select("conv")
    assert labels(viewer)["conv"] == shape


def test_the_boxes_and_edges_of_a_stack_answer_one_by_one(view):
    viewer = view(layer())
    x, y = viewer.grip("bias")
    viewer.page.mouse.click(x, y - 9)
    expect(viewer.inspector.locator("h2")).to_have_text("c")
    assert viewer.names(".box.lit") == {"conv", "bias"}
    before = viewer.positions()
    viewer.drag(viewer.grip("bias"), -200, 0)
    assert {name for name, place in viewer.positions().items() if place != before[name]} == {"bias"}
    assert viewer.edge("c").bounding_box()["width"] >= 200


def test_a_stack_hides_no_change_of_type(view):
    viewer = view(
        parse("""
        g (float[n,1] x) => (float[n,3] y) <float[3] k = {1,2,3}, float s = {1}, int8 z = {0}> {
            [first] a = Relu(x)
            [widen] b = Mul(a, k)
            [down] c = QuantizeLinear(b, s, z)
            [up] y = DequantizeLinear(c, s, z)
        }""")
    )
    viewer.press("Refresh shapes")
    assert viewer.names(".box.upper") == {"first", "widen", "down"}
    assert labels(viewer) == {
        "first": ["float32[n,1]"],
        "widen": ["float32"],
        "down": ["int8"],
        "up": ["float32[n,3]"],
    }


def test_a_stack_ends_at_a_fork_an_output_and_a_declared_change(view):
    viewer = view(
        parse("""
        g (float[2] x) => (float[2] a, float[2] y) <float[2] b, float[3] c> {
            [given] a = Relu(x)
            [declared] b = Relu(a)
            [forking] c = Relu(b)
            [left] d = Relu(c)
            [join] y = Add(c, d)
        }""")
    )
    assert len(viewer.names(".operator")) == 5
    assert viewer.names(".box.upper") == set()


def test_the_first_screen_of_a_cnn_shows_two_whole_residual_blocks(view):
    viewer = view(DATA / "exported" / "dynamo_cnn.onnx")
    titles = [viewer.box(name).locator(".title").inner_text() for name in viewer.in_view()]
    assert titles.count("Add") == 2
    assert titles[1] == "Conv 7\N{MULTIPLICATION SIGN}7, stride 2"


def test_a_box_names_its_telling_attributes(view):
    viewer = view(
        parse("""
        g (float[1,4,9] x, float[4,2,3] w) => (int8[] y) {
            [conv] a = Conv<group = 2, dilations = [2], strides = [1], kernel_shape = [3]>(x, w)
            [turn] b = Transpose<perm = [0,2,1]>(a)
            [send] c = vendor.Send<to = 1>(b)
            [cast] y = Cast<to = 3>(c)
        }""")
    )
    assert viewer.page.locator(".operator .title").all_inner_texts() == [
        "Conv kernel 3, dilation 2, 2 groups",
        "Transpose 0,2,1",
        "Send",
        "Cast int8",
    ]


def test_several_results_leave_apart_and_their_labels_say_which_they_are(view):
    viewer = view(
        parse("""
        g (float[4] x, int64[1] k) => (float[2] best, int64[2] places, float[2] y) {
            [top] best, places = TopK(x, k)
            y = Cos(best)
        }""")
    )
    starts = "edges => edges.map(edge => edge.getPointAtLength(0).x)"
    best, places = (set(viewer.edge(value).evaluate_all(starts)) for value in ("best", "places"))
    assert len(best) == len(places) == 1
    assert best != places
    assert viewer.box("top").locator(".label").all_text_contents() == ["Valuesfloat32[2]", "Indicesint64[2]"]


def test_a_row_names_an_element_type_that_most_weights_do_not_have(view):
    model = layer()
    model.graph.initializer.append(helper.make_tensor("odd", TensorProto.FLOAT16, [1], [1]))
    model.graph.node[-1].input[1] = "odd"
    rows = view(model).page.locator(".row .type").all_inner_texts()
    assert rows == ["[4,3,1,1]", "[4,1,1]", "float16[1]"]


@pytest.mark.parametrize("name", ["dynamo_cnn", "dynamo_llama", "ort_qdq_cnn"])
def test_no_text_is_cut_off_in_a_box_of_an_export(view, name):
    viewer = view(DATA / "exported" / f"{name}.onnx")
    texts = viewer.page.locator(".operator :is(.title, .formal, .end:has(> bdi > .type):not(.label *))")
    assert texts.count() > 20
    assert (
        texts.evaluate_all(
            "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.textContent)"
        )
        == []
    )


@pytest.mark.parametrize(
    ("length", "written"),
    [
        ("past_sequence_length", r"…\w*length"),
        ("past_sequence_length + sequence_length", r"…\+…\w*gth"),
        ("max(past_sequence_length, sequence_length)", "…"),
    ],
)
def test_long_names_and_shapes_keep_their_end(view, length, written):
    names = [f"{'past_key_values_of_the_decoder.' * 3}{at}.key" for at in range(3)]
    model = model_of([helper.make_node("Sum", names, ["y"])], [], "y")
    shape = ["batch_size", "number_of_key_and_value_heads", length, 128]
    model.graph.input.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names)
    box = view(model).box(names[1])
    overhangs = """clip => {
        const [outer, inner] = [clip, clip.firstChild].map(each => each.getBoundingClientRect());
        return [inner.left < outer.left - 1, inner.right > outer.right + 1];
    }"""
    assert box.locator(".title").evaluate(overhangs) == [True, False]
    assert box.locator(".end").evaluate(overhangs) == [False, False]
    expect(box.locator(".label")).to_have_text(re.compile(rf"float32\[\S*size,…\w*heads,{written},128\]"))


def test_a_long_formula_is_written_as_a_proportion(view):
    model = parse("g (float[1] x) => (float[] y) { [turn] y = Transpose(x) }")
    shape = ["n", 24, "floor(floor(height/2 - 1/2)/2) + 1", "floor(DynamicDimension.2/2 - 1/2) + 1"]
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, shape))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, shape[::-1]))
    viewer = view(model)
    assert viewer.box("x").locator(".label").inner_text() == "float32[n,24,≈height/4,≈DynamicDimension.2/2]"
    assert labels(viewer) == {"turn": ["float32[≈D₂/2,≈height/4,24,n]"]}
    viewer.box("turn").locator(".label").click()
    expect(viewer.field("Declared")).to_contain_text(shape[2])


@pytest.mark.parametrize(
    ("formula", "factor"),
    [
        ("floor(floor(h/2 - 1/2)/2) + 1", Fraction(1, 4)),
        ("2*(((h - 1)//4)) + 2", Fraction(1, 2)),
        ("3*ceiling(h/2)", Fraction(3, 2)),
        ("4*max(2*((h+31)//32), (h+15)//16)", Fraction(1, 4)),
        ("(h - 100)//2", None),
        ("(h*h)//2", None),
        ("(h + w)//2", None),
        ("min(512, h//2)", None),
        ("(h//0)", None),
        ("(8//h)", None),
        ("(h//2", None),
        ("h/1", None),
    ],
)
def test_only_what_is_near_a_proportion_is_called_one(formula, factor):
    assert proportion(formula) == (factor and ("h", factor))


def test_a_few_stored_integers_are_shown_and_weights_are_not(view):
    viewer = view(
        parse("""g (float[4] x) => (float[2,2] y) <int64[2] target = {2,-1}, float[2] bias = {3,4}> {
            [reshape] r = Reshape(x, target) [add] y = Add(r, bias) }""")
    )
    expect(viewer.box("reshape").locator(".literal")).to_have_text("= [2, -1]")
    expect(viewer.box("add").locator(".row")).to_have_text("B[2]")


def test_nothing_covers_the_labels_of_the_inputs_at_first(view):
    ports = ", ".join(f"int64[batch_size,sequence_length] ids{at}" for at in range(4))
    lookups = " ".join(f"e{at} = Gather(table, ids{at})" for at in range(4))
    rest = " ".join(f"v{at + 1} = Sin(v{at})" for at in range(40))
    viewer = view(
        parse(f"""g ({ports}) => (float[?,?] v40) <float[2] table = {{1,2}}> {{
            {lookups} v0 = Sum(e0, e1, e2, e3) {rest} }}""")
    )
    covered = """labels => labels.filter(label => ["breadcrumbs", "minimap"].some(id => {
        const [a, b] = [label, document.getElementById(id)].map(each => each.getBoundingClientRect());
        return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    })).map(label => label.textContent)"""
    for width in (1400, 1000):
        viewer.resize(width, 700)
        viewer.page.locator("#stage").focus()
        viewer.key("Home")
        labels = viewer.page.locator(".input .type, .input .accepted bdi")
        assert labels.count() == 8
        assert labels.evaluate_all(covered) == []
