"""The `TYPE` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class TypeProvider(BuiltinProvider):
    """Types of operands, and declared against inferred types."""

    family = "TYPE"
