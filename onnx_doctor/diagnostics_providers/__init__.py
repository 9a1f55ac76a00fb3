"""The built-in providers, one package per rule family."""

from onnx_doctor.diagnostics_providers.files import FileProvider
from onnx_doctor.diagnostics_providers.metadata import MetadataProvider
from onnx_doctor.diagnostics_providers.ml import MachineLearningProvider
from onnx_doctor.diagnostics_providers.numerics import NumericsProvider
from onnx_doctor.diagnostics_providers.onnx_spec import OnnxSpecProvider
from onnx_doctor.diagnostics_providers.onnxruntime import OnnxRuntimeCompatibilityLinter
from onnx_doctor.diagnostics_providers.protobuf import ProtobufProvider
from onnx_doctor.diagnostics_providers.quantization import QuantizationProvider
from onnx_doctor.diagnostics_providers.shapes import ShapeProvider
from onnx_doctor.diagnostics_providers.simplification import SimplificationProvider
from onnx_doctor.diagnostics_providers.sparsity import SparsityAnalyzer
from onnx_doctor.diagnostics_providers.types import TypeProvider
from onnx_doctor.lint.builtin import BuiltinProvider

__all__ = [
    "OnnxRuntimeCompatibilityLinter",
    "OnnxSpecProvider",
    "ProtobufProvider",
    "SimplificationProvider",
    "SparsityAnalyzer",
]


def builtin_providers() -> list[BuiltinProvider]:
    return [
        FileProvider(),
        OnnxSpecProvider(),
        ProtobufProvider(),
        TypeProvider(),
        ShapeProvider(),
        QuantizationProvider(),
        MachineLearningProvider(),
        NumericsProvider(),
        SimplificationProvider(),
        MetadataProvider(),
        OnnxRuntimeCompatibilityLinter(),
        SparsityAnalyzer(),
    ]
