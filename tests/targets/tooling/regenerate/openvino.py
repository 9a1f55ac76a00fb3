"""Rewrites OpenVINO's table by offering every version of every operator to the real OpenVINO.

    python -m tests.targets.tooling.regenerate.openvino 2026.5

The operators are those of the installed onnx and of the newest ONNX Runtime on record.
"""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import onnx

from onnx_doctor.analysis.schemas import signature
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.openvino.tolerance import TABLE
from tests.targets.tooling.judges import ask_openvino
from tests.targets.tooling.samples import Sample, samples, save_each


def _samples() -> Iterator[Sample]:
    """One node for each. Whether there is a rule for it does not depend on its types."""
    own = [
        signature(each.domain, each.name, each.since_version)
        for each in onnx.defs.get_all_schemas_with_history()
    ]
    standard = {(each.domain, each.op_type) for each in own if each}
    others = [each.signature for each in samples(known_releases()[max(known_releases())])]
    for formal in [
        *filter(None, own),
        *(each for each in others if (each.domain, each.op_type) not in standard),
    ]:
        yield Sample(formal, formal.version, [defaultdict(lambda: "float")])


def _lacks_rule(sample: Sample, refusal: str | None) -> bool:
    listed = re.search(r"No conversion rule found for operations: (.*)", refusal or "")
    return bool(listed and re.search(rf"(?<![\w:]){sample.signature.op_type}\b", listed[1]))


@click.command(help=__doc__)
@click.argument("version")
def main(version: str) -> None:
    tried = sorted(_samples(), key=lambda each: (each.signature.domain, each.signature.op_type, each.opset))
    operators: dict[str, dict[int, bool]] = {}
    with tempfile.TemporaryDirectory() as name:
        models = save_each([each.model() for each in tried], Path(name))
        for sample, ruling in zip(tried, ask_openvino(version, models, Path(name)), strict=True):
            history = operators.setdefault(f"{sample.signature.domain}:{sample.signature.op_type}", {})
            if [has_rule := not _lacks_rule(sample, ruling.refusal)] != list(history.values())[-1:]:
                history[sample.opset] = has_rule
    lines = ",\n".join(f'"{name}":{json.dumps(history)}' for name, history in operators.items())
    TABLE.write_text(
        f'{{"format":1,"releases":["{version}"],"operators":{{\n{lines}\n}}}}\n', "utf-8", newline="\n"
    )


if __name__ == "__main__":
    main()
