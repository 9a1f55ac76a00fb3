"""The Python entry point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from onnx_doctor.analysis.algebra.size_sets import Sizes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.storage.reader import ModelSource, open_model


def contract(
    model: ModelSource,
    *,
    dims: Mapping[str, Sizes] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Which inputs a path, a `ModelProto` or an `ir.Model` accepts, as `contract` prints it in JSON.

    The keywords are the command's options. Raises `ValueError` if they do not fit the model.
    """
    indexed = open_model(model)
    return Contract(analyse(indexed, Bindings.for_model(indexed, dims, input_shapes, input_values))).as_json()
