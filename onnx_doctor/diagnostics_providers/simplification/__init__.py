"""The `SIM` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class SimplificationProvider(BuiltinProvider):
    """Things to remove."""

    family = "SIM"
