"""`onnx-doctor vscode`, and `view --stdio`, which the extension talks to."""

import json
import subprocess
import sys
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from onnx_doctor import __version__
from onnx_doctor.cli import main
from tests.viewer.code_server import script


def run(*arguments):
    return CliRunner().invoke(main, ["vscode", *map(str, arguments)])


def test_the_package_has_the_programs_version_and_its_entry_point(tmp_path):
    assert run("-o", tmp_path / "doctor.vsix").exit_code == 0
    with ZipFile(tmp_path / "doctor.vsix") as archive:
        package = json.loads(archive.read("extension/package.json"))
        identity = ElementTree.fromstring(archive.read("extension.vsixmanifest")).find(".//{*}Identity")
        assert package["version"] == identity.get("Version") == __version__
        assert f"extension/{package['main']}" in archive.namelist()


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for `code` is a shell script")
def test_bad_arguments_and_a_failed_installation_name_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "model.onnx").write_text("precious")
    for arguments, cause in [
        ([], "Give --install"),
        (["-o", tmp_path / "model.onnx"], "ends in .vsix"),
        (["-o", tmp_path / "model.onnx" / "a.vsix"], "cannot be written"),
        (["--install"], "not on PATH"),
    ]:
        result = run(*arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert (tmp_path / "model.onnx").read_text() == "precious"
    script(tmp_path / "code", "exit 3")
    assert "status 3" in run("--install").stderr


def test_the_streams_outlive_bad_questions_and_end_with_their_input(tmp_path):
    command = [sys.executable, "-m", "onnx_doctor", "view", "--stdio", tmp_path / "absent.onnx"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(route, **query):
            print(
                json.dumps({"id": 7, "route": route, "query": query} if route else []),
                file=process.stdin,
                flush=True,
            )
            return json.loads(process.stdout.readline())

        assert json.loads(process.stdout.readline()) == {"protocol": 1}
        assert "JSON object" in ask(None)["error"]
        assert ask("other") == {"id": 7, "error": "There is no route other."}
        assert "absent.onnx" in ask("structure", model="opened")["error"]
        assert ask("structure", model="demo/relu")["data"]["name"] == "relu demo"
        process.stdin.close()
        assert (process.wait(), process.stdout.read()) == (0, "")
