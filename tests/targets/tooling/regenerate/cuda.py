"""Rewrites CUDA's table from real wheels, which list their kernels on stand-ins for NVIDIA's libraries.

    python -m tests.targets.tooling.regenerate.cuda

It reads every release from 1.23 on that the CPU's table has. Older ones crash on the stand-ins.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.onnxruntime import probe
from onnx_doctor.targets.onnxruntime.release import CUDA
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import spell
from tests.targets.tooling.cuda_stand_ins import install_on_stand_ins
from tests.targets.tooling.regenerate.onnxruntime import render_device

_OLDEST = (1, 23)


def read_kernels(version: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | install_on_stand_ins(version, Path(folder))
        printed = subprocess.check_output([sys.executable, "-P", probe.__file__, folder], env=environment)
    return json.loads(printed.splitlines()[-1])["kernels"][CUDA]


@click.command(help=__doc__)
def main() -> None:
    versions = [spell(each) for each in known_releases() if each >= _OLDEST]
    TARGETS["onnxruntime-cuda"].path.write_text(
        render_device({each: read_kernels(each) for each in versions}), "utf-8", newline="\n"
    )


if __name__ == "__main__":
    main()
