"""Inputs for a model, the outputs that are right for them, and whether a runtime gave those."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from onnx_doctor.running.measures import difference, is_float
from tests.targets.tooling.answering import pack, pack_bytes, raw_bytes, trial_of, unpack

MIN_SNR = 35
"""In dB. The rounding of bfloat16 and the approximations of a GPU stay above it, and another formula does not."""
_NEGLIGIBLE = 1e-7
"""The usual absolute tolerance of onnx's tests. Rounding may turn a smaller result into 0."""


def _packed(value: Any) -> Any:
    if isinstance(value, dict):
        return None
    if value is None or isinstance(value, list):
        return value and [_packed(each) for each in value]
    array = numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
    if array.dtype.kind in "OUS":
        return pack(array)
    tensor = numpy_helper.from_array(array)
    name = TensorProto.DataType.Name(tensor.data_type).lower()
    return {**pack_bytes(name, array.shape, tensor.raw_data), "code": tensor.data_type}


def _unpacked(value: Any) -> Any:
    if value is None or isinstance(value, list):
        return value and [_unpacked(each) for each in value]
    if (array := unpack(value)) is not None:
        return array
    code = TensorProto.DataType.Value(value["type"].upper())
    tensor = TensorProto(data_type=code, dims=value["dims"], raw_data=raw_bytes(value))
    return numpy_helper.to_array(tensor).astype(np.float32)


def save_trial(model: Path, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
    parts = {"inputs": inputs, "outputs": outputs}
    trial = {part: {name: _packed(each) for name, each in values.items()} for part, values in parts.items()}
    trial_of(model).write_text(json.dumps(trial), "utf-8")


def _long_axes(array: Any) -> list[int]:
    return [size for size in array.shape if size != 1] if array.size else [0]


def _are_negligible(right: Any, got: Any) -> bool:
    is_alike = right.shape == got.shape and is_float(right) and is_float(got)
    return is_alike and all(np.abs(each).max(initial=0) < _NEGLIGIBLE for each in (right, got))


def deviation(model: Path, outputs: list[Any], *, keeps_ranks: bool = True) -> str | None:
    """How these outputs are wrong. Without `keeps_ranks`, axes of size 1 may come and go."""
    expected = json.loads(trial_of(model).read_text("utf-8"))["outputs"]
    if len(outputs) != len(expected):
        return f"There are {len(outputs)} outputs, and not {len(expected)}."
    for name, packed in zip(expected, outputs, strict=True):
        right, got = _unpacked(expected[name]), _unpacked(packed)
        is_tensor = isinstance(right, np.ndarray) and isinstance(got, np.ndarray)
        if is_tensor and not keeps_ranks and _long_axes(right) == _long_axes(got):
            got = got.reshape(right.shape)
        if is_tensor and _are_negligible(right, got):
            continue
        # Bytes are a rounded signal, and may be off by one.
        found = difference(right, got, MIN_SNR, labels=is_tensor and right.dtype.itemsize > 1)
        if not found.passes:
            return f"{name} {found.flaw or f'is at {found.level:.0f} dB'}"
    return None
