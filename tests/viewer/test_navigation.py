import pytest

from tests.viewer.samples import chain, diamond

ALL = {"x", "left", "right", "join", "project", "y"}


@pytest.fixture
def viewer(view):
    return view(diamond())


def shifts(before, after):
    moves = {
        name: (round(after[name]["x"] - old["x"]), round(after[name]["y"] - old["y"]))
        for name, old in before.items()
    }
    return {name: move for name, move in moves.items() if move != (0, 0)}


def edge_ends(viewer, value):
    script = """path => [0, path.getTotalLength()].map(at => {
        const {x, y} = path.getPointAtLength(at).matrixTransform(path.getScreenCTM());
        return [x, y];
    })"""
    return viewer.edge(value).evaluate(script)


def test_zooming_moves_no_node(viewer):
    positions = viewer.positions()
    steps = [
        (lambda: viewer.key("+"), True),
        (lambda: viewer.key("-"), False),
        (lambda: viewer.press("Zoom in"), True),
        (lambda: viewer.press("Zoom out"), False),
        (lambda: viewer.wheel(0, -100, holding="Control"), True),
        (lambda: viewer.wheel(0, 100, holding="Control"), False),
    ]
    for step, closer in steps:
        before = viewer.camera()["zoom"]
        step()
        assert viewer.camera()["zoom"] == pytest.approx(before * (1.25 if closer else 0.8), rel=0.01)
    assert viewer.positions() == positions


def test_the_wheel_scrolls(viewer):
    for turn, move in [((0, 50), (0, -50)), ((0, 50, "Shift"), (-50, 0)), ((-30, 0), (30, 0))]:
        before = viewer.rectangles()
        viewer.wheel(*turn)
        assert shifts(before, viewer.rectangles()) == dict.fromkeys(ALL, move)


def test_the_minimap_and_alt_drag_move_the_camera(view):
    viewer = view(chain(200))
    track = viewer.page.locator("#minimap")
    track.click(position={"x": 7, "y": track.bounding_box()["height"] - 1})
    viewer.settle()
    before = viewer.rectangles()
    viewer.page.keyboard.down("Alt")
    viewer.drag(viewer.grip("v200"), 30, 0)
    viewer.page.keyboard.up("Alt")
    assert shifts(before, viewer.rectangles()) == dict.fromkeys(before, (30, 0))
    viewer.key("Home")
    assert "v0" in viewer.names()


def test_fit_includes_a_node_that_was_dragged_away(viewer):
    for _ in range(4):
        viewer.key("-")
    viewer.drag(viewer.grip("left"), -330, -200)
    viewer.press("41%")
    viewer.press("Fit")
    stage, rectangles = viewer.page.locator("#stage").bounding_box(), viewer.rectangles()
    left = min(each["left"] for each in rectangles.values()) - stage["x"]
    right = stage["x"] + stage["width"] - max(each["right"] for each in rectangles.values())
    assert set(rectangles) == ALL
    assert 0 < left == pytest.approx(right, abs=2)
    assert all(stage["y"] < each["top"] < stage["y"] + stage["height"] for each in rectangles.values())


@pytest.mark.parametrize("zoom", ["+", "-"])
def test_edges_and_labels_follow_a_drag(viewer, zoom):
    viewer.press("Refresh shapes")
    viewer.key(zoom)
    for name in ("x", "y", "left"):
        before, label = viewer.rectangles(), viewer.box(name).locator(".label")
        label_x, (start, end) = label.bounding_box()["x"], edge_ends(viewer, "a")
        viewer.drag(viewer.grip(name), -60, 10)
        assert shifts(before, viewer.rectangles()) == {name: (-60, 10)}
        assert label.bounding_box()["x"] == pytest.approx(label_x - 60, abs=1)
    moved_start, same_end = edge_ends(viewer, "a")
    assert moved_start == pytest.approx([start[0] - 60, start[1] + 10], abs=1)
    assert same_end == pytest.approx(end, abs=1)


def test_dragging_a_selected_node_moves_the_selection(viewer):
    viewer.select("left")
    viewer.select("y", "Shift")
    before = viewer.rectangles()
    viewer.drag(viewer.grip("left"), -40, 20)
    assert shifts(before, viewer.rectangles()) == {"left": (-40, 20), "y": (-40, 20)}
    assert viewer.selected() == {"left", "y"}


