"""The `ONNX` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class OnnxSpecProvider(BuiltinProvider):
    """The specification: structure, schemas, attributes, functions, control flow, external data."""

    family = "ONNX"
