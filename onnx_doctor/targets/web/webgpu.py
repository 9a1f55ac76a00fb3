"""What the WebGPU bundle of onnxruntime-web has against a model."""

from functools import cache
from pathlib import Path

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.targets.onnxruntime.refusals import of_release
from onnx_doctor.targets.onnxruntime.release import CPU, WEBGPU, Release
from onnx_doctor.targets.onnxruntime.table import kernels_by_release, known_releases
from onnx_doctor.targets.ports import ports, refusal_of_port
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.targets.web.javascript import of_pooling, of_ports
from onnx_doctor.targets.web.shaders import LIMITS, of_float16

TABLE = Path(__file__).with_name("webgpu_table.json")
CPU_TABLE = Path(__file__).with_name("webgpu_cpu_table.json")
"""The bundle's CPU provider is smaller than that of the plain WebAssembly build."""


@cache
def _release(target: Target) -> Release:
    version = target.resolved
    kernels = {WEBGPU: kernels_by_release(TABLE)[version], CPU: kernels_by_release(CPU_TABLE)[version]}
    return known_releases()[version].rebuilt(kernels, target.title)


def refusals(analysis: Analysis, target: Target) -> list[Refusal]:
    optional = [
        refusal_of_port(port, info, f"a type that the WebGPU build of {target} does not have")
        for port, info in ports(analysis)
        if info.kind == "optional"
    ]
    found = of_release(analysis, _release(target), WEBGPU, LIMITS)
    return [
        *found,
        *of_pooling(analysis),
        *of_float16(analysis, found),
        *of_ports(analysis, target),
        *optional,
    ]
