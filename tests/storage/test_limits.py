"""Past a limit comes a clear message, within a cap on memory and processor time."""

import json
import os
import resource
import subprocess
import sys

import onnx

from onnx_doctor.model.errors import LARGEST_FILE, LARGEST_TEXT, MOST_NODES
from onnx_doctor.model.wire import header


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def test_files_past_the_limits_are_named_and_left_alone(tmp_path):
    deep = onnx.ModelProto(ir_version=10)
    graph = deep.graph
    for _ in range(1000):
        graph = graph.node.add().attribute.add().g
    nodes = b"\x0a\x00" * (4 * MOST_NODES)
    files = {
        "large.onnx": (b"\x08\x0a", LARGEST_FILE + 1, "file-too-large"),
        "large.onnxjson": (b"{", LARGEST_TEXT + 1, "file-too-large"),
        "large-gguf.onnx": (b"GGUF", 2 * LARGEST_FILE, "gguf-file"),
        "zeros.onnx": (b"", LARGEST_FILE, "corrupt-file"),
        "unfilled.onnx": (b"\x08\x0a" + header(7, 2**30), 2**30 + 8, "truncated-file"),
        "overlong.onnx": (b"\x08\x0a" + header(7, 2**31 - 1), None, "truncated-file"),
        "deep.onnx": (deep.SerializeToString(), None, "nesting-too-deep"),
        "nodes.onnx": (b"\x08\x0a" + header(7, len(nodes)) + nodes, None, "too-many-nodes"),
    }
    for name, (content, size, _) in files.items():
        (tmp_path / name).write_bytes(content)
        os.truncate(tmp_path / name, size or len(content))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    command = [
        sys.executable,
        "-m",
        "onnx_doctor",
        "check",
        "--fix",
        "-j1",
        "--output-format",
        "json",
        *files,
    ]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves address space
    result = subprocess.run(command, cwd=tmp_path, env=environment, preexec_fn=cap, capture_output=True)
    assert result.returncode == 1, result.stderr
    causes = {finding["file"]: finding["rule_name"] for finding in json.loads(result.stdout)}
    assert causes == {name: cause for name, (_, _, cause) in files.items()}
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == before
