"""What keeps a large graph readable: folding, the main path, the minimap, edges and panels."""

import re

import pytest
from onnx import TensorProto, helper
from playwright.sync_api import expect

from onnx_doctor.viewer.demos import transformer
from tests.models import parse
from tests.viewer.samples import DATA, chain, diamond, flatten, model_of, nested

ENCODER = DATA / "exported" / "ts_encoder.onnx"


def stage_size(viewer):
    stage = viewer.page.locator("#stage").bounding_box()
    return stage["width"], stage["height"]


def test_the_first_screen_of_an_export_is_full(view):
    viewer = view(ENCODER)
    assert "/layers.0/self_attn/Reshape_4" in viewer.in_view()  # its 73rd node
    assert viewer.camera()["zoom"] == 1
    viewer.press("Fold shapes")
    assert len(viewer.in_view()) >= 35


def test_shape_arithmetic_folds_into_the_node_that_uses_it(view):
    viewer = view(flatten())
    everything = viewer.names()
    viewer.press("Fold shapes")
    assert viewer.names() == {"x", "relu", "reshape", "y"}
    expect(viewer.box("reshape").locator(".computed")).to_have_text("= [batch,-1]")
    viewer.select("reshape")
    viewer.section("Shape arithmetic").get_by_role("button", name="Gather pick").click()
    assert (viewer.selected(), viewer.field("Name").inner_text()) == ({"reshape"}, "pick")
    viewer.press("Fold shapes")
    assert (viewer.names(), viewer.selected()) == (everything, {"pick"})


def test_folding_hides_no_finding_no_output_and_no_dead_end(view):
    viewer = view(
        parse("""
        g (float[2,3] x) => (float[6] y, int64[2] sizes) <int64[1] beyond = {7}> {
            [given] sizes = Shape(x)
            [faulty] size = Gather(sizes, beyond)
            [reshape] y = Reshape(x, size)
            [dead] count = Size(x)
        }""")
    )
    viewer.press("Fold shapes")
    assert viewer.names() == {"x", "given", "sizes", "reshape", "y", "dead"}
    assert "reshape" in viewer.names(".box:has(.badge.error)")


def test_names_are_left_out_of_a_large_model_until_asked_for(view):
    viewer = view(transformer().proto)
    assert viewer.page.locator(".subtitle").count() == 0
    viewer.press("Names")
    expect(viewer.box("/embedding/Gather").locator(".subtitle")).to_have_text("/embedding/Gather")


@pytest.mark.parametrize("model", ["ts_encoder", "ts_gpt2", "dynamo_llama"])
def test_the_main_path_stays_in_view_while_scrolling_down(view, model):
    viewer = view(DATA / "exported" / f"{model}.onnx")
    before = None
    while before != (before := viewer.camera()) and not viewer.page.locator(".output").count():
        assert len(viewer.in_view()) >= 6
        viewer.key("PageDown")
    assert viewer.page.locator(".output").count()


def test_the_minimap_shows_the_place_and_leads_to_another(view):
    viewer = view(chain(200))
    minimap, thumb = viewer.page.locator("#minimap"), viewer.page.locator("#thumb")
    strip = minimap.bounding_box()
    assert thumb.bounding_box()["y"] == pytest.approx(strip["y"], abs=5)
    minimap.click(position={"x": 5, "y": strip["height"] / 2})
    viewer.settle()
    assert "add100" in viewer.in_view()
    assert thumb.bounding_box()["y"] < strip["y"] + strip["height"] / 2 < thumb.bounding_box()["y"] + 80
    painted = "map => map.getContext('2d').getImageData(0, 0, map.width, map.height).data.some(Boolean)"
    assert viewer.page.locator("#map").evaluate(painted)
    viewer.press("Fit")
    expect(minimap).to_be_hidden()


