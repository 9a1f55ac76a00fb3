"""How the standard operators changed from opset to opset."""

from collections.abc import Callable
from functools import lru_cache

from onnx.defs import C

from onnx_doctor.analysis.signatures import Signature, signature
from onnx_doctor.model.index import Node

LATEST_OPSETS: dict[str, int] = {domain: last for domain, (_, last) in C.schema_version_map().items()}
"""For each standard domain, the newest opset that the installed onnx knows."""


@lru_cache(maxsize=1024)
def versions(domain: str, op_type: str) -> list[Signature]:
    """Each version of an operator, oldest first."""
    found: list[Signature] = []
    opset = LATEST_OPSETS.get(domain, 0)
    while opset > 0 and (formal := signature(domain, op_type, opset)):
        found.insert(0, formal)
        opset = formal.version - 1
    return found


def opsets_where(node: Node, holds: Callable[[Signature], bool]) -> str | None:
    """The nearest opsets in which that holds of the node's operator: `from opset 11`, `before opset 7`."""
    history, own = versions(node.domain, node.op_type), node.opset or 0
    for formal in history:
        if formal.version > own and not formal.deprecated and holds(formal):
            return f"from opset {formal.version}"
    for formal, successor in zip(history[-2::-1], history[::-1], strict=False):
        if successor.version <= own and holds(formal):
            return f"before opset {successor.version}"
    return None
