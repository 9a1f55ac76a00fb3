"""The breaches of the specification that ONNX Runtime puts up with. A test runs each of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from onnx_doctor.targets.tolerance import (
    Tolerance,
    anywhere,
    beside_other_opsets,
    except_at_inputs,
    in_main_graph,
)

if TYPE_CHECKING:
    from onnx_doctor.model.index import Declaration, Node, Value


def _is_in_own_domain(node: Node) -> bool:
    """It imports the domains that it has operators in by itself."""
    return node.domain in ("com.microsoft", "ai.onnx.ml") and node.graph.root.is_main and not node.function


def _is_constant(declared: Declaration | Value) -> bool:
    value: Any = getattr(declared, "value", declared)
    return except_at_inputs(declared) and value is not None and value.constant is not None


def _takes_flat_signal(node: Node) -> bool:
    """Its own inference does not ask for the last axis of a real signal, which PyTorch leaves out."""
    if getattr(node, "op_type", None) != "STFT" or node.domain:
        return False
    return all(
        value is None or (value.constant is not None and not value.constant.dims)
        for value in node.inputs[1::2]
    )


TOLERANCE: Tolerance = {
    "inference-failure": _takes_flat_signal,
    # It hands subgraphs to onnx's checker.
    "unsorted-graph-nodes": in_main_graph,
    "empty-graph-name": in_main_graph,
    # Where its own inference disagrees with a declaration, it believes neither.
    "declared-shape-mismatch": except_at_inputs,
    "missing-opset-for-domain": _is_in_own_domain,
    "missing-default-opset": beside_other_opsets,
    # Its own schemas decide on these four, and a refusal by them stays an error.
    "deprecated-op": anywhere,
    "function-opset-mismatch": anywhere,
    "unknown-attribute": anywhere,
    "unregistered-op": anywhere,
    "default-domain-spelling": anywhere,
    "duplicate-metadata-keys": anywhere,
    "empty-initializer-name": anywhere,
    "external-data-link": anywhere,
    "externally-stored-tensor-has-data": anywhere,
    "function-duplicate-attributes": anywhere,
    "graph-input-missing-shape": anywhere,
    "graph-output-missing-shape": anywhere,
    "graph-output-missing-type": anywhere,
    "initializer-not-an-input": anywhere,
    "ir-version-too-low": anywhere,
    "non-unique-initializer-name": anywhere,
    "sparse-indices-not-lexicographic": anywhere,
    "unexpected-opset-import": anywhere,
    "unsorted-sparse-indices": anywhere,
}
WEB_TOLERANCE: Tolerance = {**TOLERANCE, "declared-shape-mismatch": _is_constant}
"""In a browser, a declaration that disagrees with inference stops it. It infers nothing for a constant."""
