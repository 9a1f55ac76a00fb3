"""The `SP` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class SparsityAnalyzer(BuiltinProvider):
    """Tensors that are mostly zeros."""

    family = "SP"
