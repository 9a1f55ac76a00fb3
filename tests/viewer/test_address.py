"""Back, Forward and reload."""

import onnx
from playwright.sync_api import expect

from tests.viewer.samples import calls, diamond, layers, nested


def place(viewer):
    viewer.settle()
    return viewer.crumbs(), viewer.selected(), viewer.page.locator("#counts").inner_text()


def test_back_and_forward_retrace_the_jumps(view):
    viewer = view(nested())
    viewer.select("before")
    places = [place(viewer)]
    for jump in (
        lambda: viewer.find("negate"),
        lambda: viewer.find("keep"),
        lambda: viewer.press("Relu demo"),
    ):
        jump()
        places.append(place(viewer))
    for expected in places[-2::-1]:
        viewer.page.go_back()
        assert place(viewer) == expected
    for expected in places[1:]:
        viewer.page.go_forward()
        assert place(viewer) == expected


def test_reload_keeps_the_call_the_selection_the_shapes_and_the_theme(view):
    viewer = view(calls())
    viewer.box("long").locator(".entry").click()
    viewer.select("double")
    viewer.press("Refresh shapes")
    viewer.press("Switch theme")
    before = place(viewer)
    viewer.page.reload()
    expect(viewer.box("double").locator(".label")).to_have_text("float32[5,2]")
    assert place(viewer) == before
    expect(viewer.page.locator("html")).to_have_class("dark")


def test_reload_keeps_a_picked_file(view, tmp_path):
    onnx.save(diamond(), tmp_path / "picked.onnx")
    viewer = view(nested())
    viewer.pick_file(tmp_path / "picked.onnx")
    viewer.select("join")
    viewer.page.reload()
    assert place(viewer)[:2] == (["picked.onnx"], {"join"})
    viewer.page.go_back()
    assert place(viewer)[0] == ["model.onnx"]


def test_back_and_reload_restore_the_whole_picture(view):
    viewer = view(layers())
    before = viewer.arrange()
    assert "42 FLOPs" in before[-1]
    for away in (lambda: viewer.find("neg5"), lambda: viewer.press("Relu demo")):
        away()
        viewer.colour_by("bytes")
        viewer.page.go_back()
        assert viewer.picture() == before
    viewer.page.reload()
    assert viewer.picture() == before


def test_back_stays_in_a_picked_file(view, tmp_path):
    onnx.save(nested(), tmp_path / "picked.onnx")
    viewer = view(diamond())
    viewer.pick_file(tmp_path / "picked.onnx")
    viewer.find("negate")
    before = viewer.picture()
    for away in (lambda: viewer.find("keep"), lambda: viewer.press("Relu demo")):
        away()
        viewer.page.go_back()
        assert viewer.picture() == before
    viewer.find("keep")
    viewer.page.reload()
    viewer.settle()
    viewer.page.go_back()
    assert viewer.picture() == before


def test_a_link_leads_to_the_graph_and_the_selection(view):
    viewer = view(nested())
    viewer.find("negate")
    before, url = place(viewer), viewer.page.url
    viewer.page.goto("about:blank")
    viewer.page.goto(url)
    assert place(viewer) == before


def test_an_address_from_another_version_of_the_model_goes_by_name_or_to_the_top(serve, visit):
    viewer = visit(url := serve(diamond()).url)
    for fields, selected in [("node=0.join", {"join"}), ("graph=9.x&node=99.gone", set())]:
        viewer.page.goto(f"{url}#{fields}")
        assert place(viewer)[:2] == (["model.onnx"], selected)
