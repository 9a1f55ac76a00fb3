"""Sums by index that were exported as plain writes."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, KEEPING_ALL
from onnx_doctor.analysis.structure.data_flow import before, is_fed, origins, readers
from onnx_doctor.lint.checks import check, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor

_DISTINCT = frozenset({"Range", "TopK", "NonZero", "Unique", "NonMaxSuppression", "CumSum"})
"""Indices from these are taken not to repeat."""
_LARGEST_READ = 4096


@check("scatter-overwrites-sum", on=ops("ScatterElements", "ScatterND", "Scatter"))
def scatter_overwrites_sum(op: Op, context: Context) -> Iterator[Finding]:
    node, result = op.node, op.node.outputs[0]
    if not result or op.attribute("reduction", "none") != "none" or not _is_zeros(node.inputs[0]):
        return
    after = readers(result)
    if result.is_output or len(after) != 1 or not after[0].is_op("Add") or not _may_repeat(op):
        return
    message = (
        f"writes {op.name(2)} onto zeros without a reduction, and the result is added. "
        f"Where {op.name(1)} repeats an index, one update overwrites the others instead of adding to them."
    )
    yield Finding(node, f"{node.label} {message}")


def _is_zeros(value: Value | None) -> bool:
    value = before(value, KEEPING_ALL | CASTS)
    node: Node | None = value.producer if value else None
    if node and node.is_op("ConstantOfShape") and "value" not in node.attributes:
        return True
    stored = node.attribute("value") if node and node.is_op("ConstantOfShape") else value and value.constant
    elements = stored.values(_LARGEST_READ) if isinstance(stored, Tensor) else None
    return elements is not None and not any(elements)


def _may_repeat(op: Op) -> bool:
    shape = op.shape(1)
    if shape is not None:
        writes = shape[:-1] if op.node.op_type == "ScatterND" else (op.dim(1, op.attribute("axis", 0)),)
        if set(writes) <= {1}:
            return False
    source = before(op.node.inputs[1], KEEPING_ALL | CASTS)
    if source and (stored := source.constant):
        is_list = sum(size > 1 for size in stored.dims) == 1 and (
            op.node.op_type != "ScatterND" or op.dim(1, -1) == 1
        )
        indices = (stored.values(_LARGEST_READ) if is_list else None) or ()
        return len(set(indices)) < len(indices)
    return any(map(is_fed, origins(source, lambda node: node.op_type not in _DISTINCT)))
