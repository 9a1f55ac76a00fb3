"""What goes wrong on the way to onnx-ir."""


class UnrepresentableError(ValueError):
    """onnx-ir cannot hold the model."""
