from onnx import helper
from playwright.sync_api import expect

from tests.models import parse
from tests.viewer.samples import calls, model_of, nested


def entry(viewer, box, label):
    return viewer.box(box).get_by_role("button", name=label)


def test_every_way_in_and_back(view):
    viewer = view(nested())
    viewer.drag(viewer.grip("outer"), 80, 0)
    before = viewer.state()
    assert viewer.crumbs() == ["model.onnx"]
    assert viewer.names_in("Captured inputs") == ["h", "bias", "go"]

    def by_key(key):
        viewer.box("outer").focus()
        viewer.key("Tab")
        viewer.key(key)

    for enter in (
        entry(viewer, "outer", "then_branch").click,
        lambda: by_key("Enter"),
        lambda: by_key("Space"),
        viewer.section("Graphs").get_by_role("button", name="Open").first.click,
    ):
        enter()
        assert viewer.crumbs() == ["model.onnx", "outer: then_branch"]
        viewer.press("model.onnx")
        assert viewer.state() == before


def test_inside_a_subgraph(view):
    viewer = view(nested())
    entry(viewer, "outer", "then_branch").click()
    assert viewer.names(".box.capture") == {"h", "go"}
    viewer.tab("Parameters")
    assert viewer.page.locator(".parameter .name").all_inner_texts() == ["bias"]
    viewer.select("shift")
    assert viewer.field("Opset").inner_text() == "21"
    viewer.press("Refresh shapes")
    assert viewer.box("shift").locator(".label").inner_text() == "float32[n,2]"
    entry(viewer, "inner", "else_branch").click()
    assert viewer.names() == {"s", "negate", "e"}
    viewer.press("outer: then_branch")
    assert viewer.selected() == {"shift"}


def test_each_graph_of_a_list_has_an_entry(view):
    bodies = [
        model_of([helper.make_node(op, ["x"], [op], op.lower())], [], [op]).graph for op in ("Abs", "Neg")
    ]
    viewer = view(
        model_of([helper.make_node("Switch", [], ["y"], "switch", domain="custom", cases=bodies)], "x", "y")
    )
    assert viewer.box("switch").locator(".slot").all_inner_texts() == ["cases/0", "cases/1"]
    entry(viewer, "switch", "cases/1").click()
    assert viewer.names() == {"x", "neg", "Neg"}


def test_a_loop_body_and_the_function_that_it_calls(view):
    viewer = view(
        parse("""
        g (int64 trips, float[3] x) => (float[3] y) {
            [loop] y = Loop(trips, , x) <body = step (int64 i, bool c, float[3] v) => (bool d, float[3] w) {
                d = Identity(c)
                [call] w = local.Twice(v)
            }>
        }
        <domain: "local", opset_import: ["": 18]>
        Twice (p) => (q) { [double] q = Add(p, p) }""")
    )
    entry(viewer, "loop", "body").click()
    entry(viewer, "call", "function").click()
    assert viewer.crumbs() == ["model.onnx", "loop: body", "call: Twice"]
    viewer.select("double")
    assert viewer.field("Opset").inner_text() == "18"
    viewer.press("Refresh shapes")
    expect(viewer.box("p").locator(".label")).to_have_text("float32[3]")


def test_a_function_shows_the_shapes_and_costs_of_the_call_that_opened_it(view):
    viewer = view(calls())
    viewer.press("Refresh shapes")
    viewer.colour_by("flops")
    for call, shape, cost in [("short", "float32[3]", "3 FLOPs"), ("long", "float32[5,2]", "10 FLOPs")]:
        entry(viewer, call, "function").click()
        assert viewer.crumbs() == ["model.onnx", f"{call}: Twice"]
        assert viewer.box("double").locator(".label, .cost").all_inner_texts() == [shape, cost]
        viewer.press("model.onnx")
