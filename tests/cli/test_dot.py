import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from onnx_doctor.cli import main
from onnx_doctor.dot import to_dot
from tests.command_line import WASTEFUL, save

EXPORTED = Path(__file__).parents[1] / "data/exported"
MODEL = EXPORTED / "ts_control_flow.onnx"


def dot(*arguments):
    return CliRunner().invoke(main, ["dot", *map(str, arguments)])


def test_dot_goes_to_stdout_or_a_file(tmp_path):
    assert dot(MODEL, "-o", tmp_path / "m.gv").stdout == ""
    assert dot(MODEL).stdout == (tmp_path / "m.gv").read_text() == to_dot(MODEL)


@pytest.mark.parametrize("program", [True, False])
@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_pictures(tmp_path, monkeypatch, program, suffix, start):
    if not program:
        monkeypatch.setenv("PATH", str(tmp_path))
    assert dot(MODEL, "--subgraphs", "-o", tmp_path / f"m.{suffix}").exit_code == 0
    assert (tmp_path / f"m.{suffix}").read_bytes().startswith(start)


def test_without_graphviz_it_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    result = dot(MODEL, "-o", tmp_path / "m.svg")
    assert result.exit_code == 2
    assert "`render` extra" in result.stderr
    assert not (tmp_path / "m.svg").exists()


@pytest.mark.parametrize("suffix", ["", ".data"])
def test_the_model_is_never_overwritten(tmp_path, suffix):
    for file in EXPORTED.glob("dynamo_cnn_external.*"):
        shutil.copy(file, tmp_path)
    target = tmp_path / f"dynamo_cnn_external.onnx{suffix}"
    assert dot(tmp_path / "dynamo_cnn_external.onnx", "-o", target).exit_code == 2
    assert target.read_bytes() == (EXPORTED / target.name).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--around=/Lop"], "Did you mean '/Loop'?"),
        (["--depth=1"], "--around"),
        (["-o", "no/folder.dot"], "no/folder.dot"),
    ],
)
def test_bad_input_is_a_clear_error(arguments, message):
    result = dot(MODEL, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_findings_follow_the_settings_file(tmp_path):
    path = save(tmp_path / "m.onnx", WASTEFUL)
    assert "SIM003" in dot(path, "--findings").stdout
    (tmp_path / "onnx-doctor.toml").write_text('ignore = ["SIM003"]')
    assert "SIM003" not in dot(path, "--findings").stdout
    (tmp_path / "onnx-doctor.toml").write_text("ignore = 3")
    assert (dot(path, "--findings").exit_code, dot(path).exit_code) == (2, 0)


@pytest.mark.parametrize("name", ["spare", "z", "graph:node/1", "m.onnx:graph:node/1(spare):", "Neg"])
def test_around_takes_what_inspect_takes(tmp_path, name):
    drawn = dot(save(tmp_path / "m.onnx", WASTEFUL), "--around", name, "--depth", 0).stdout
    assert "Neg(.)" in drawn
    assert "Relu" not in drawn
