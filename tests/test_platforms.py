"""The installed command, in what differs between systems. CI runs this on Windows and macOS too."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from onnx_doctor import cli
from tests.command_line import save
from tests.external_weights import save_with_data


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old/a.onnx", "old/b.onnx", "new/größer 1.onnx"):
        save(name)


def faulty(*arguments):
    command = [sys.executable, "-m", "onnx_doctor", "check", "--output-format", "json", *arguments]
    result = subprocess.run(command, capture_output=True)
    assert result.returncode < 2, result.stderr
    return [Path(each["file"]).as_posix() for each in json.loads(result.stdout)]


def test_globs_expand_in_paths_and_not_in_options():
    assert faulty(".", "--exclude", "old/*") == ["new/größer 1.onnx"]
    assert faulty("old/*.onnx", "none/*.onnx") == ["old/a.onnx", "old/b.onnx", "none/*.onnx"]


def test_click_expands_no_glob_where_it_sees_windows(monkeypatch, capsys):
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["onnx-doctor", "check", ".", "--exclude", "old/*"])
    for name in ("tolerate_any_console", "prepare_process", "gc.freeze"):
        monkeypatch.setattr(f"onnx_doctor.cli.{name}", lambda: None)
    with pytest.raises(SystemExit):
        cli.run()
    assert capsys.readouterr().out.count("ONNX001") == 1


def test_workers_fix_in_place_and_find_data_files():
    data = save_with_data("new/external.onnx", "weights/w.bin")
    assert faulty(".", "--fix", "--jobs", "2") == faulty(".") == []
    data.write_bytes(b"")
    assert faulty(str(data)) == ["new/external.onnx"]
