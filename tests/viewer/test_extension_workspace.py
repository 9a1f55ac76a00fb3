"""The extension at work on a project's files. These tests share one window, and each has its own models."""

import json
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from playwright.sync_api import expect

from tests.models import parse
from tests.viewer.browser import VIEWPORT
from tests.viewer.code_server import PROGRAM, CodeServer, Window, script
from tests.viewer.samples import diamond, nested

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
RUN_PROGRAM = f'exec "{PROGRAM}" "$@"'
FAILING_EXTENSION = 'exports.activate = () => { throw new Error("It does not start."); };'


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def shared_window(shared_page, tmp_path_factory):
    """Its Python extension fails to activate, so every test also shows that PATH is tried then."""
    code, folder = CodeServer(tmp_path_factory.mktemp("code")), tmp_path_factory.mktemp("project")
    code.run(PROGRAM, "vscode", "--install")
    code.install_stand_in("ms-python.python", FAILING_EXTENSION)
    code.configure({"git.enabled": True, "git.untrackedChanges": "hidden"})
    script(code.home / "bin/onnx-doctor", RUN_PROGRAM)
    onnx.save(diamond(), folder / "tracked.onnx")
    for command in (["init"], ["add", "."], ["commit", "-m", "Add a model"]):
        git(folder, *command)
    with code.running(), shared_page.context.browser.new_page(viewport=VIEWPORT) as page:
        window = Window(page, code, folder)
        window.command("Problems: Focus on Problems View")
        yield window


@pytest.fixture
def window(shared_window):
    yield shared_window
    shared_window.command("View: Close All Editors")
    expect(shared_window.tabs).to_have_count(0)
    expect(shared_window.problems).to_have_count(0)


def show(window, name, model=None):
    if model:
        onnx.save(model, window.folder / name)
    window.page.locator(".command-center-center").click()
    window.page.locator(".quick-input-box input").fill(str(window.folder / name))
    window.choose(Path(name).name)


def test_a_file_that_is_no_model_and_settings_that_come_and_are_mended(window):
    (folder := window.folder / "pulled").mkdir()
    path, settings = folder / "model.onnx", folder / "onnx-doctor.toml"
    path.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{64 * '0'}\nsize 9000\n")
    show(window, "pulled/model.onnx")
    window.showing("#error:has-text('git lfs pull')")
    expect(window.problems.filter(has_text="FILE004")).to_be_visible()

    onnx.save(nested(), path)
    viewer = window.viewer("outer")
    expect(window.problems.filter(has_text="SHAPE004")).to_be_visible()
    settings.write_text("ignore = [")
    expect(viewer.error).to_contain_text("Invalid TOML")
    settings.write_text('ignore = ["SHAPE004"]')
    expect(viewer.box("outer")).to_be_visible()
    expect(viewer.page.locator("#findings-count")).to_have_text("0")

    path.unlink()
    expect(viewer.error).to_contain_text("does not exist")
    expect(viewer.box("outer")).to_be_hidden()


def test_the_source_beside_a_model_stays_open_and_is_known_to_have_changed(window):
    (folder := window.folder / "examples").mkdir()
    for name in ("denoiser.onnx", "denoiser.py"):
        shutil.copy(EXAMPLES / name, folder)
    show(window, "examples/denoiser.onnx")
    viewer = window.viewer("audio")
    problem, source = (
        window.problems.filter(has_text="SHAPE0").first,
        window.tabs.filter(has_text="denoiser.py"),
    )
    problem.click()
    viewer.section("Findings").get_by_role("button", name="denoiser.py:13").first.click()
    expect(window.page.locator(".part.statusbar")).to_contain_text("Ln 13,")
    expect(viewer.inspector).not_to_contain_text("no longer holds")
    viewer.press("Details")
    problem.click()
    expect(viewer.section("Findings").locator(".source").first).to_be_visible()
    expect(window.tabs).to_have_count(2)
    expect(source).to_be_visible()

    (folder / "denoiser.py").write_text("\n" * 20)
    (folder / "denoiser.onnx").touch()
    expect(viewer.inspector).to_contain_text("That line no longer holds this code.")


