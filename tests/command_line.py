"""Running `check` in this process, on small models in the working directory."""

import json
import subprocess
import sys
from pathlib import Path

import onnx
from click.testing import CliRunner

from onnx_doctor.cli import main
from tests.models import parse

HEALTHY = "main (float[batch] x) => (float[batch] y) { y = Relu(x) }"
NAMELESS = '"" (float[batch] x) => (float[batch] y) { y = Relu(x) }'
WASTEFUL = "main (float[batch] x) => (float[batch] y) { y = Relu(x) [spare] z = Neg(x) }"
"""One info, SIM003."""
BOTH = '"" (float[batch] x) => (float[batch] y) { y = Relu(x) [spare] z = Neg(x) }'


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def save(name, model=NAMELESS):
    return write(name, (model if isinstance(model, onnx.ModelProto) else parse(model)).SerializeToString())


def invoke(*arguments, **variables):
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables, catch_exceptions=False)


def check(*arguments, **variables):
    return invoke("check", *arguments, **variables)


def findings(*arguments):
    result = check(*arguments, "--output-format", "json")
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def codes(*arguments):
    return [finding["code"] for finding in findings(*arguments)]


def files(*arguments):
    return [finding["file"] for finding in findings(*arguments)]


def peak_mebibytes(*arguments):
    """The resident memory of a command in a process of its own, on Linux."""
    status = "open('/proc/self/status').read().split('VmHWM:')[1].split()[0]"
    program = (
        f"import atexit; atexit.register(lambda: print({status})); from onnx_doctor.cli import run; run()"
    )
    said = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, check=True).stdout
    print(said.decode())
    return int(said.split()[-1]) >> 10
