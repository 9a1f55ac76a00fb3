"""Rewrites OpenCV's table by offering a bare node of every operator to the real OpenCV.

    python -m tests.targets.tooling.regenerate.opencv 4.14 5.1

The arguments are all the releases that the table is to have. The operators are those of the installed onnx
and of the newest ONNX Runtime on record.
"""

import json
import re
import tempfile
from pathlib import Path

import click
import numpy as np
import onnx
from onnx import ModelProto, TensorProto, helper

from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import Operator
from tests.targets.tooling.judges import ask_opencv
from tests.targets.tooling.samples import save_each
from tests.targets.tooling.trials import save_trial

_SHAPE = (1, 1, 2, 2)
_NO_LAYER = re.compile("Can't create layer|Unsupported operations")


def _operators() -> list[Operator]:
    release = known_releases()[max(known_releases())]
    others = {(domain, name) for domain in ("", "com.microsoft") for name in release.operators(domain)}
    return sorted(others | {(each.domain, each.name) for each in onnx.defs.get_all_schemas()})


def _bare(domain: str, op_type: str) -> ModelProto:
    """It goes by the name alone. If it knows the operator, it has other complaints about such a node."""
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, _SHAPE)] for name in "xy"]
    graph = helper.make_graph([helper.make_node(op_type, ["x"], ["y"], domain=domain)], "bare", *ports)
    opsets = [helper.make_opsetid(*each) for each in {domain: 1, "": 20}.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def _lacking(version: str) -> list[str]:
    operators = _operators()
    with tempfile.TemporaryDirectory() as name:
        models = save_each([_bare(*each) for each in operators], Path(name))
        for path in models:  # version 5 complains only when it is fed
            save_trial(path, {"x": np.ones(_SHAPE, np.float32)}, {"y": None})
        rulings = zip(operators, ask_opencv(version, models, Path(name)), strict=True)
        return [
            ":".join(each) for each, said in rulings if _NO_LAYER.search(said.refusal or said.failure or "")
        ]


@click.command(help=__doc__)
@click.argument("versions", nargs=-1, required=True)
def main(versions: tuple[str, ...]) -> None:
    lacking = {version: _lacking(version) for version in versions}
    names = map(":".join, _operators())
    having = {name: [version for version in versions if name not in lacking[version]] for name in names}
    lines = ",\n".join(f'"{name}":{json.dumps(own)}' for name, own in having.items())
    text = f'{{"format":1,"releases":{json.dumps(versions)},"operators":{{\n{lines}\n}}}}\n'
    TARGETS["opencv"].path.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    main()
