import json
import time
from http.client import HTTPConnection

import numpy as np
import pytest

from onnx_doctor.storage.reader import read_model
from onnx_doctor.viewer import catalogue
from onnx_doctor.viewer.answers import PARTS, ViewedModel, answer
from onnx_doctor.viewer.demos import DEMOS
from onnx_doctor.viewer.page import to_json
from tests.models import checker_accepts, found, session
from tests.viewer.samples import DATA, diamond


def ask(server, path, method="GET", body=None, **headers):
    connection = HTTPConnection(*server.server_address)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def test_it_listens_on_loopback_with_a_token_of_its_own(serve):
    first, second = serve(), serve()
    assert first.server_address[0] == "127.0.0.1"
    assert first.token != second.token


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_requests_need_the_token_and_the_host(serve, method):
    server, path = serve(diamond()), "api/structure?model=opened"
    port = server.server_address[1]
    assert ask(server, f"/{server.token}/{path}", method)[0] == 200
    assert ask(server, f"/{server.token}/{path}", method, Host=f"localhost:{port}")[0] == 200
    for wrong in ("/", "/main.js", f"/{path}", f"/{server.token[:-1]}/{path}", f"/%C3%A9/{path}"):
        assert ask(server, wrong, method)[0] == 403
    for host in (f"foreign.invalid:{port}", "127.0.0.1", ""):
        assert ask(server, f"/{server.token}/{path}", method, Host=host)[0] == 403


def test_it_serves_no_other_file(serve, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(diamond().SerializeToString())
    server = serve(path)
    assert ask(server, f"/{server.token}/")[0] == 200
    for other in (
        "model.onnx",
        path,
        "../server.py",
        "%2e%2e/server.py",
        "main.js",
        "graph",
        "api/__init__",
    ):
        assert ask(server, f"/{server.token}/{other}")[0] == 404
    for other in (path, "demo/other", f"simple/{path}"):
        _, body = ask(server, f"/{server.token}/api/structure?model={other}")
        assert json.loads(body) == {"error": "There is no such model."}


def test_a_failure_to_collect_backend_tests_is_reported(serve, tmp_path, monkeypatch):
    (tmp_path / "collector.py").write_text("print('\\nNo cases here', end=''); raise SystemExit(1)")
    monkeypatch.setattr(catalogue, "_COLLECTOR", tmp_path / "collector.py")
    server = serve()
    while "data" in (reply := answer(server.routes.catalogue.poll)):
        time.sleep(0.01)
    assert reply == {"error": "onnx's test cases cannot be collected: No cases here"}


def test_every_part_is_answered_for_broken_models():
    paths = [*DATA.glob("faults/*/bad.onnx"), *DATA.glob("keep-intact/**/*.onnx")]
    readable = [path for path in paths if "data" in answer(lambda path=path: read_model(path))]
    assert len(readable) > 80
    for path in readable:
        model = ViewedModel(read_model(path), path.name)
        assert to_json([part(model) for part in PARTS.values()])


def test_the_demos_are_sound_models():
    for build in DEMOS.values():
        assert checker_accepts(build().proto)
        assert found(build().proto) == []
    feed = {"tokens": np.zeros((2, 5), np.int64), "mask": np.ones((2, 5), bool)}
    assert session(DEMOS["transformer"]().proto).run(None, feed)[0].shape == (2, 5, 256)
