"""The `ML` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class MachineLearningProvider(BuiltinProvider):
    """The operators of `ai.onnx.ml`."""

    family = "ML"
