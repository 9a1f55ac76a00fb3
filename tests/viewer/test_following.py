"""`view` in a browser, while the file changes."""

import json

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from onnx_doctor.cli import main
from onnx_doctor.viewer.page import editor_page
from tests.models import parse
from tests.viewer.samples import DATA, diamond, layers, nested


@pytest.fixture
def path(tmp_path):
    onnx.save(diamond(), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_the_page_follows_a_fix(follow, path):
    model = diamond()
    model.graph.node.append(onnx.helper.make_node("Neg", ["x"], ["unread"], "dead"))
    onnx.save(model, path)
    viewer = follow(path)
    assert "dead" in viewer.names()
    expect(viewer.page.locator("#findings-count")).to_have_text("1")
    CliRunner().invoke(main, ["check", str(path), "--fix"])
    expect(viewer.box("dead")).to_have_count(0)
    expect(viewer.page.locator("#findings-count")).to_have_text("0")


def test_the_place_is_kept_though_nodes_are_renumbered(follow, path):
    model = nested()
    onnx.save(model, path)
    viewer = follow(path)
    viewer.find("shift")
    viewer.press("Refresh shapes")
    viewer.key("+")
    before = viewer.crumbs(), viewer.selected(), viewer.camera()
    model.graph.node.insert(0, onnx.helper.make_node("Neg", ["x"], ["unread"], "first"))
    model.graph.node[-1].attribute[0].g.node[0].op_type = "Sub"
    onnx.save(model, path)
    expect(viewer.box("shift").locator(".title")).to_have_text("Sub")
    viewer.settle()
    assert (viewer.crumbs(), viewer.selected(), viewer.camera()) == before
    expect(viewer.box("shift")).to_contain_text("float32[n,2]")


def test_the_whole_picture_outlasts_a_change(follow, path):
    model = layers()
    onnx.save(model, path)
    viewer = follow(path)
    before = viewer.arrange()
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["zero"], value_float=0.0))
    model.graph.node[-1].op_type = "Add"
    model.graph.node[-1].input.append("zero")
    onnx.save(model, path)
    expect(viewer.page.locator("#counts")).to_contain_text("7 nodes")
    assert viewer.picture() == before


def test_unnamed_nodes_and_branches_are_followed_through_a_fix(follow, path):
    def branch(name, operator):
        return f"g () => (float[2] {name}) {{ {name}0 = {operator}(x) {name} = Sin({name}0) }}"

    model = parse(f"""g (bool go, float[2] x) => (float[2] y, float[2] z) {{
        dead = If(go) <then_branch = {branch("a", "Abs")}, else_branch = {branch("b", "Neg")}>
        y = If(go) <then_branch = {branch("c", "Exp")}, else_branch = {branch("d", "Cos")}>
        z = If(go) <then_branch = {branch("e", "Tanh")}, else_branch = {branch("f", "Erf")}> }}""")
    onnx.save(model, path)
    viewer = follow(path)
    viewer.find("Neg")
    viewer.find("Exp")
    viewer.find("Cos")
    CliRunner().invoke(main, ["check", str(path), "--fix"])
    expect(viewer.page.locator("#findings-count")).to_have_text("0")
    expect(viewer.page.locator(".box.selected .title")).to_have_text("Cos")
    viewer.page.go_back()
    expect(viewer.page.locator(".box.selected .title")).to_have_text("Exp")
    expect(viewer.error).to_be_hidden()
    viewer.page.go_back()
    expect(viewer.error).to_contain_text("the graph 'If: else_branch' is gone")
    assert (viewer.crumbs(), viewer.selected()) == (["model.onnx"], set())


def test_a_selected_node_that_is_gone_is_not_replaced(follow, path):
    weights = onnx.numpy_helper.from_array(np.ones((300, 300), np.float32))
    model = parse(
        "g (float[300] x) => (float[300] y) { dead = Neg(x) q = MatMul(x, a) k = MatMul(x, b) y = Sub(q, k) }"
    )
    for weights.name in "ab":  # of twins, and large enough to be left in the file that is then replaced
        model.graph.initializer.append(weights)
    onnx.save(model, path)
    viewer = follow(path)
    viewer.find("Neg")
    del model.graph.node[0]
    onnx.save(model, path)
    expect(viewer.error).to_contain_text("the node that was selected is gone")
    assert viewer.selected() == set()


def test_an_editor_keeps_the_place_for_a_page_that_it_loads_anew(served, visit, shared_page, path):
    """With a stand-in for VS Code's API, which keeps its state as JSON."""
    onnx.save(layers(), path)
    routes, url = served(path).routes, "http://127.0.0.1/"
    api = """<script>window.acquireVsCodeApi = () => ({
        postMessage: async ({id, ...question}) => {
            const reply = await (await fetch("ask", {method: "POST", body: JSON.stringify(question)})).json();
            postMessage({id, reply});
        },
        getState: () => JSON.parse(window.name || "null"),
        setState: (state) => (window.name = JSON.stringify(state)),
    })</script>"""
    page = api + editor_page(routes.settings).replace("Content-Security-Policy", "")
    shared_page.route(url, lambda route: route.fulfill(body=page, content_type="text/html"))
    shared_page.route(
        f"{url}ask", lambda route: route.fulfill(json=routes.reply(**route.request.post_data_json))
    )
    viewer = visit(url)
    before = viewer.arrange()
    kept = "y => Math.abs(JSON.parse(window.name).place.arrangements[0].camera.y - y) < 0.01"
    viewer.page.wait_for_function(kept, arg=viewer.camera()["y"])
    viewer.page.reload()
    assert viewer.picture() == before


def test_a_damaged_or_deleted_file_is_named_until_it_is_back(follow, path):
    viewer = follow(path)
    path.write_text("These are my notes.")
    expect(viewer.error).to_contain_text("model.onnx")
    expect(viewer.box("join")).to_be_hidden()
    path.unlink()
    expect(viewer.error).to_contain_text("does not exist")
    onnx.save(nested(), path)
    expect(viewer.box("outer")).to_be_visible()
    expect(viewer.error).to_be_hidden()


def test_data_files_and_settings_count_too(served, tmp_path):
    def codes():
        return {each["code"] for each in routes.reply("findings", {"model": "opened"})["data"]}

    name = "dynamo_cnn_external.onnx"
    (tmp_path / name).write_bytes((DATA / "exported" / name).read_bytes())
    (tmp_path / "pyproject.toml").write_text("[tool.onnx-doctor]\n")
    routes = served(tmp_path / name).routes
    without_data = codes()
    (tmp_path / f"{name}.data").write_bytes((DATA / "exported" / f"{name}.data").read_bytes())
    assert set() < codes() < without_data
    (tmp_path / "pyproject.toml").write_text(f"[tool.onnx-doctor]\nignore = {json.dumps(list(codes()))}\n")
    assert codes() == set()


def test_no_part_of_another_revision_is_sent(served, path):
    routes = served(path).routes
    query = {"model": "opened", "revision": routes.reply("structure", {"model": "opened"})["revision"]}
    assert "data" in routes.reply("shapes", query)
    onnx.save(nested(), path)
    assert routes.reply("shapes", query)["error"] == "The file has changed."
