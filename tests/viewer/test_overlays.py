"""Findings, search, colouring and themes."""

import re

from onnx import helper
from playwright.sync_api import expect

from tests.models import parse
from tests.viewer.samples import diamond, nested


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
    expect(viewer.page.locator("#legend").get_by_label("batch")).to_have_value("1")
    by_flops = colours()
    assert by_flops[0] != by_flops[1]
    viewer.page.get_by_label("Colour").select_option("bytes")
    expect(viewer.page.locator(".cost")).to_have_text(["32 B"])
    assert by_flops[0] == colours()[0] != colours()[1] == colours()[2]


def test_the_theme_follows_the_system_and_the_button(view):
    viewer = view(diamond())
    body = viewer.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    viewer.page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", "rgb(255, 255, 255)")
    viewer.press("Switch theme")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")


def test_selecting_a_finding_shows_inferred_shapes(view):
    viewer = view(parse("g (float[2] x, float[3] z) => (float[2] y) { a = Neg(x) [add] y = Add(a, z) }"))
    viewer.page.locator(".finding").first.click()
    expect(viewer.section("Inputs").locator(".type")).to_have_text(["float32[2]", "float32[3]"])


def test_a_finding_shows_the_line_that_made_its_node(view):
    model = parse("g (float[2] x, float[3] z) => (float[2] y) { [add] y = Add(x, z) }")
    trace = 'File "/home/ada/net.py", line 12, in forward\n    return x + <b>skip</b>'
    helper.set_metadata_props(model.graph.node[0], {"pkg.torch.onnx.stack_trace": trace})
    viewer = view(model)
    viewer.select("add")
    source = viewer.section("Findings").locator(".source")
    expect(source).to_contain_text("net.py:12 in forward")
    expect(source.locator("code")).to_have_text("return x + <b>skip</b>")


def test_a_partial_sum_is_marked_until_the_user_gives_the_missing_length(view):
    viewer = view(
        parse("""
        g (float[n] x) => (float[?,4] y) <float[1,4] w = {1,2,3,4}, int64[1] axes = {1}> {
            ["/decoder/keep"] keep = IsNaN(x)
            ["/decoder/compress"] kept = Compress(x, keep)
            ["/decoder/column"] column = Unsqueeze(kept, axes)
            ["/decoder/project"] y = MatMul(column, w)
        }""")
    )
    viewer.colour_by("flops")
    legend, group = viewer.page.locator("#legend"), viewer.box("/decoder")
    assert viewer.names(".box.partial") == {"/decoder/project"}
    expect(viewer.box("/decoder/project").locator(".header")).not_to_have_css("background-image", "none")
    viewer.press("Overview")
    expect(group.locator(".cost")).to_have_text("≥ 1 FLOPs")
    expect(legend).to_contain_text("1 node not fully counted")
    for name, size, total in [("matches for decoder", "100", "801 FLOPs"), ("n", "150", "950 FLOPs")]:
        legend.get_by_label(name, exact=True).fill(size)
        viewer.key("Enter")
        expect(group.locator(".cost")).to_have_text(total)
    assert viewer.names(".box.partial") == set()


def test_only_independent_lengths_are_asked_for_and_the_costliest_first(view):
    viewer = view(
        parse("""
        g (float[n] x) => (float[?,4] y, float[1,?] few, int64[1,?] free)
        <float[1,4] w = {1,2,3,4}, int64[1] axes = {1}, int64 zero = {0}, int64 one = {1}, float f0 = {0}, float f1 = {1}> {
            mask = IsNaN(x)
            a = NonZero(mask)
            b = NonZero(mask)
            both = Add(a, b)
            ["/gate/cast"] some = Cast<to = 1>(both)
            ["/gate/sin"] few = Sin(some)
            free = NonZero(x)
            longest = ReduceMax<keepdims = 0>(x)
            limit = Cast<to = 7>(longest)
            steps = Range(zero, limit, one)
            sizes = Shape(steps)
            size = Gather(sizes, zero)
            again = Cast<to = 1>(size)
            frames = Range(f0, again, f1)
            column = Unsqueeze(frames, axes)
            ["/decoder/project"] y = MatMul(column, w)
        }""")
    )
    viewer.colour_by("flops")
    asked = ["n", "length for decoder"]
    fields = viewer.page.locator("#sizes bdi")
    expect(fields).to_have_text([*asked, re.compile("^matches ")])
    viewer.page.get_by_label("length for decoder").fill("100")
    viewer.key("Enter")
    viewer.find("project")
    expect(viewer.box("/decoder/project").locator(".cost")).to_have_text("800 FLOPs")
    expect(fields).to_have_text([*asked, re.compile("^matches ")])


def test_a_cache_may_be_empty(view):
    viewer = view(
        parse("""g (float[1,past] cache, float[1,2] x) => (float[1,?] y) {
            all = Concat<axis = 1>(cache, x) [neg] y = Neg(all) }""")
    )
    viewer.colour_by("flops")
    viewer.page.get_by_label("past", exact=True).fill("0")
    viewer.key("Enter")
    expect(viewer.box("neg").locator(".cost")).to_have_text("2 FLOPs")


def test_sizes_that_clash_are_written_in_full(view):
    viewer = view(
        parse("""g (float[batch,8,height,width] x) => (float[?,?,?,?] y) {
            [floor] a = MaxPool<kernel_shape = [4,4], strides = [4,4]>(x)
            [ceil] b = MaxPool<kernel_shape = [1,1], strides = [4,4]>(x)
            [join] y = Concat<axis = 1>(a, b) }""")
    )
    viewer.page.locator(".finding", has_text="join").first.click()
    for name, size in [("floor", "height//4"), ("ceil", "(height+3)//4")]:
        expect(viewer.box(name).locator(".clashing").first).to_have_text(size)


def test_a_body_that_is_partly_counted_gives_what_is_known(view):
    viewer = view(
        parse("""
        g (float[5] x) => (float[5] y) { [call] y = local.Odd(x) }
        <domain: "local", opset_import: ["": 18, "custom": 1]>
        Odd (p) => (q) { n = Neg(p) q = custom.Mystery(n) }""")
    )
    viewer.colour_by("flops")
    expect(viewer.box("call").locator(".cost")).to_have_text("≥ 5 FLOPs")
