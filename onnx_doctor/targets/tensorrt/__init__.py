"""The ONNX parser of TensorRT."""