def test_clicks_select_toggle_and_clear(viewer):
    viewer.select("x")
    for modifier in ("ControlOrMeta", "Meta", "Shift"):
        viewer.select("join", modifier)
        assert viewer.selected() == {"x", "join"}
        viewer.select("join", modifier)
        assert viewer.selected() == {"x"}
    viewer.select("left")
    assert viewer.selected() == {"left"}
    viewer.page.mouse.click(*viewer.background())
    assert viewer.selected() == set()


def test_a_rectangle_selects_and_adds_with_a_modifier(viewer):
    def sweep(name):
        start = viewer.background()[0], viewer.grip(name)[1]
        viewer.drag(start, 950, 6)

    viewer.select("y")
    sweep("left")
    assert viewer.selected() == {"left", "right"}
    viewer.page.keyboard.down("Shift")
    sweep("project")
    viewer.page.keyboard.up("Shift")
    assert viewer.selected() == {"left", "right", "project"}


def test_keys_select(viewer):
    for shortcut in ("Control+a", "Meta+a"):
        viewer.key(shortcut)
        assert viewer.selected() == ALL
        viewer.key("Escape")
        assert viewer.selected() == set()
    viewer.box("join").focus()
    viewer.key("Enter")
    assert viewer.selected() == {"join"}
    viewer.key("Tab")
    viewer.key("Space")
    assert viewer.selected() == {"project"}


def test_keys_in_the_search_field_leave_the_graph_alone(viewer):
    before = viewer.state()
    viewer.key("/")
    for key in ("-", "f", "Control+a"):
        viewer.key(key)
    assert viewer.page.locator("#search").input_value() == "-f"
    assert viewer.state() == before


def test_escape_cancels_a_gesture_and_keeps_the_selection(viewer):
    viewer.select("y")
    before = viewer.state()
    for start in (viewer.grip("left"), viewer.background()):
        viewer.drag(start, 400, 300, release=False)
        assert viewer.state() != before
        viewer.key("Escape")
        viewer.page.mouse.up()
        assert viewer.state() == before
    assert viewer.page.locator("#marquee").is_hidden()


def test_refresh_positions_lays_out_afresh_and_keeps_inferred_shapes(viewer):
    viewer.press("Refresh shapes")
    before = viewer.rectangles()
    viewer.drag(viewer.grip("y"), 100, -300)
    viewer.key("+")
    viewer.press("Refresh positions")
    after = viewer.rectangles()
    assert (before["left"]["x"] < before["right"]["x"]) != (after["left"]["x"] < after["right"]["x"])
    assert {name: each["y"] for name, each in after.items()} == pytest.approx(
        {name: each["y"] for name, each in before.items()}, abs=8
    )
    assert viewer.camera()["zoom"] == 1
    assert viewer.box("join").locator(".label").inner_text() == "float32[batch,4]"


def test_tab_reaches_boxes_far_out_of_view(view):
    viewer = view(chain(3))
    viewer.drag(viewer.grip("add1"), 600, 0)
    for _ in range(7):
        viewer.key("+")
    viewer.find("add0")
    viewer.box("add0").focus()
    assert "add1" not in viewer.names()
    for key, name in [("Tab", "add1"), ("Tab", "add2"), ("Shift+Tab", "add1")]:
        viewer.key(key)
        assert viewer.names(".box:focus") == {name}
        assert name in viewer.in_view()


def test_keys_work_after_a_click_on_a_tab_or_the_colour_menu(viewer):
    def choose_a_colour():
        viewer.page.get_by_label("Colour").dispatch_event("pointerdown")
        viewer.page.get_by_label("Colour").focus()
        viewer.colour_by("bytes")

    for click in (lambda: viewer.tab("Parameters"), choose_a_colour):
        click()
        for key in ("ArrowDown", "+"):
            before = viewer.camera()
            viewer.key(key)
            assert viewer.camera() != before


def test_a_slash_starts_a_new_search(viewer):
    for name in ("join", "left"):
        viewer.page.keyboard.type(f"/{name}\n")
        assert viewer.selected() == {name}
