"""What keeps a large graph readable: folding, the main path, the minimap, edges and panels."""

import pytest
from playwright.sync_api import expect

from onnx_doctor.viewer.demos import transformer
from tests.models import parse
from tests.viewer.samples import DATA, chain, diamond, flatten, nested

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


def test_the_main_path_is_heavier_and_a_side_branch_runs_straight_to_its_join(view):
    viewer = view(
        parse("""
        g (float[2,2] x) => (float[2,2] y) {
            [side] s = Cos(x)
            a = Transpose(x)
            b = Transpose(a)
            c = Transpose(b)
            y = Add(c, s)
        }""")
    )
    width = "edge => parseFloat(getComputedStyle(edge).strokeWidth)"
    assert viewer.edge("c").evaluate(width) > viewer.edge("s").evaluate(width)
    assert viewer.edge("s").get_attribute("d").count("C") == 1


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
