"""Writes one release into TensorRT's table, from `docs/operators.md` of a checkout of onnx-tensorrt.

    python -m tests.targets.tooling.regenerate.tensorrt onnx-tensorrt/docs/operators.md

The restrictions in its last column are prose. Compare `tensorrt/limits.py` with them by hand.
"""

import json
import re
from typing import Any, TextIO

import click

from onnx_doctor.targets.names import TARGETS

_HEADING = re.compile(r"TensorRT (\d+\.\d+) supports .*?(?:opset (\d+) to|up to) opset (\d+)", re.IGNORECASE)
_TYPE = re.compile(r"\b(?:DOUBLE|BOOL|U?INT\d+|FP\d+|BF16)\b")
_SUPPORTED = re.compile(r"^\| *(\w+) *\| *Y *\|([^|\n]*)", re.MULTILINE)
_SPELLING = {
    "FP32": "float",
    "FP16": "float16",
    "BF16": "bfloat16",
    "FP8": "float8e4m3fn",
    "FP4": "float4e2m1",
}


def _spelled(names: list[str]) -> str:
    return " ".join(_SPELLING.get(each, each.lower()) for each in dict.fromkeys(names))


def releases(page: str) -> dict[str, Any]:
    """The one that the page is about."""
    if not (heading := _HEADING.search(page)):
        raise click.ClickException("The page does not say which TensorRT and which opsets it is about.")
    facts = {
        "oldest_opset": heading[2] and int(heading[2]),
        "newest_opset": int(heading[3]),
        "types": _spelled(sorted(_TYPE.findall(page))),
        "operators": {
            name: _spelled(_TYPE.findall(types)) for name, types in sorted(_SUPPORTED.findall(page))
        },
    }
    return {heading[1]: facts}


@click.command(help=__doc__)
@click.argument("page", type=click.File(encoding="utf-8"))
def main(page: TextIO) -> None:
    path = TARGETS["tensorrt"].path
    table = json.loads(path.read_bytes())
    table["releases"] |= releases(page.read())
    path.write_text(json.dumps(table, indent=0) + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    main()
