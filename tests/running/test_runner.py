"""A runtime that hangs, floods memory, crashes or is missing."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest

from onnx_doctor import compare
from onnx_doctor.running import runtimes
from tests.models import parse

ENDLESS = """g (float[2] x) => (float[2] y) <bool go = {1}> {
  y = Loop<body = b (int64 i, bool c, float[2] z) => (bool d, float[2] w) { d = Identity(c)  w = Neg(z) }>(, go, x)
}"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def test_a_run_that_hangs_is_ended():
    with pytest.raises(RuntimeError, match=r"more than 1 s for one run\. --timeout raises"):
        compare(parse(ENDLESS), parse(ENDLESS), timeout=1)


@on_linux
def test_memory_has_a_limit():
    body = "<int64[3] s = {30000, 30000, 2}> { e = Expand(x, s)  y = ReduceMax<keepdims = 0>(e) }"
    model = parse(f"g (float[2] x) => (float y) {body}")
    with pytest.raises(RuntimeError, match=r"out of memory\. Its limit is 2 GiB"):
        compare(model, model, max_memory=2)


def test_a_missing_runtime_is_named_with_its_cure(monkeypatch):
    monkeypatch.setattr(runtimes, "find_spec", lambda name: None)
    with pytest.raises(RuntimeError, match="pip install onnxruntime"):
        compare(parse(ENDLESS), parse(ENDLESS))


def is_alive(pid):
    path = Path(f"/proc/{pid}/stat")
    return path.exists() and path.read_text().split()[2] != "Z"


@on_linux
@pytest.mark.parametrize(
    ("is_parent", "sent", "status"),
    [(True, signal.SIGINT, 130), (True, signal.SIGKILL, -9), (False, signal.SIGSEGV, 2)],
)
def test_neither_process_outlives_the_other(is_parent, sent, status, tmp_path):
    onnx.save(parse(ENDLESS), path := tmp_path / "m.onnx")
    command = [sys.executable, "-m", "onnx_doctor", "compare", path, path]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        while (
            not (pids := children.read_text().split())
            or "onnxruntime" not in Path(f"/proc/{pids[0]}/maps").read_text()
        ):
            time.sleep(0.05)
        os.kill(parent.pid if is_parent else int(pids[0]), sent)
        assert parent.wait(60) == status
        assert is_parent or "The runtime crashed: it was ended by signal 11" in parent.stderr.read()
    deadline = time.monotonic() + 60
    while is_alive(pids[0]):
        assert time.monotonic() < deadline
        time.sleep(0.05)
