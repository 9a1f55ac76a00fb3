"""The `QNT` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class QuantizationProvider(BuiltinProvider):
    """Scales and zero points."""

    family = "QNT"
