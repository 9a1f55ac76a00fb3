"""What the WebAssembly build of onnxruntime-web has against a model."""

from functools import cache

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.targets.onnxruntime.refusals import of_release
from onnx_doctor.targets.onnxruntime.release import CPU, Release
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.targets.web.javascript import of_pooling, of_ports, of_size


@cache
def _release(target: Target) -> Release:
    return known_releases()[target.resolved].without_type("float4e2m1", target.title)


def refusals(analysis: Analysis, target: Target) -> list[Refusal]:
    # It needs no locale of the system.
    found = [
        each for each in of_release(analysis, _release(target), CPU, {}) if each.rule != "locale-required"
    ]
    return [*found, *of_pooling(analysis), *of_ports(analysis, target), *of_size(analysis.model, target)]
