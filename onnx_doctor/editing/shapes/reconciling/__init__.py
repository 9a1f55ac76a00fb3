"""Keeping the inference of onnx, which ONNX Runtime builds on, from misleading it about an edited model."""
