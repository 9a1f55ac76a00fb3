"""Why meeting a model's requirements may not be enough.

A node counts as decided only if all of its sizes are known, and `vetted.py` vouches for its operator at such
sizes. So an operator that forgets a requirement leaves a contract incomplete, and not wrong.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Comparison, Requirement
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.spans import span_of
from onnx_doctor.analysis.operators.table import UNCHANGING, Trait, is_among
from onnx_doctor.analysis.sizes import vetted
from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.analysis.value_facts import INDEX_TYPES
from onnx_doctor.model.index import Declaration, Graph, Node, Value
from onnx_doctor.text.wording import quote


class Undecided(NamedTuple):
    subject: Node | Declaration | Graph
    reason: str


def blind_spots(analysis: Analysis) -> Iterator[Undecided]:
    """Where sizes were lost from sight, so that what later nodes require of them is not known."""
    for port in analysis.model.graph.inputs:
        if port.value and port.value.consumers and analysis.main.info(port.value).is_vague:
            yield Undecided(port, f"The input {quote(port.name)} declares no shape.")
    for frames in analysis.frames.values():
        for frame in frames:
            if frame in analysis.live:
                yield from _blind_spots_in(frame)


def _blind_spots_in(frame: Frame) -> Iterator[Undecided]:
    for node in frame.graph.order:
        if any(info and info.is_vague for info in frame.operands(node)):
            continue
        if node in frame.skipped:
            yield Undecided(node, f"What {node.label} requires of sizes is not known.")
        elif vague := next((value for value in node.outputs if value and frame.info(value).is_vague), None):
            yield Undecided(
                node, f"The shape of {quote(vague.name)} does not follow from the sizes of the inputs."
            )
    for port in frame.graph.inputs if frame.graph.owner else ():
        if port.value and port.value.consumers and frame.info(port.value).is_vague:
            yield Undecided(port, f"The shape of {quote(port.name)} is not known in every iteration.")


def unstated(frame: Frame) -> Iterator[Requirement]:
    """A doubt wherever a node meets sizes at which its operator's requirements may not be all."""
    for node in frame.graph.order:
        if node not in frame.skipped and not node.function:
            op = frame.op(node)
            _doubt_unvetted(op)
            yield from op.requirements


def _doubt_unvetted(op: Op) -> None:
    for at in filter(op.has, range(len(op.inputs))):
        info = op.input(at)
        held = (*(info.items or ()), info.element or info)
        sizes = [size for each in held for size in each.shape or () if dims.symbols(size)]
        if sizes and not vetted.follows_shapes(op.node):
            op.doubt(f"may require more of the dynamic sizes of {op.label(at)} than is known.")
        elif not vetted.follows_empty(op.node, at):
            for size in sizes:
                message = f"may not take {op.label(at)} when that is empty."
                op.require(message, Comparison(1, "<=", size), cause=Cause.DOUBT)
        is_computed = info.dtype in INDEX_TYPES and any(map(dims.symbols, info.data or ()))
        if is_computed and not vetted.follows_elements(op.node):
            op.doubt(f"may require more of the sizes in {op.name(at)} than is known.")


def indexes_by_data(analysis: Analysis, node: Node) -> bool:
    """Whether only the values of inputs and constants decide if its indices are in range.

    That is not so for indices that a size goes into, or that add up along an axis.
    """
    indices = next((value for value in node.inputs[1:] if analysis.info(value).dtype in INDEX_TYPES), None)
    fed = fed_by_inputs(analysis.model)
    if indices is None or indices not in fed:
        return isinstance(analysis.info(node.inputs[0]).size, int)
    reached, seen = [indices], {indices}
    for value in reached:
        if (sources := _sources(analysis, value) if value in fed else []) is None:
            return False
        reached += [each for each in sources if each and each not in seen]
        seen.update(filter(None, sources))
    return fed[indices] == "values"


def _sources(analysis: Analysis, value: Value) -> list[Value | None] | None:
    """The values whose elements its own are made of, one by one. None if they are made in another way."""
    node, span = value.producer, span_of(analysis.info(value))
    if span and all(isinstance(end, int) and abs(end) < dims.LARGEST for end in (span.low, span.high)):
        return []
    if node is None:
        return [] if value.graph.is_main else None
    if is_among(node, UNCHANGING) or (node.is_op("TopK") and value is node.outputs[0]):
        return list(node.inputs[:1])
    if is_among(node, {"Pad"}):
        return list(node.inputs[:3:2])
    return list(node.inputs) if is_among(node, {Trait.ELEMENTWISE, "Concat"}) else None