def test_a_reload_keeps_the_place_and_the_worst_problems_of_a_tab_in_the_background(window):
    show(window, "front.onnx", diamond())
    viewer = window.viewer("join")
    window.command("View: Keep Editor")
    viewer.colour_by("bytes")
    window.drag(viewer.box("left"), -40, 0)
    viewer.press("Zoom out")
    place = viewer.selected(), viewer.positions(), viewer.camera()["zoom"]

    notes = " ".join(f"[spare{at}] s{at} = LeakyRelu<alpha = {at}.5>(x)" for at in range(1200))
    show(window, "many.onnx", parse(f"g (float[2] x) => (float[2] y) {{ {notes} y = Concat<axis = 5>(x) }}"))
    error = window.problems.filter(has_text="SHAPE004")
    expect(error).to_be_visible()
    expect(window.problems.first.locator(".monaco-count-badge")).to_have_text("1000")
    window.tabs.filter(has_text="front.onnx").click()
    window.viewer("join")
    window.reload()
    viewer = window.viewer("join")
    assert (viewer.selected(), viewer.positions(), viewer.camera()["zoom"]) == place
    expect(viewer.page.get_by_label("Colour")).to_have_value("bytes")
    expect(error).to_be_visible()
    onnx.save(diamond(), window.folder / "many.onnx")
    expect(error).to_have_count(0)


def test_source_control_shows_the_diff(window):
    model = diamond()
    model.graph.node[0].op_type = "Tanh"
    onnx.save(model, window.folder / "tracked.onnx")
    window.command("Source Control: Focus on Changes View")
    window.page.locator(".scm-view").get_by_role("treeitem", name="tracked.onnx").click()
    sides = window.page.locator("iframe.webview.ready:visible")
    expect(sides).to_have_count(2)
    pages = [side.content_frame.frame_locator("#active-frame").locator("body") for side in sides.all()]
    for page in pages:
        expect(page).to_contain_text("Tanh")
    (changes,) = [text for page in pages if "From HEAD" in (text := page.inner_text())]
    assert "Relu" in changes


def test_fix_model_tells_no_fix_from_an_unsafe_one_and_shows_the_whole_diff(window):
    show(window, "beyond.onnx", nested())
    window.viewer("outer")
    window.command("ONNX Doctor: Fix Model")
    expect(window.page.locator(".notifications-toasts")).to_contain_text("no automatic fix for SHAPE004")

    ports, nodes = ", ".join(f"float[2,1] y{at}" for at in range(7)), [f"y{at} = Relu(x)" for at in range(7)]
    show(window, "ranks.onnx", parse(f"g (float[2] x) => ({ports}) {{ {' '.join(nodes)} }}"))
    expect(window.problems.filter(has_text="SHAPE011").first).to_be_visible()
    window.command("ONNX Doctor: Fix Model")
    question = window.page.locator(".monaco-dialog-box")
    expect(question).to_contain_text("SHAPE011 (declared-shape-mismatch)")
    expect(window.page.locator(".editor-instance .view-lines")).to_contain_text("float32[2] y6")
    question.get_by_role("button", name="Apply Unsafe Fixes").click()
    expect(window.problems.filter(has_text="SHAPE011")).to_have_count(0)


def test_a_path_in_the_workspace_can_be_tried_again(window):
    settings = window.server.home / "data/Machine/settings.json"
    settings.write_text(json.dumps({"onnxDoctor.path": "${workspaceFolder}/env/doctor"}))
    window.reload()
    show(window, "late.onnx", diamond())
    failure = window.showing(f"p:has-text('{window.folder}/env/doctor: not found')")
    script(window.folder / "env/doctor", RUN_PROGRAM)
    failure.get_by_role("link", name="Retry").click()
    assert "left" in window.viewer("join").names()
