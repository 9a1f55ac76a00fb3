"""`view` in a browser, while the file changes."""

import json

import onnx
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from onnx_doctor.cli import main
from tests.viewer.samples import DATA, diamond, nested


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


def test_a_damaged_or_deleted_file_is_named_until_it_is_back(follow, path):
    viewer = follow(path)
    path.write_text("These are my notes.")
    expect(viewer.error).to_contain_text("model.onnx")
    assert "join" in viewer.names()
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
