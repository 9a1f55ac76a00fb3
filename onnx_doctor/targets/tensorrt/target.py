"""TensorRT as a target. No build of it could be asked, so nothing that it says is an error."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.targets.target import Refusal, Target, Version, parse_version, read_table

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis

TABLE = Path(__file__).with_name("table.json")


class TensorRt(Target):
    name = "tensorrt"
    title = "TensorRT"
    verified = "Not tested against TensorRT. Read from its parser's documentation, so warnings only."
    is_tested = False

    @classmethod
    def versions(cls) -> Collection[Version]:
        return [parse_version(read_table(TABLE)["release"])]

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        from onnx_doctor.targets.tensorrt.refusals import refusals

        return [
            each._replace(text=f"{each.text} Not tested against TensorRT.", fails="maybe").said_of(self)
            for each in refusals(analysis, read_table(TABLE))
        ]
