"""The breaches of the specification that ONNX Runtime puts up with. A test runs each of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onnx_doctor.targets.target import Tolerance, anywhere

if TYPE_CHECKING:
    from onnx_doctor.model.index import Declaration, Graph, Node


def _is_main(graph: Graph) -> bool:
    """It hands subgraphs to onnx's checker."""
    return graph.is_main


def _is_last_word(entry: Declaration) -> bool:
    """An output of the model, which no node reads. Else the runtime may plan with the wrong shape."""
    is_output = getattr(entry, "role", "") == "output" and entry.graph.is_main
    return is_output and entry.value is not None and not entry.value.consumers


def _is_in_own_domain(node: Node) -> bool:
    """It imports the domains that it has operators in by itself."""
    return node.domain in ("com.microsoft", "ai.onnx.ml") and node.graph.root.is_main and not node.function


TOLERANCE: Tolerance = {
    "unsorted-graph-nodes": _is_main,
    "empty-graph-name": _is_main,
    "declared-shape-mismatch": _is_last_word,
    "missing-opset-for-domain": _is_in_own_domain,
    # It has operators and attributes that onnx lacks. A refusal by its own schemas stays an error.
    "unregistered-op": anywhere,
    "unknown-attribute": anywhere,
    "default-domain-spelling": anywhere,
    "duplicate-metadata-keys": anywhere,
    "empty-initializer-name": anywhere,
    "function-duplicate-attributes": anywhere,
    "graph-input-missing-shape": anywhere,
    "graph-output-missing-shape": anywhere,
    "graph-output-missing-type": anywhere,
    "initializer-not-an-input": anywhere,
    "ir-version-too-low": anywhere,
    "non-unique-initializer-name": anywhere,
    "unexpected-opset-import": anywhere,
}
