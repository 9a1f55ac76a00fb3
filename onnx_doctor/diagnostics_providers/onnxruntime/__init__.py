"""The `ORT` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class OnnxRuntimeCompatibilityLinter(BuiltinProvider):
    """Whether ONNX Runtime loads the model."""

    family = "ORT"
