"""Writes one release into the table of a provider, from a checkout of ONNX Runtime at that release.

    python -m tests.targets.tooling.regenerate.providers coreml onnxruntime/

The limits are C++. Compare `providers/NAME.py` by hand with what each operator's builder or support query checks.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import click

from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.onnxruntime.release import Row
from onnx_doctor.targets.target import parse_version, spell
from tests.targets.tooling.regenerate.onnxruntime import render_device

_FACTORIES = {"coreml": "coreml/builders/op_builder_factory.cc", "qnn": "qnn/builder/op_builder_factory.cc"}
_BUILDER = re.compile(r'^\s*Create\w+OpBuilder\("(\w+)"', re.MULTILINE)
_DOMAIN = re.compile(r"\|\*\*Operator Domain:\*\* \*([\w.]+)\*")
_KERNEL = re.compile(r"\|(\w*)\|.*\|(\d+)\+\|(.*)\|$")
_CONSTRAINT = re.compile(r"\*\*(\w+)\*\* = ([^<]+)")


def operators(factory: str) -> list[str]:
    return sorted(set(_BUILDER.findall(factory)))


def directml_kernels(page: str) -> Iterator[Row]:
    """From the page that the runtime's build writes from its registry. Each kernel serves one version."""
    section = page.partition("## Operators implemented by DmlExecutionProvider")[2].partition("\n## ")[0]
    domain = op_type = ""
    for line in section.splitlines():
        if heading := _DOMAIN.match(line):
            domain = "" if heading[1] == "ai.onnx" else heading[1]
        elif row := _KERNEL.match(line):
            op_type = row[1] or op_type
            types = {
                variable: " ".join(
                    re.sub(r"^tensor\((\w+)\)$", r"\1", each) for each in text.strip().split(", ")
                )
                for variable, text in _CONSTRAINT.findall(row[3])
            }
            yield [domain, op_type, int(row[2]), None, types]
        elif line.count("**") > 2 and " = " in line:
            raise click.ClickException(f"This kernel is written in an unknown way: {line}")


@click.command(help=__doc__)
@click.argument("provider", type=click.Choice([*_FACTORIES, "directml"]))
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(provider: str, checkout: Path) -> None:
    path = TARGETS[f"onnxruntime-{provider}"].path
    release = spell(parse_version((checkout / "VERSION_NUMBER").read_text("utf-8")))
    if provider == "directml":
        page = (checkout / "docs/OperatorKernels.md").read_text("utf-8")
        text = render_device({release: list(directml_kernels(page))})
    else:
        factory = (checkout / "onnxruntime/core/providers" / _FACTORIES[provider]).read_text("utf-8")
        releases = json.loads(path.read_bytes())["releases"] if path.exists() else {}
        text = (
            json.dumps({"format": 1, "releases": {**releases, release: operators(factory)}}, indent=0) + "\n"
        )
    path.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    main()
