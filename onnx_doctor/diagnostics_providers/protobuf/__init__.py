"""The `PB` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class ProtobufProvider(BuiltinProvider):
    """The protobuf encoding of tensors and attributes."""

    family = "PB"
