"""Rewrites TensorRT's table from `docs/operators.md` of a checkout of onnx-tensorrt.

    python -m tests.targets.tooling.regenerate.tensorrt onnx-tensorrt/docs/operators.md

The restrictions in its last column are prose. Compare `tensorrt/limits.py` with them by hand.
"""

import json
import re
from typing import TextIO

import click

from onnx_doctor.targets.names import TARGETS

_HEADING = re.compile(r"TensorRT (\d+\.\d+) supports .* opset (\d+) to opset (\d+)")
_SUPPORTED = re.compile(r"^\| *(\w+) *\| *Y *\|([^|\n]*)", re.MULTILINE)
_SPELLING = {
    "FP32": "float",
    "FP16": "float16",
    "BF16": "bfloat16",
    "FP8": "float8e4m3fn",
    "FP4": "float4e2m1",
}


def render(page: str) -> str:
    if not (heading := _HEADING.search(page)):
        raise click.ClickException("The page does not say which TensorRT and which opsets it is about.")
    operators = {
        name: " ".join(_SPELLING.get(each, each.lower()) for each in re.findall(r"\w+", types))
        for name, types in sorted(_SUPPORTED.findall(page))
    }
    table = {
        "oldest_opset": int(heading[2]),
        "newest_opset": int(heading[3]),
    }
    return (
        json.dumps({"format": 1, "releases": {heading[1]: {**table, "operators": operators}}}, indent=0)
        + "\n"
    )


@click.command(help=__doc__)
@click.argument("page", type=click.File(encoding="utf-8"))
def main(page: TextIO) -> None:
    TARGETS["tensorrt"].path.write_text(render(page.read()), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
