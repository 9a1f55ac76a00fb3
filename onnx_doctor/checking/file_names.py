"""Telling models and data files by their names."""

import re

EXTENSIONS = (".onnx", ".onnxtxt", ".onnxtext", ".onnxjson")
DATA_NAMES = r"[._]data(_\d+)?$|\.(bin|weights?|bias)$"
"""What exporters call data files. The hooks match the same."""


def has_model_name(name: str) -> bool:
    return name.lower().endswith(EXTENSIONS)


def has_data_name(name: str) -> bool:
    return bool(re.search(DATA_NAMES, name, re.IGNORECASE))
