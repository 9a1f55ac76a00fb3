"""The `ONNX` rules."""
