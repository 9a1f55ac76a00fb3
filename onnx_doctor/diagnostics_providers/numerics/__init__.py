"""The `NUM` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class NumericsProvider(BuiltinProvider):
    """Numerical hazards."""

    family = "NUM"
