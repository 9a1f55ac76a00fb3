"""Operators with bodies: If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.inference.bodies import Bodies, body_of, carry, single, stack
from onnx_doctor.analysis.inference.loops import loop
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import INDEX_TYPES, NOTHING, Info, either, shapes_clash, types_clash
from onnx_doctor.text.wording import counted, quote


def _if(op: Op, bodies: Bodies) -> list[Info]:
    graphs = [body_of(op, name, 0, len(op.node.outputs)) for name in ("then_branch", "else_branch")]
    if bodies.follows_values:
        single(op, 0, "condition")
    condition = op.scalar(0) if bodies.follows_values else UNKNOWN
    then, otherwise = bodies.frame.inner[op.node] = [bodies.run_subgraph(graph, []) for graph in graphs]
    then.runs, otherwise.runs = (
        (None, None) if isinstance(condition, Expr) else (bool(condition), not condition)
    )
    if isinstance(condition, Expr):
        then.entered, otherwise.entered = condition, 1 - condition
    outputs = []
    for name, a, b in zip(op.node.output_names, then.outputs, otherwise.outputs, strict=True):
        if types_clash(a, b):
            message = f"gives {quote(name)} as {a.type_text} if true, but as {b.type_text} if false."
            op.report(FaultKind.BODY_TYPE_MISMATCH, message)
            outputs.append(NOTHING)
        elif then.runs is None:
            if None not in (a.rank, b.rank) and a.rank != b.rank:
                op.report(
                    FaultKind.BRANCH_RANKS_DIFFER,
                    f"gives {quote(name)} as {a} from one branch and {b} from the other.",
                )
            outputs.append(
                _chosen(then.entered, a, b) if bodies.follows_values else either(a, b).without_data()
            )
        else:
            outputs.append(a if then.runs else b)
    return outputs


def _chosen(condition: Dim, a: Info, b: Info) -> Info:
    """`a` where `condition` is 1, and `b` where it is 0."""
    merged = either(a, b)
    if condition is UNKNOWN or merged.shape is None or a.shape is None or b.shape is None or a == b:
        return merged
    shape = tuple(y + condition * (x - y) for x, y in zip(a.shape, b.shape, strict=True))
    if a.data is None or b.data is None or a.shape != b.shape or a.dtype not in INDEX_TYPES:
        return merged._replace(shape=shape)
    return merged._replace(data=tuple(y + condition * (x - y) for x, y in zip(a.data, b.data, strict=True)))


def _scan(op: Op, bodies: Bodies) -> list[Info]:
    first = 1 if op.version < 9 else 0  # opset 8 has sequence lengths first, and a batch axis on everything
    scanned, outputs = op.attribute("num_scan_inputs"), len(op.node.outputs)
    states = len(op.inputs) - first - scanned
    if scanned < 1 or not 0 <= states <= outputs:
        ports = f"{counted(len(op.inputs) - first, 'input')} and {counted(outputs, 'output')}"
        op.fail(
            FaultKind.BODY_SIGNATURE_MISMATCH,
            f"has num_scan_inputs={scanned}, which does not fit its {ports}.",
        )
    graph = body_of(op, "body", states + scanned, outputs)
    for name in ("directions", "scan_input_directions", "scan_output_directions"):
        if not set(_per_port(op, name, outputs - states if "output" in name else scanned)) <= {0, 1}:
            op.fail(
                FaultKind.INVALID_ATTRIBUTE_VALUE,
                f"has {name}={op.attribute(name)}, but a direction is 0 or 1.",
            )
    inputs = [op.input(position).without_data() for position in range(first, len(op.inputs))]
    batch = op.dim(first, 0)
    if first:
        inputs = [info._replace(shape=info.shape[1:] if info.shape else None) for info in inputs]
    length: Dim = UNKNOWN
    for index, axis in enumerate(_per_port(op, "scan_input_axes", scanned), states):
        if (shape := inputs[index].shape) is not None:
            axis = op.axis(axis, len(shape), f"for {op.name(index + first)} the scan axis")
            message = (
                f"scans {op.label(index + first)} for {shape[axis]} steps, but other inputs for {length}."
            )
            length = op.equal(length, shape[axis], message)
            inputs[index] = inputs[index]._replace(shape=shape[:axis] + shape[axis + 1 :])
    (body,) = bodies.frame.inner[op.node] = [bodies.run_subgraph(graph, inputs)]
    trips = length * batch if first else length
    bodies.frame.trips[op.node] = trips
    body.entered = trips
    results = []
    for index, (before, after) in enumerate(zip(inputs[:states], body.outputs, strict=False)):
        results.append(carry(op, index + first, before, after))
        if shapes_clash(before, after):
            op.fail(
                FaultKind.DIMENSION_MISMATCH,
                f"carries {op.name(index + first)} as {before}, but its body returns {after}.",
            )
    axes = _per_port(op, "scan_output_axes", outputs - states)
    results += [stack(op, info, axis, length) for info, axis in zip(body.outputs[states:], axes, strict=True)]
    return [stack(op, info, 0, batch) for info in results] if first else results


def _sequence_map(op: Op, bodies: Bodies) -> list[Info]:
    graph = body_of(op, "body", len(op.inputs), len(op.node.outputs))
    inputs = [op.input(position) for position in range(len(op.inputs))]
    elements = [
        info.element or NOTHING if info.kind == "sequence" else info.without_data() for info in inputs
    ]
    (body,) = bodies.frame.inner[op.node] = [bodies.run_subgraph(graph, elements)]
    bodies.frame.trips[op.node] = UNKNOWN
    return [Info("sequence", element=info.without_data()) for info in body.outputs]


def _per_port(op: Op, name: str, count: int) -> Sequence[int]:
    values: Sequence[int] = op.attribute(name, [0] * count)
    if len(values) != count:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"needs {counted(count, 'value')} in {name}, but has {len(values)}.",
        )
    return values


BODIES: dict[str, Callable[[Op, Bodies], list[Info]]] = {
    "If": _if,
    "Loop": loop,
    "Scan": _scan,
    "SequenceMap": _sequence_map,
}
