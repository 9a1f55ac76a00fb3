"""The breaches of the specification that OpenVINO puts up with."""

from pathlib import Path

from onnx_doctor.targets.tolerance import (
    Tolerance,
    anywhere,
    at_pad_with_axes,
    beside_other_opsets,
    except_at_inputs,
    in_main_graph,
    where_tried,
)

TABLE = Path(__file__).with_name("table.json")
"""For each `domain:operator`, the opsets from which on it has a conversion rule (true) or has none."""


_was_tried = where_tried(TABLE)

TOLERANCE: Tolerance = {
    "unsorted-graph-nodes": in_main_graph,
    "empty-graph-name": in_main_graph,
    "deprecated-op": _was_tried,
    "missing-opset-for-domain": _was_tried,
    "unregistered-op": _was_tried,
    "declared-type-mismatch": except_at_inputs,
    "missing-default-opset": beside_other_opsets,
    "inference-failure": at_pad_with_axes,
    "declared-shape-mismatch": anywhere,
    "duplicate-metadata-keys": anywhere,
    "duplicate-node-name": anywhere,
    "empty-initializer-name": anywhere,
    "external-data-link": anywhere,
    "externally-stored-tensor-has-data": anywhere,
    "graph-output-missing-shape": anywhere,
    "graph-output-missing-type": anywhere,
    "initializer-not-an-input": anywhere,
    "ir-version-too-low": anywhere,
    "non-unique-initializer-name": anywhere,
    "output-needs-identity": anywhere,
    "unexpected-opset-import": anywhere,
    "unknown-attribute": anywhere,
}
