"""OpenVINO as a target."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.targets.onnxruntime.tolerance import TOLERANCE
from onnx_doctor.targets.target import (
    Refusal,
    Target,
    Tolerance,
    Version,
    anywhere,
    parse_version,
    read_table,
)

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

TABLE = Path(__file__).with_name("table.json")
"""For each `domain:operator`, the opsets from which on it has a conversion rule (true) or has none."""

_LIKE_ONNX_RUNTIME = (
    *("declared-shape-mismatch", "duplicate-metadata-keys", "empty-graph-name", "empty-initializer-name"),
    *(
        "graph-output-missing-shape",
        "graph-output-missing-type",
        "initializer-not-an-input",
        "ir-version-too-low",
    ),
    *("non-unique-initializer-name", "unexpected-opset-import", "unknown-attribute", "unsorted-graph-nodes"),
)
_TOLERANCE: Tolerance = {
    **{name: TOLERANCE[name] for name in _LIKE_ONNX_RUNTIME},
    "duplicate-node-name": anywhere,
    "unregistered-op": lambda node: f"{node.domain}:{node.op_type}" in read_table(TABLE)["operators"],
}


class OpenVino(Target):
    name = "openvino"
    title = "OpenVINO"
    verified = "Compared with the models that it reads and compiles for an x86-64 CPU."
    tolerance = _TOLERANCE

    @classmethod
    def versions(cls) -> Collection[Version]:
        return [parse_version(read_table(TABLE)["release"])]

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.openvino.refusals import refusals

        return [each.said_of(self) for each in refusals(analysis, read_table(TABLE)["operators"])]
