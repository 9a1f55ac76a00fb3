"""The `FILE` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class FileProvider(BuiltinProvider):
    """The file is not a readable model, or could not be checked in full."""

    family = "FILE"
