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


def _used(node: Node) -> Iterator[Value]:
    return (value for value in node.outputs if value and (value.consumers or value.is_output))
