"""What each release of ONNX Runtime can do. Nothing here imports onnx, or onnxruntime in this process."""
