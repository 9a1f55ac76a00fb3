"""What a CPU kernel refuses although the node is valid. Each limit was tried on every known release."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.onnxruntime.limits import (
    attention,
    contrib,
    operands,
    packed_weights,
    resizing,
    standard,
    windows,
)
from onnx_doctor.targets.onnxruntime.limits.registry import LIMITS
from onnx_doctor.targets.target import Refusal

__all__ = [
    "LIMITS",
    "attention",
    "contrib",
    "limits_of",
    "operands",
    "packed_weights",
    "resizing",
    "standard",
    "windows",
]


def limits_of(op: Op, on_cpu_kernel: bool) -> Iterator[Refusal]:
    """The node must fit the runtime's schema, so that its attributes have the right types."""
    if any(attribute.reference for attribute in op.attributes.values()):  # outside a function: no value
        return
    for find, of_cpu_kernel in LIMITS.get((op.node.domain, op.node.op_type), ()):
        if on_cpu_kernel or not of_cpu_kernel:
            yield from find(op)
