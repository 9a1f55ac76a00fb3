"""The `META` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class MetadataProvider(BuiltinProvider):
    """Interface and metadata hygiene."""

    family = "META"
