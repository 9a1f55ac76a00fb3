"""Findings, search, colouring, groups and themes."""

from playwright.sync_api import expect

from onnx_doctor.viewer.demos import transformer
from tests.models import parse
from tests.viewer.samples import DATA, diamond, nested


def test_a_finding_is_a_badge_and_leads_into_subgraphs(view):
    viewer = view(nested())
    assert viewer.names(".box:has(.badge.error)") == {"outer"}
    viewer.page.locator(".finding", has_text="faulty").first.click()
    assert viewer.crumbs() == ["model.onnx", "outer: then_branch", "inner: then_branch"]
    assert viewer.selected() == viewer.names(".box:has(.badge.error)") == {"faulty"}
    expect(viewer.section("Findings")).to_contain_text("axis")


def test_an_undefined_name_shows_in_its_reader(view):
    viewer = view(parse("g (float[1] x) => (float[1] y) { [add] y = Add(x, ghost) }"))
    expect(viewer.box("add").locator(".missing")).to_have_text("ghost undefined")
    viewer.select("add")
    assert viewer.names_in("Inputs") == ["x", "ghost"]


def test_a_finding_leads_to_an_output_that_nothing_produces(view):
    viewer = view(parse("g (float[1] x) => (float[1] y, float[1] ghost) { y = Neg(x) }"))
    viewer.page.locator(".finding", has_text="ghost").first.click()
    assert viewer.selected() == viewer.names(".box:has(.badge.error)") == {"ghost"}


def test_search_by_node_operator_and_value(view):
    viewer = view(nested())
    for query, box, depth in [("negate", "negate", 3), ("identity", "keep", 2), ("h", "before", 1)]:
        viewer.find(query)
        assert (viewer.selected(), len(viewer.crumbs())) == ({box}, depth)
    viewer.page.locator("#search").fill("If")
    viewer.key("ArrowDown")
    viewer.key("Enter")
    assert viewer.selected() == {"inner"}
    viewer.page.locator("#search").fill("relu")
    viewer.page.locator("#results .match").click()
    assert viewer.selected() == {"before"}
    viewer.find("no such thing")
    expect(viewer.page.locator("#results")).to_have_text("Nothing matches.")


def test_colouring_by_cost(view):
    viewer = view(diamond())

    def colours():
        script = "header => getComputedStyle(header).backgroundColor"
        return [viewer.box(name).locator(".header").evaluate(script) for name in ("project", "join", "left")]

    viewer.page.get_by_label("Colour").select_option("flops")
    expect(viewer.box("project").locator(".cost")).to_have_text("16 FLOPs")
    expect(viewer.page.locator("#legend")).to_contain_text("with batch = 1")
    by_flops = colours()
    assert by_flops[0] != by_flops[1]
    viewer.page.get_by_label("Colour").select_option("bytes")
    expect(viewer.page.locator(".cost")).to_have_text(["32 B"])
    assert by_flops[0] == colours()[0] != colours()[1] == colours()[2]


def test_groups_collapse_and_expand(view):
    viewer = view(transformer().proto)
    viewer.tab("Groups")
    viewer.press("1")
    assert viewer.names(".box.group") == {"/mask", "/encoder", "/head"}
    viewer.box("/encoder").get_by_role("button", name="Expand").click()
    assert viewer.names(".box.group") == {"/mask", "/encoder/layer.0", "/encoder/layer.1", "/head"}
    assert viewer.edge("mask_bias").count() == 2
    viewer.find("layer.1 Softmax")
    assert viewer.selected() == {"/encoder/layer.1/attention/Softmax"}
    viewer.section("Collapse").get_by_role("button", name="/encoder/layer.1", exact=True).click()
    assert viewer.selected() == {"/encoder/layer.1"}
    viewer.press("Expand all")
    assert viewer.names(".box.group") == set()


def test_groups_of_a_dynamo_export_come_from_its_modules(view):
    viewer = view(DATA / "exported" / "dynamo_cnn.onnx")
    viewer.tab("Groups")
    viewer.page.locator(".scope", has_text="features").click()
    assert viewer.selected() == {"/features"}


def test_the_theme_follows_the_system_and_the_button(view):
    viewer = view(diamond())
    body = viewer.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    viewer.page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", "rgb(255, 255, 255)")
    viewer.press("Switch theme")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
