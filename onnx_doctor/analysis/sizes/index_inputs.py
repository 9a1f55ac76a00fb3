"""Integer inputs whose elements index a table, as token ids do."""

from __future__ import annotations

from typing import NamedTuple

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, KEEPING_ALL
from onnx_doctor.analysis.structure.data_flow import is_fed, lineage
from onnx_doctor.analysis.value_facts import INDEX_TYPES
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Node, Value

_LOOKUPS = {
    ("", "Gather"): {1: 0},
    ("", "GatherElements"): {1: 0},
    ("", "RotaryEmbedding"): {3: 1},
    ("com.microsoft", "RotaryEmbedding"): {1: 2},
    ("com.microsoft", "GatherBlockQuantized"): {1: 0},
    ("com.microsoft", "EmbedLayerNormalization"): {0: 2, 1: 4, 8: 3},
}
"""For each operand that holds indices, the operand that is the table."""


class Lookup(NamedTuple):
    rows: int
    node: Node
    table: str

    @property
    def text(self) -> str:
        return f"values 0..{self.rows - 1}"


def index_inputs(analysis: Analysis) -> dict[str, Lookup]:
    """By input, the smallest table that it indexes."""
    found: dict[str, Lookup] = {}
    for (domain, op_type), tables in _LOOKUPS.items():
        nodes = (node for node in analysis.model.nodes_by_op.get(op_type, ()) if node.is_op(op_type, domain))
        for op in (op for node in nodes for op in analysis.ops(node)):
            for position, table in tables.items():
                source = _input_behind(analysis, op.node.inputs[position]) if op.has(position) else None
                rows = op.dim(table, _axis(op))
                if (
                    source
                    and isinstance(rows, int)
                    and (source.name not in found or rows < found[source.name].rows)
                ):
                    found[source.name] = Lookup(rows, op.node, op.node.input_names[table])
    return {port.name: found[port.name] for port in analysis.model.graph.inputs if port.name in found}


def _axis(op: Op) -> int:
    return int(op.attribute("gather_axis" if op.node.domain else "axis", 0))


def _input_behind(analysis: Analysis, value: Value | None) -> Value | None:
    if value is None:
        return None
    *between, first = lineage(value, KEEPING_ALL | CASTS)
    if not (is_fed(first) and first.graph.is_main and analysis.info(first).dtype in INTEGERS):
        return None
    return first if all(analysis.info(each).dtype in INDEX_TYPES for each in between) else None
