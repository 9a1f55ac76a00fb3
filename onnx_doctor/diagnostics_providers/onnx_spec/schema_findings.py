"""Findings that rest on what the installed onnx knows of an operator."""

from collections.abc import Callable

from onnx_doctor.analysis.schemas import LATEST_OPSETS
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node


def schema_finding(node: Node, message: str, fix: Callable[[Editor], object] | None = None) -> Finding:
    """Only a warning, with no fix, where the node's opset is newer: the operator may have changed since."""
    if node.domain in LATEST_OPSETS and (node.opset or 0) > LATEST_OPSETS[node.domain]:
        return Finding(
            node,
            f"{message} The installed onnx knows opsets up to {LATEST_OPSETS[node.domain]}.",
            severity="warning",
        )
    return Finding(node, message, fix=fix)
