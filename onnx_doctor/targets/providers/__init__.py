"""Execution providers of ONNX Runtime whose facts come from their source, since none could be run."""
