import json
import shutil
import signal
import subprocess
import sys
import threading
from urllib.request import ProxyHandler, build_opener

import onnx
import pytest
from click.testing import CliRunner

from onnx_doctor.cli import main
from onnx_doctor.viewer.server import Server
from tests.viewer.samples import DATA, diamond, nested


def run(*arguments):
    return CliRunner().invoke(main, ["view", *map(str, arguments)])


def facts_in(page):
    settings = page.read_text("utf-8").partition('type="application/json">')[2].partition("</script>")[0]
    return {name: reply["data"] for name, reply in json.loads(settings)["answers"].items()}


@pytest.fixture
def path(tmp_path):
    onnx.save(diamond(), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_it_prints_the_url_and_serves_until_interrupted(path):
    command = [sys.executable, "-m", "onnx_doctor", "view", path, "--no-browser"]
    # A test run in the background ignores SIGINT, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, before)
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            with build_opener(ProxyHandler({})).open(f"{url}api/structure?model=opened") as response:
                assert json.load(response)["data"]["name"] == "model.onnx"
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stdout.read()) == (0, "")


def test_it_opens_the_browser_unless_told_not_to(monkeypatch):
    opened, called = [], threading.Event()
    monkeypatch.setattr("webbrowser.open", lambda url: (opened.append(url), called.set()))
    monkeypatch.setattr(Server, "serve_forever", lambda self: None)
    run("--no-browser")
    result = run()
    assert called.wait(20)
    assert opened == [result.stdout.strip()]


def test_a_port_that_is_taken(serve):
    port = serve().server_address[1]
    result = run("--no-browser", "--port", port)
    assert result.exit_code == 2
    assert f"Cannot listen on port {port}" in result.stderr


def test_bad_arguments_name_the_cause(path, tmp_path):
    page = tmp_path / "page.html"
    for arguments, cause in [
        (["-o", page], "need a MODEL"),
        ([tmp_path / "absent.onnx"], "absent.onnx"),
        ([path, "-o", page, "--dim", "bacth=1"], "bacth"),
        ([path, "-o", page, "--port", 1], "takes no --port"),
        ([path, "-o", path / "page.html"], "cannot be written"),
    ]:
        result = run(*arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not page.exists()


def test_the_page_never_replaces_the_model_or_its_data(tmp_path):
    files = [shutil.copy(each, tmp_path) for each in sorted(DATA.glob("exported/dynamo_cnn_external.*"))]
    (tmp_path / "link.html").symlink_to(files[0])
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    assert [run(files[0], "-o", each).exit_code for each in before] == [2, 2, 2]
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_dim_binds_the_inferred_shapes(path, tmp_path):
    run(path, "-o", tmp_path / "page.html", "--dim", "batch=7")
    assert {"element": "float32", "shape": ["7", "2"]} in facts_in(tmp_path / "page.html")["shapes"]["types"]


def test_findings_follow_the_projects_settings(path, tmp_path):
    def codes():
        assert run(path, "-o", tmp_path / "page.html").exit_code == 0
        return [finding["code"] for finding in facts_in(tmp_path / "page.html")["findings"]]

    onnx.save(nested(), path)
    reported = codes()
    assert reported
    (tmp_path / "pyproject.toml").write_text(f"[tool.onnx-doctor]\nignore = {json.dumps(reported)}\n")
    assert codes() == []
