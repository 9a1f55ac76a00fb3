"""What onnxruntime-gpu has against a model."""

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.targets.cuda.limits import LIMITS
from onnx_doctor.targets.onnxruntime.refusals import of_release
from onnx_doctor.targets.onnxruntime.release import CUDA
from onnx_doctor.targets.onnxruntime.table import release_with
from onnx_doctor.targets.target import Refusal, Target


def refusals(analysis: Analysis, target: Target) -> list[Refusal]:
    return of_release(analysis, release_with(CUDA, target.path, target.resolved), CUDA, LIMITS)
