"""The extension in real VS Code. A window is slow to open, so each test does a whole errand in one."""

import json
from contextlib import ExitStack

import onnx
import pytest
from playwright.sync_api import expect

from tests.viewer.browser import VIEWPORT
from tests.viewer.code_server import (
    PROGRAM,
    CodeServer,
    Window,
    script,
)
from tests.viewer.samples import diamond, nested

RUN_PROGRAM = f'exec "{PROGRAM}" "$@"'
PYTHON_EXTENSION = """
const vscode = require("vscode");
exports.activate = () => ({environments: {
    getActiveEnvironmentPath: (folder) => vscode.Uri.joinPath(folder, "env/python"),
    resolveEnvironment: async (uri) => ({executable: {uri}}),
}});
"""


@pytest.fixture
def code(tmp_path_factory):
    server = CodeServer(tmp_path_factory.mktemp("code"))  # a short path, since it will hold sockets
    server.run(PROGRAM, "vscode", "--install")
    return server


@pytest.fixture
def open_window(code, shared_page, tmp_path):
    with ExitStack() as stack:

        def start():
            stack.enter_context(code.running())
            page = stack.enter_context(shared_page.context.browser.new_page(viewport=VIEWPORT))
            return Window(page, code, tmp_path)

        yield start


def test_from_problems_to_a_node_and_its_source_and_on_with_the_file(code, open_window, tmp_path):
    script(code.home / "bin/onnx-doctor", RUN_PROGRAM)
    model = nested()
    then_branch = model.graph.node[1].attribute[0].g
    faulty = then_branch.node[1].attribute[0].g.node[0]
    trace = 'File "/elsewhere/net.py", line 2, in forward\n    return cat(s, 5)'
    onnx.helper.set_metadata_props(faulty, {"pkg.torch.onnx.stack_trace": trace})
    onnx.save(model, tmp_path / "model.onnx")
    (tmp_path / "net.py").write_text("def forward(s):\n    return cat(s, 5)\n")
    window = open_window()
    window.open("model.onnx")
    viewer = window.viewer("outer")
    viewer.box("outer").get_by_role("button", name="then_branch").click()
    assert viewer.crumbs() == ["model.onnx", "outer: then_branch"]

    window.command("Problems: Focus on Problems View")
    problem = window.problems.filter(has_text="faulty")
    problem.first.click()
    expect(viewer.page.locator(".box.selected")).to_have_attribute("data-name", "faulty")
    expect(window.tabs).to_have_count(1)

    viewer.section("Findings").get_by_role("button", name="net.py:2").click()
    expect(window.tabs.filter(has_text="net.py")).to_be_visible()
    expect(window.page.locator(".part.statusbar")).to_contain_text("Ln 2,")

    faulty.attribute[0].i = 0
    onnx.save(model, tmp_path / "model.onnx")
    expect(problem).to_have_count(0)
    viewer.settle()
    assert (viewer.selected(), viewer.names(".box.error")) == ({"faulty"}, set())


def test_the_commands_the_theme_and_a_tab_that_keeps_its_view(code, open_window, tmp_path):
    code.configure(remote={"onnxDoctor.path": str(PROGRAM)})
    path, model = tmp_path / "model.onnx", diamond()
    model.graph.node.append(onnx.helper.make_node("Neg", ["x"], ["unread"], "dead"))
    onnx.save(model, path)
    window = open_window()
    window.command("ONNX Doctor: Open ONNX Model")
    window.choose(path.name)
    viewer = window.viewer("dead")
    viewer.press("Zoom in")
    window.drag(viewer.box("left"), -40, 0)
    viewer.settle()
    before = viewer.positions(), viewer.camera()["zoom"]

    window.command("ONNX Doctor: Open Graph")
    window.showing(".box:has-text('Relu')")
    window.command("ONNX Doctor: Open Symbolic Transformer Example")
    window.showing(".box.input .symbol")
    window.command("ONNX Doctor: Open Backend Test")
    window.showing("#catalogue .match")
    window.page.set_viewport_size({"width": 1100, "height": 800})
    window.tabs.filter(has_text="model.onnx").click()
    viewer = window.viewer("dead")
    assert (viewer.positions(), viewer.camera()["zoom"]) == before

    expect(viewer.page.locator("html.dark")).to_have_count(0)
    window.command("Preferences: Toggle between Light/Dark Themes")
    expect(viewer.page.locator("html.dark")).to_have_count(1)

    saved, question = path.read_bytes(), window.page.locator(".monaco-dialog-box")
    window.command("ONNX Doctor: Fix Model")
    expect(question).to_contain_text("SIM003 (unused-node)")
    question.get_by_role("button", name="Cancel").click()
    window.command("ONNX Doctor: Fix Model")
    expect(question).to_be_visible()
    assert path.read_bytes() == saved
    question.get_by_role("button", name="Fix").click()
    expect(viewer.box("dead")).to_have_count(0)


def test_the_selected_python_is_used_or_else_it_says_how_to_install(code, open_window, tmp_path):
    code.install_stand_in("ms-python.python", PYTHON_EXTENSION)
    code.configure({"workbench.editorAssociations": {"*.onnx": "default"}})
    onnx.save(diamond(), tmp_path / "model.onnx")
    window = open_window()
    window.command("ONNX Doctor: Open Graph")
    window.showing("p:has-text('pip install')")
    script(tmp_path / "env/python", f'exec "{PROGRAM.with_name("python")}" "$@"')
    window.open("model.onnx")
    expect(window.page.locator(".monaco-editor-pane-placeholder")).to_contain_text("binary")
    window.command("View: Reopen Editor With...")
    window.choose("ONNX Doctor")
    assert "left" in window.viewer("join").names()


def test_an_untrusted_workspace_chooses_no_program(code, open_window, tmp_path):
    code.configure({"security.workspace.trust.enabled": True})
    script(code.home / "bin/onnx-doctor", RUN_PROGRAM)
    chosen = script(tmp_path / "chosen", f'touch "{tmp_path}/ran"; {RUN_PROGRAM}')
    (tmp_path / ".vscode").mkdir()
    (tmp_path / ".vscode/settings.json").write_text(json.dumps({"onnxDoctor.path": str(chosen)}))
    onnx.save(diamond(), tmp_path / "model.onnx")
    window = open_window()
    expect(window.page.locator(".part.statusbar")).to_contain_text("Restricted Mode")
    window.open("model.onnx")
    window.viewer("join")
    assert not (tmp_path / "ran").exists()
