import pytest
from onnx import helper
from playwright.sync_api import expect

from tests.models import parse


@pytest.fixture
def viewer(view):
    """No shape is known, and one operator is nobody's."""
    model = parse("""
        g (float[] x) => (float[] y) <float[1] w = {1}> {
            [first] a = custom.Make(x)
            [measure] size = Shape(a)
            [scale] k = Neg(w)
            [last] y, spare = custom.Use(a, x, w, size, k)
        }""")
    for holder, key in [
        (model, "licence"),
        (model.graph, "stage"),
        (model.graph.node[3], "source"),
        (model.graph.input[0], "unit"),
    ]:
        helper.set_metadata_props(holder, {key: f"the {key}"})
    return view(model)


def test_lifetimes_of_the_selected_operator(viewer):
    viewer.select("last")
    viewer.press("Metadata")
    assert set(viewer.names_in("Released after this node")) == {"a", "size", "k"}
    assert viewer.names_in("Caller's inputs read last") == ["x"]
    assert viewer.names_in("Weights read last") == ["w"]
    assert viewer.names_in("Kept as graph outputs") == ["y"]
    assert viewer.names_in("Unused results") == ["spare"]
    expect(viewer.box("last").locator(".stub", has_text="spare")).to_contain_text("Unused")
    expect(viewer.edge("k")).to_have_css("stroke-dasharray", "6px, 4px")
    expect(viewer.edge("y")).to_have_css("stroke-dasharray", "none")
    for name in (
        viewer.box("scale").locator(".name"),
        viewer.section("Released after this node").locator(".name").first,
    ):
        expect(name).to_have_css("text-decoration-line", "line-through")
    viewer.select("measure")
    assert viewer.page.locator(".released").count() == 0


def test_tags_beside_stored_metadata(viewer):
    viewer.press("Metadata")
    viewer.select("last")
    tags = dict(
        zip(viewer.names_in("Tags"), viewer.section("Tags").locator(".tag").all_inner_texts(), strict=True)
    )
    assert tags == {"w": "constant", "k": "constant", "size": "shape"}
    for key in ("licence", "stage", "source", "unit"):
        assert viewer.field(key).inner_text() == f"the {key}"
    viewer.press("Metadata")
    assert viewer.field("Domain").inner_text() == "custom"
    assert viewer.page.locator(".released").count() == 0


def test_refresh_metadata_recomputes_and_keeps_the_view(viewer):
    viewer.drag(viewer.grip("last"), 40, 0)
    viewer.key("-")
    before = viewer.state()
    for is_open in (False, True):
        with viewer.page.expect_response("**/api/lifetimes*"):
            viewer.press("Refresh metadata")
        assert viewer.state() == before
        assert viewer.section("Weights read last").is_visible() == is_open
        assert viewer.box("last").locator(".unused").count() == is_open
        viewer.press("Metadata")


def test_unused_marks_leave_by_the_side_and_only_while_metadata_is_on(view):
    viewer = view(
        parse("""
        g (float[8] x, float[1] idle) => (float[1] a, float[1] b, float[1] c, float[1] d, float[1] e) {
            [split] a, b, c, d, e, f, g, h = Split<num_outputs=8>(x)
        }""")
    )
    viewer.press("Refresh shapes")
    viewer.press("Metadata")
    assert viewer.names(".box:has(.unused)") == {"split", "idle"}
    assert viewer.names_in("Unused inputs") == ["idle"]
    mark = viewer.box("split").locator(".unused")
    expect(mark).to_have_text("3 Unused")
    assert mark.bounding_box()["x"] > viewer.rectangles()["split"]["right"]
    viewer.press("Metadata")
    assert viewer.page.locator(".unused").count() == 0
