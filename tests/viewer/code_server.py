"""VS Code, as code-server runs it, and its window as a user works it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import TimeoutError, expect

from tests.viewer.browser import Viewer

SETTING = "ONNX_DOCTOR_CODE_SERVER"
NO_CODE_SERVER = (
    f"The extension's tests need code-server: put it on PATH, or name it in {SETTING}. "
    "`.ci/install-code-server` installs it."
)
PROGRAM = Path(sys.executable).with_name("onnx-doctor")
USER_SETTINGS = {
    "telemetry.telemetryLevel": "off",
    "update.mode": "none",
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "workbench.enableExperiments": False,
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Light Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "remote.autoForwardPorts": False,
    "git.enabled": False,
    "security.workspace.trust.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
}


def code_server_path():
    return shutil.which(os.environ.get(SETTING) or "code-server")


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


class CodeServer:
    """It keeps everything under `home`. Its PATH starts with `bin` there, and has no other onnx-doctor."""

    def __init__(self, home):
        self.home = home
        flags = f'--user-data-dir "{home}/data" --extensions-dir "{home}/extensions" --disable-telemetry --disable-update-check'
        program = Path(code_server_path())
        # conda-forge's launcher needs the Node.js beside it.
        self._code = script(home / "bin/code", f'PATH="{program.parent}:$PATH" exec "{program}" {flags} "$@"')
        others = [each for each in os.get_exec_path() if not Path(each, PROGRAM.name).exists()]
        self.environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "VSCODE_"))},
            "HOME": str(home),
            "PATH": os.pathsep.join([str(home / "bin"), *others]),
            "SHELL": "/bin/sh",
            "EXTENSIONS_GALLERY": "{}",
        }
        # Extensions get the environment of a login shell.
        (home / ".profile").write_text(f"PATH={shlex.quote(self.environment['PATH'])}\n")
        self.configure()

    def configure(self, settings=()):
        path = self.home / "data/User/settings.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(USER_SETTINGS | dict(settings)))

    @contextmanager
    def running(self):
        log = self.home / "log"
        command = [self._code, "--auth", "none", "--bind-addr", "127.0.0.1:0", "--ignore-last-opened"]
        with log.open("w") as output:
            process = subprocess.Popen(
                command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            while not (found := re.search(r"listening on (http://127\.0\.0\.1:\d+)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            self.url = found[1]
            yield self
        finally:
            os.killpg(process.pid, 9)
            process.wait()


class Window:
    def __init__(self, page, url, folder):
        self.page, self.folder = page, folder
        self.tabs = page.locator(".tabs-container .tab")
        self.problems = page.locator(".markers-panel .monaco-list-row")
        self.notifications = page.locator(".notifications-toasts")
        page.goto(f"{url}/?folder={folder}")
        self.command("ONNX Doctor: Open Graph", run=False)  # it is listed once the extension is known

    def command(self, title, run=True):
        field = self.page.locator(".quick-input-box input")
        row = self.page.locator(".quick-input-list .label-name").get_by_text(title, exact=True)
        for _ in range(60):  # commands and keys come to life in their own time
            self.page.locator(".part.statusbar").click(position={"x": 600, "y": 10})
            self.page.keyboard.press("F1")
            try:
                field.fill(f">{title}", timeout=2000)
                row.first.wait_for(timeout=2000)
                break
            except TimeoutError:
                continue
        row.first.click() if run else self.page.keyboard.press("Escape")

    def open(self, name):
        self.page.locator(".explorer-folders-view").get_by_role("treeitem", name=name).click()

    def viewer(self, showing):
        """The page in the visible tab, once it shows that box."""
        frame = self.page.frame_locator("iframe.webview.ready:visible").frame_locator("#active-frame")
        expect(frame.locator(f'.box[data-name="{showing}"]')).to_be_attached(timeout=90_000)
        viewer = Viewer(frame.owner.element_handle().content_frame())
        viewer.settle()
        return viewer
