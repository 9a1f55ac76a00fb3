"""Where a runtime puts up with a breach of the specification."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx_doctor.targets.target import read_table

if TYPE_CHECKING:
    from onnx_doctor.model.index import Declaration, Function, Graph, Model, Node, Value

Tolerance = Mapping[str, Callable[[Any], bool]]
"""By the name of a rule, whether the runtime runs a model in spite of its finding about this subject."""

_INT32 = 6
"""`TensorProto.INT32`. Settings load this module, and must not load onnx."""


def anywhere(_: object) -> bool:
    return True


def in_main_graph(graph: Graph) -> bool:
    return graph.is_main


def except_at_inputs(declared: Declaration | Value | Node) -> bool:
    """A value stands for its `value_info`. A node is blamed only where it fails at the declared shapes."""
    return getattr(declared, "role", None) != "input" and not hasattr(declared, "op_type")


def at_pad_with_axes(node: Node) -> bool:
    """onnx's inference reads the axes only as int64, though the schema allows int32."""
    axes = node.inputs[3] if node.is_op("Pad") and node.inputs[3:] else None
    return bool(axes and axes.constant and axes.constant.dtype == _INT32)


def where_tried(table: Path) -> Callable[[Node], bool]:
    """For an operator in the table. That decides, and a refusal by it stays an error."""
    return partial(_is_in, table)


def _is_in(table: Path, node: Node) -> bool:
    return f"{node.domain}:{node.op_type}" in read_table(table)["operators"]


def beside_other_opsets(importer: Model | Function) -> bool:
    return importer.target_type == "model" and bool(importer.opsets)
