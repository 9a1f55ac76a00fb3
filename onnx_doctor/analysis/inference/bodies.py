"""What If, Loop and Scan ask of their subgraphs alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.faults import FaultKind, Halt
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import NOTHING, Info, tensor, types_clash
from onnx_doctor.model.index import Declaration, Graph
from onnx_doctor.text.wording import counted, listing, quote


class Bodies(NamedTuple):
    """What an operator with subgraphs gets from the evaluator."""

    frame: Frame
    """The one that the node is in."""
    run_subgraph: Callable[[Graph, Sequence[Info]], Frame]
    declared: Callable[[Declaration], Info]
    follows_values: bool


def body_of(op: Op, name: str, inputs: int, outputs: int) -> Graph:
    graph = op.attribute(name)
    if not isinstance(graph, Graph) or graph.owner is not op.node:
        raise Halt  # passed in by a function's caller, with the caller's scope
    taken = graph.inputs
    if graph.model.lists_weights_as_inputs:
        taken = [port for port in taken if not (port.value and port.value.initializer)]
    for ports, wanted, noun in ((taken, inputs, "input"), (graph.outputs, outputs, "output")):
        if len(ports) != wanted:
            names = f" ({listing(quote(port.name) for port in ports)})" if ports else ""
            message = f"needs {counted(wanted, noun)} on its {name} {quote(graph.name)}"
            op.fail(FaultKind.BODY_SIGNATURE_MISMATCH, f"{message}, which has {len(ports)}{names}.")
    return graph


def single(op: Op, operand: int, what: str) -> None:
    message = f"needs one element as its {what}, but gets {op.label(operand)}."
    with suppress(Halt):  # the bodies can be inferred all the same
        op.equal(op.input(operand).size, 1, message, FaultKind.ELEMENT_COUNT_MISMATCH)


def carry(op: Op, position: int, before: Info, after: Info) -> Info:
    if before.kind == "optional" and after.kind not in ("optional", "unknown"):
        before = (before.element or NOTHING).without_shape()
    if types_clash(before, after):
        message = f"carries {op.name(position)} as {before.type_text}"
        op.report(FaultKind.BODY_TYPE_MISMATCH, f"{message}, but its body returns {after.type_text} for it.")
        return NOTHING
    return before


def stack(op: Op, info: Info, axis: int, length: Dim) -> Info:
    if info.kind not in ("tensor", "unknown"):
        op.fail(
            FaultKind.BODY_TYPE_MISMATCH, f"can only stack tensors, but its body returns {info.type_text}."
        )
    if info.shape is None:
        return info
    axis = op.axis(axis, len(info.shape) + 1, "the scan output axis")
    return tensor((*info.shape[:axis], length, *info.shape[axis:]), info.dtype)
