"""What `--ort` asks for: the installed ONNX Runtime, or the one that its two options name."""
