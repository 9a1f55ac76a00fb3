"""Counts that tracing froze, on an axis whose length depends on the data."""

from collections.abc import Iterator

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.standard.reshaping import known, listed
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.structure.data_flow import destinations, is_fed, origins, readers
from onnx_doctor.analysis.value_facts import Info, shape_text
from onnx_doctor.lint.checks import check, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node, Value

_FILTERS = ("NonZero", "NonMaxSuppression", "Compress", "Unique")
_TOP_K = "Write k = torch.minimum(torch.tensor(k), torch.as_tensor(x.shape[0])): min() is traced to a number."


@check("fixed-count-of-filtered", on=ops(*_FILTERS))
def fixed_count_of_filtered(source: Op, context: Context) -> Iterator[Finding]:
    node, analysis = source.node, context.analysis
    # Old exporters spell arange(n) as the NonZero of n ones.
    if not any(is_fed(value) for operand in node.inputs for value in origins(operand)):
        return

    def keeps_count(reader: Node, result: Value) -> bool:
        if reader.graph is not node.graph or reader.subgraphs or reader.op_type in (*_FILTERS, "Pad"):
            return False  # a branch may be guarded by the count, and padding may make up for it
        axis = _open_axis(analysis.info(result))
        joined = reader.inputs if reader.is_op("Concat") else ()
        return axis is not None and all(_open_axis(analysis.info(each)) == axis for each in joined)

    claimed = context.shared(_claimed)
    for value in destinations(node.outputs, keeps_count):
        axis = _open_axis(analysis.info(value))
        for reader in readers(value) if axis is not None else ():
            op = next(analysis.ops(reader), None) if reader.graph is node.graph else None
            if op and axis is not None and reader not in claimed and (demand := _demand(op, value, axis)):
                claimed.add(reader)
                message = (
                    f"{reader.label} {demand} axis {axis} of {op.label(reader.inputs.index(value))}, "
                    f"but the data decides how many {node.label} leaves there."
                )
                yield Finding(reader, message, _TOP_K if reader.is_op("TopK") else None)
                return


def _claimed(context: Context) -> set[Node]:
    """The nodes that are reported already. Several filters may lead to one."""
    return set()


def _open_axis(info: Info) -> int | None:
    """The only axis of unknown length. Of two, either could be the filtered one."""
    return info.shape.index(UNKNOWN) if info.shape and info.shape.count(UNKNOWN) == 1 else None


def _demand(op: Op, value: Value, axis: int) -> str | None:
    """What the node needs of that axis, in words that go before it."""
    node, rank = op.node, len(op.shape(op.node.inputs.index(value)) or ())
    if node.domain or node.function:
        return None
    is_along = op.attribute("axis", 0) in (axis, axis - rank)
    if is_among(node, {Trait.ELEMENTWISE, "Concat"}) and len(node.inputs) > 1:
        size = (
            UNKNOWN
            if node.op_type == "Concat" and is_along
            else (op.output().shape or (UNKNOWN,) * rank)[axis - rank]
        )
        return f"needs exactly {size} entries on" if isinstance(size, int) and size > 1 else None
    if node.inputs[0] is not value:
        return None
    if node.op_type == "TopK" and is_along:
        k = op.attribute("k") if op.version < 10 else op.scalar(1)
        return f"takes k={k} from" if isinstance(k, int) and k > 0 else None
    if node.op_type in ("Split", "SplitToSequence") and is_along:
        parts = known(listed(op, "split"))
        if parts and op.input(1).rank != 0:
            return f"takes the sizes {shape_text(parts)} from"
        is_even = parts == [] and len(node.outputs) > 1 and op.version < 18
        return f"makes {len(node.outputs)} equal parts of" if is_even else None
    if node.op_type == "Gather" and is_along:  # the first and the last need only that something is left
        farthest = max(op.numbers(1) or (0,), key=lambda index: max(index, ~index))
        return f"reads index {farthest} of" if farthest not in (0, -1) else None
    if node.op_type == "Reshape" and isinstance(size := op.output().size, int) and size > 1:
        return f"fixes the shape {shape_text(op.output().shape or ())}, and so the length of"
    return None
