"""The nodes that the runtime removes, so that they need no kernel."""

from collections.abc import Iterator

from onnx_doctor.model.index import Node, Value
from onnx_doctor.targets.uses import Site

_LONGEST_FOLDED_CHAIN = 16


def is_optimized_away(site: Site) -> bool:
    """Whether the runtime's basic optimizations remove the node before it looks for kernels."""
    node, op = site.node, site.op
    results = list(_used(node))
    passes_through = node.is_op("Identity") or node.is_op("Dropout")
    if node.is_op("Cast"):
        passes_through = op.input(0).dtype == op.attribute("to")
    if passes_through and all(value.index == 0 and not value.is_output for value in results):
        return True
    for _ in range(_LONGEST_FOLDED_CHAIN):  # folding a Shape takes along the nodes that only it needs
        if len(results) != 1 or results[0].is_output or len(results[0].consumers) != 1:
            return False
        reader, shape = results[0].consumers[0], site.frame.info(results[0]).shape
        if reader.is_op("Shape"):
            return shape is not None and all(isinstance(dim, int) for dim in shape)
        results = list(_used(reader))
    return False


def may_be_optimized_away(site: Site) -> bool:
    """Also where they remove or fuse such a node under conditions that are not followed here."""
    node, op = site.node, site.op
    if node.op_type in ("Identity", "Dropout") or is_optimized_away(site):
        return True
    readers = {reader.op_type for value in _used(node) for reader in value.consumers}
    if node.op_type == "Pad":
        return op.attribute("mode") == "constant" and bool(
            readers & {"Conv", "AveragePool", "MaxPool", "Cast"}
        )
    if node.op_type == "BatchNormalization":
        producers = {value.producer.op_type for value in node.inputs[:1] if value and value.producer}
        return bool(producers & {"Conv", "MatMul", "Reshape", "Transpose"})
    if node.op_type in ("Expand", "Slice"):
        shape = op.shape(0) or (None,)
        return shape == op.output().shape and all(isinstance(dim, int) for dim in shape)
    return node.op_type == "Not" and readers <= {"Where", "Cast"} and bool(readers)


def _used(node: Node) -> Iterator[Value]:
    return (value for value in node.outputs if value and (value.consumers or value.is_output))
