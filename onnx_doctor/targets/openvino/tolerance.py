"""The breaches of the specification that OpenVINO puts up with."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from onnx_doctor.targets.target import read_table
from onnx_doctor.targets.tolerance import (
    Tolerance,
    anywhere,
    at_pad_with_axes,
    beside_other_opsets,
    except_at_inputs,
    in_main_graph,
)

if TYPE_CHECKING:
    from onnx_doctor.model.index import Node

TABLE = Path(__file__).with_name("table.json")
"""For each `domain:operator`, the opsets from which on it has a conversion rule (true) or has none."""


def _was_tried(node: Node) -> bool:
    """Then the table decides, and a refusal by it stays an error."""
    return f"{node.domain}:{node.op_type}" in read_table(TABLE)["operators"]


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
