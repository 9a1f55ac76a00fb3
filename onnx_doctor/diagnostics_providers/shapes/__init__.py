"""The `SHAPE` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class ShapeProvider(BuiltinProvider):
    """Shapes and dynamic axes."""

    family = "SHAPE"