def test_a_click_on_an_edge_selects_its_value_and_lights_both_ends(view):
    viewer = view(diamond())
    near = """path => {
        const {x, y} = path.getPointAtLength(path.getTotalLength() * 0.7).matrixTransform(path.getScreenCTM());
        return [x + 2, y + 2];
    }"""
    for value, lit, edges in [("x", {"x", "left", "right"}, 2), ("b", {"right", "join"}, 1)]:
        viewer.page.mouse.click(*viewer.edge(value).last.evaluate(near))
        expect(viewer.inspector.locator("h2")).to_have_text(value)
        assert viewer.names(".box.lit") == lit
        assert viewer.page.locator(".edge.active").count() == edges
    viewer.press("Refresh shapes")
    viewer.box("join").locator(".label").click()
    assert (viewer.inspector.locator("h2").inner_text(), viewer.names(".box.lit")) == (
        "c",
        {"join", "project"},
    )


def test_long_names_and_shapes_keep_their_end(view):
    names = [f"{'past_key_values_of_the_decoder.' * 3}{at}.key" for at in range(3)]
    model = model_of([helper.make_node("Sum", names, ["y"])], [], "y")
    shape = ["batch_size", "number_of_key_and_value_heads", "past_sequence_length", 128]
    model.graph.input.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names)
    box = view(model).box(names[1])
    overhangs = """clip => {
        const [outer, inner] = [clip, clip.firstChild].map(each => each.getBoundingClientRect());
        return [inner.left < outer.left - 1, inner.right > outer.right + 1];
    }"""
    assert box.locator(".title").evaluate(overhangs) == [True, False]
    assert box.locator(".end").evaluate(overhangs) == [False, False]
    expect(box.locator(".label")).to_have_text(re.compile(r"float32\[\S*size,…\w*heads,…\w*length,128\]"))


def test_a_shape_too_long_to_read_is_written_only_where_it_changes(view):
    model = parse("g (float[1] x) => (float[] y) { [keep] h = Relu(x) [turn] y = Transpose(h) }")
    shape = ["n", 24, "floor(floor(height/2 - 1/2)/2) + 1", "floor(floor(width/2 - 1/2)/2) + 1"]
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, shape))
    model.graph.value_info.append(helper.make_tensor_value_info("h", TensorProto.FLOAT, shape))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, shape[::-1]))
    viewer = view(model)
    labels = [viewer.box(name).locator(".label") for name in ("x", "keep", "turn")]
    assert [each.inner_text() for each in labels] == ["float32[n,24,…,…]", "same", "float32[…,…,24,n]"]
    labels[1].click()
    expect(viewer.field("Declared")).to_contain_text(shape[2])


def test_panels_take_room_only_while_they_have_something_to_say(view):
    viewer = view(diamond())
    before = viewer.rectangles()
    assert stage_size(viewer)[0] == 1400
    viewer.select("join")
    assert stage_size(viewer)[0] < 1400
    assert viewer.rectangles() == before
    viewer.key("Escape")
    assert stage_size(viewer)[0] == 1400
    viewer.press("Details")
    assert viewer.names_in("Outputs") == ["y"]
    expect(view(nested()).page.locator(".finding").first).to_be_visible()


def test_in_a_narrow_window_the_panels_fold_away(view):
    viewer = view(nested())
    viewer.resize(700, 800)
    assert stage_size(viewer)[0] == 700
    expect(viewer.page.locator("#unseen .error")).to_be_visible()
    viewer.press("Lists")
    viewer.page.locator(".finding", has_text="faulty").first.click()
    viewer.settle()
    expect(viewer.page.locator("#sidebar")).to_be_hidden()
    expect(viewer.section("Findings")).to_be_in_viewport()
    assert stage_size(viewer)[0] == 700
    assert "faulty" in viewer.in_view()


def test_resizing_keeps_the_centre_the_positions_and_the_zoom(view):
    viewer = view(diamond())
    viewer.drag(viewer.grip("left"), -50, 0)
    viewer.key("-")

    def place():
        (width, height), camera = stage_size(viewer), viewer.camera()
        return [width / 2 - camera["x"], height / 2 - camera["y"], camera["zoom"]]

    before, positions = place(), viewer.positions()
    for size in [(1250, 760), (700, 600), (1400, 900)]:
        viewer.resize(*size)
        assert (place(), viewer.positions()) == (pytest.approx(before, abs=0.01), positions)
