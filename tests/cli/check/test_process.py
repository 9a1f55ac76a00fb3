"""What only a real process shows."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from onnx_doctor.checking import batch
from tests.command_line import BOTH, WASTEFUL, check, save, write
from tests.examples import environment, run
from tests.models import parse

COMMAND = [sys.executable, "-m", "onnx_doctor"]


def test_workers_give_the_output_of_one_process(monkeypatch):
    for index in range(9):
        save(f"{index}.onnx", BOTH if index % 2 else WASTEFUL)
    alone = check(".", "--jobs", "1").output
    assert check(".", "--jobs", "3").output == alone
    monkeypatch.setattr(batch, "_WORTH_WORKERS", 0)
    assert check(".").output == alone


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "onnx numpy rich"),
        ("check --help", "onnx numpy rich"),
        ("explain ONNX001", "onnx numpy rich"),
        ("list-rules", "onnx numpy rich importlib.metadata"),
        ("check m.onnx --exit-zero", "numpy onnx_ir rich onnxruntime pathspec multiprocessing"),
    ],
)
def test_imports(arguments, unwanted):
    save("m.onnx")
    result = run(f"python -X importtime -m onnx_doctor {arguments}", merged=False)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "click" in imported) == (0, True)
    assert not {name for name in unwanted.split() for each in imported if f"{each}.".startswith(f"{name}.")}


@pytest.mark.parametrize(
    "variables",
    [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}],
)
def test_a_console_that_is_not_utf8(variables):
    model = parse(BOTH)
    model.graph.node[1].name = "节点"
    save("模型 [1]/é.onnx", model)
    result = run("onnx-doctor check . --verbose", **variables)
    assert result.returncode == 1
    assert "Found 1 error, 1 info." in result.stdout


def test_a_closed_pipe_ends_quietly():
    save("m.onnx")
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*COMMAND, "check", "m.onnx"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_ends_quietly_and_leaves_no_worker(jobs):
    write(
        "team.py",
        "import os, pathlib, time, onnx_doctor\n"
        "class Team(onnx_doctor.DiagnosticsProvider):\n"
        "    def diagnose(self, model):\n"
        "        pathlib.Path(f'{os.getpid()}.pid').touch()\n"
        "        for _ in range(6000):  # a signal just before a sleep is handled only after it\n"
        "            time.sleep(0.1)\n",
    )
    process = subprocess.Popen(
        [*COMMAND, "check", save("m.onnx"), "--plugin", "team:Team", "--jobs", jobs],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    )
    while not list(Path().glob("*.pid")):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 130)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_terminal_gets_a_progress_bar_and_colour():
    save("a.onnx")
    save("b.onnx")
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "check", "."], stdout=theirs, stderr=theirs, env=environment(TERM="xterm"))
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"2/2" in shown
    assert b"\x1b[31m" in shown


def test_shell_completion():
    result = run(
        "onnx-doctor",
        _ONNX_DOCTOR_COMPLETE="bash_complete",
        COMP_WORDS="onnx-doctor explain empty-gr",
        COMP_CWORD="2",
    )
    assert result.stdout == "plain,empty-graph-name\n"
