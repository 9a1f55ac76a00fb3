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
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.viewer.browser import PATIENCE, Viewer

SETTING = "ONNX_DOCTOR_CODE_SERVER"
NO_CODE_SERVER = (
    f"The extension's tests need code-server: put it on PATH, or name it in {SETTING}. "
    "conda-forge has it, and `.ci/run` installs it with micromamba or conda."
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
        if code_server_path() is None:
            (pytest.fail if os.environ.get(SETTING) else pytest.skip)(NO_CODE_SERVER)
        self.home = home
        folders = f'--user-data-dir "{home}/data" --extensions-dir "{home}/extensions"'
        flags = f"{folders} --disable-telemetry --disable-update-check"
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

    def configure(self, settings=(), remote=()):
        """The workspace is a remote one, so a path on its machine belongs in the `remote` settings."""
        for scope, values in [("User", USER_SETTINGS | dict(settings)), ("Machine", dict(remote))]:
            path = self.home / "data" / scope / "settings.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))

    def run(self, *command):
        subprocess.run(command, env=self.environment, check=True)

    def install_stand_in(self, identifier, source):
        """An extension of one file."""
        publisher, name = identifier.split(".")
        about = {"publisher": publisher, "name": name, "version": "1.0.0", "engines": {"vscode": "^1.90.0"}}
        with ZipFile(self.home / "stand-in.vsix", "w") as archive:
            archive.writestr("extension/main.js", source)
            archive.writestr(
                "extension/package.json", json.dumps({**about, "main": "main.js", "activationEvents": []})
            )
        self.run(self._code, "--install-extension", self.home / "stand-in.vsix")

    def extension_starts(self):
        logs = self.home.glob("data/logs/*/exthost*/remoteexthost.log")
        return sum(log.read_text().count("Eager extensions activated") for log in logs)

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
    def __init__(self, page, server, folder):
        self.page = page
        page.set_default_timeout(PATIENCE)
        self.tabs = page.locator(".tabs-container .tab")
        self.problems = page.locator(".markers-panel .monaco-list-row")
        self.server, self.folder = server, folder
        with self._starting():
            page.goto(f"{server.url}/?folder={folder}")

    @contextmanager
    def _starting(self):
        """Until the extensions have started, a model would open in the text editor."""
        earlier = self.server.extension_starts()
        yield
        deadline = time.monotonic() + PATIENCE / 1000
        while self.server.extension_starts() == earlier:
            assert time.monotonic() < deadline, "VS Code did not start its extensions."
            self.page.wait_for_timeout(200)

    def reload(self):
        with self._starting():
            self.command("Developer: Reload Window")

    def command(self, title):
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.choose(title)

    def choose(self, label):
        self.page.locator(".quick-input-list .label-name").get_by_text(label, exact=True).first.click()

    def open(self, name):
        self.page.locator(".explorer-folders-view").get_by_role("treeitem", name=name).click()

    def drag(self, element, dx, dy):
        corner = element.bounding_box()
        x, y = corner["x"] + 10, corner["y"] + 8
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + dx, y + dy, steps=2)
        self.page.mouse.up()

    def showing(self, selector):
        """The page in the visible tab, once it has that."""
        frame = self.page.frame_locator("iframe.webview.ready:visible").frame_locator("#active-frame")
        expect(frame.locator(selector).first).to_be_visible()
        return frame.owner.element_handle().content_frame()

    def viewer(self, box):
        viewer = Viewer(self.showing(f'.box[data-name="{box}"]'))
        viewer.settle()
        return viewer
