"""OpenVINO as a target."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.targets.target import Refusal, Target, Version, parse_version, read_table

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

TABLE = Path(__file__).with_name("table.json")
"""For each `domain:operator`, the opsets from which on it has a conversion rule (true) or has none."""


class OpenVino(Target):
    name = "openvino"
    title = "OpenVINO"
    verified = "Compared with the models that it reads and compiles for an x86-64 CPU."

    @classmethod
    def versions(cls) -> Collection[Version]:
        return [parse_version(read_table(TABLE)["release"])]

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.openvino.refusals import refusals

        return [each.said_of(self) for each in refusals(analysis, read_table(TABLE)["operators"])]
