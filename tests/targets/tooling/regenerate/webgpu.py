"""Rewrites both tables by offering every operator, version and type to the real thing in Chromium.

    python -m tests.targets.tooling.regenerate.webgpu 1.30 1.31

The arguments are all the releases that the table is to have, oldest first.
"""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
from onnx import ModelProto, TensorProto, helper

from onnx_doctor.targets.onnxruntime.release import Row
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import parse_version
from onnx_doctor.targets.web.webgpu import CPU_TABLE, TABLE
from tests.targets.tooling.judges import ask_webgpu
from tests.targets.tooling.regenerate.onnxruntime import render_device
from tests.targets.tooling.regenerate.webgpu_cpu_kernels import read_cpu_kernels
from tests.targets.tooling.samples import Sample, samples, save_each

_CANARY = "canary"
_NO_KERNEL = re.compile(r"kernel not found in registries for Op type: \w+ node name: (\w+)$")


def _with_canary(model: ModelProto) -> ModelProto:
    """A node that has no kernel. Its line in the log shows that the provider was asked at all."""
    model.graph.input.append(helper.make_tensor_value_info(_CANARY, TensorProto.FLOAT, [1, 1]))
    model.graph.node.append(helper.make_node("Inverse", [_CANARY], ["i"], _CANARY, domain="com.microsoft"))
    return model


def _as_products(taken: list[dict[str, str]]) -> list[dict[str, str]]:
    """Few rows that allow the same combinations: those that differ in one variable become one."""
    for variable in list(taken[0]) if taken else ():
        merged: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for types in taken:
            others = tuple(each for each in sorted(types.items()) if each[0] != variable)
            merged.setdefault(others, []).append(types[variable])
        taken = [{**dict(others), variable: " ".join(sorted(own))} for others, own in merged.items()]
    return taken


def _rows(sample: Sample, lacking: set[str]) -> Iterator[Row]:
    formal = sample.signature
    taken = [types for number, types in enumerate(sample.combinations) if str(number) not in lacking]
    if _CANARY not in lacking:
        click.echo(f"Not known, so taken to have a kernel: {formal.op_type}-{formal.version}")
        taken = [{}]
    for types in _as_products(taken):
        # A variable that was tried with one type only is left free.
        tried = {
            key: own for key, own in types.items() if len({each[key] for each in sample.combinations}) > 1
        }
        yield [formal.domain, formal.op_type, formal.version, formal.version, tried]


def _lacking(tried: list[Sample], version: str) -> list[set[str]]:
    """For each, the names of the nodes that have no kernel."""
    with tempfile.TemporaryDirectory() as name:
        models = save_each([_with_canary(each.model()) for each in tried], Path(name))
        rulings = ask_webgpu(version, models, Path(name), "disabled")
        return [{found[1] for found in map(_NO_KERNEL.search, each.log) if found} for each in rulings]


def read_kernels(version: str) -> list[Row]:
    every = samples(known_releases()[parse_version(version)])
    tried = [each for each in every if each.combinations and each.signature.domain != "ai.onnx.ml"]
    answers = list(zip(tried, _lacking(tried, version), strict=True))
    # Inference may have wanted an operand that the schema calls optional.
    again = [each.in_full() for each, lacking in answers if _CANARY not in lacking]
    answers = [(each, lacking) for each, lacking in answers if _CANARY in lacking]
    answers += zip(again, _lacking(again, version), strict=True)
    return [row for sample, lacking in answers for row in _rows(sample, lacking)]


@click.command(help=__doc__)
@click.argument("versions", nargs=-1, required=True)
def main(versions: tuple[str, ...]) -> None:
    TABLE.write_text(render_device({each: read_kernels(each) for each in versions}), "utf-8", newline="\n")
    on_cpu = {each: read_cpu_kernels(known_releases()[parse_version(each)], each) for each in versions}
    CPU_TABLE.write_text(render_device(on_cpu), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
