"""Back, Forward and reload."""

import onnx
from playwright.sync_api import expect

from tests.viewer.samples import calls, diamond, nested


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


def test_an_address_from_another_version_of_the_model_goes_by_name_or_to_the_top(serve, visit):
    viewer = visit(url := serve(diamond()).url)
    for fields, selected in [("node=0.join", {"join"}), ("graph=9.x&node=99.gone", set())]:
        viewer.page.goto(f"{url}#{fields}")
        assert place(viewer)[:2] == (["model.onnx"], selected)
