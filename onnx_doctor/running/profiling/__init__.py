"""ONNX Runtime's profile of a model, in terms of the nodes of its file."""
