"""The breaches of the specification with which both versions of OpenCV run a model."""

from pathlib import Path

from onnx_doctor.targets.tolerance import (
    Tolerance,
    anywhere,
    at_pad_with_axes,
    except_at_inputs,
    in_main_graph,
    where_tried,
)

_was_tried = where_tried(Path(__file__).with_name("table.json"))

TOLERANCE: Tolerance = {
    "declared-shape-mismatch": except_at_inputs,
    "declared-type-mismatch": except_at_inputs,
    "deprecated-op": _was_tried,
    "unregistered-op": _was_tried,
    "empty-graph-name": in_main_graph,
    "inference-failure": at_pad_with_axes,
    "duplicate-metadata-keys": anywhere,
    "externally-stored-tensor-has-data": anywhere,
    "initializer-not-an-input": anywhere,
    "unknown-attribute": anywhere,
}
