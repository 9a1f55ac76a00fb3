"""A model as a Graphviz drawing."""

from onnx_doctor.dot.api import to_dot

__all__ = ["to_dot"]
