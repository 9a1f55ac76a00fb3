"""What each release of ONNX Runtime loads and runs."""
