import os
import threading

import onnx
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from onnx_doctor.cli import main
from onnx_doctor.storage.reader import open_model
from onnx_doctor.viewer.answers import ViewedModel
from onnx_doctor.viewer.server import Server
from tests.viewer.browser import NO_BROWSER, PATIENCE, VIEWPORT, Viewer, chromium_path, launch


@pytest.fixture(scope="package")
def shared_page():
    """One tab for all the tests: a new one costs more than most of them do."""
    if chromium_path() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_BROWSER)
    with sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport=VIEWPORT)
        page.set_default_timeout(PATIENCE)
        yield page


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start a server for a model, a path or nothing."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    servers = []

    def start(model=None):
        name = "model.onnx" if isinstance(model, onnx.ModelProto) else model and model.name
        servers.append(Server(model and ViewedModel(open_model(model), name)))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def visit(shared_page):
    """Open a URL. The test fails on any console error, and on any request that is not under that URL."""
    page, problems, allowed = shared_page, [], []
    listeners = {
        "pageerror": lambda error: problems.append(error.stack),
        "console": lambda message: message.type == "error" and problems.append(message.text),
        "request": lambda sent: sent.url.startswith(tuple(allowed)) or problems.append(sent.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def go(url):
        allowed.append(url)
        page.goto(url)
        viewer = Viewer(page)
        viewer.settle()
        return viewer

    yield go
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    page.goto("about:blank")  # or the next test sees this page go on polling
    page.unroute_all()
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(VIEWPORT)
    assert problems == []


@pytest.fixture
def view(serve, visit):
    return lambda model=None: visit(serve(model).url)


@pytest.fixture
def served(monkeypatch):
    """The server that `view` makes for a path."""
    servers, serve_forever = [], Server.serve_forever

    def serve(server):
        servers.append(server)
        threading.Thread(target=serve_forever, args=[server, 0.01], daemon=True).start()

    monkeypatch.setattr(Server, "serve_forever", serve)
    monkeypatch.setattr(Server, "__exit__", lambda *_: None)

    def start(path, *flags):
        result = CliRunner().invoke(main, ["view", str(path), "--no-browser", *map(str, flags)])
        assert result.exit_code == 0, result.output
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def follow(served, visit, shared_page):
    yield lambda *arguments: visit(served(*arguments).url)
    shared_page.goto("about:blank")  # or it would go on asking
