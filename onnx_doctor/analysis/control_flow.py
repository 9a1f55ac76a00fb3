"""Operators with bodies: If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from onnx import TensorProto

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.dims import UNKNOWN, Dim, Expr
from onnx_doctor.analysis.faults import Halt
from onnx_doctor.analysis.frames import Frame
from onnx_doctor.analysis.info import NOTHING, Info, either, shapes_clash, tensor, types_clash
from onnx_doctor.analysis.op import Op
from onnx_doctor.model.index import Graph
from onnx_doctor.model.text import counted, listing, quote

if TYPE_CHECKING:
    from onnx_doctor.analysis.evaluation import Evaluation

_WIDENINGS = 3


def _if(op: Op, frame: Frame, evaluation: Evaluation) -> list[Info]:
    graphs = [_body(op, name, 0, len(op.node.outputs)) for name in ("then_branch", "else_branch")]
    if not evaluation.as_checker:
        _single(op, 0, "condition")
    condition = UNKNOWN if evaluation.as_checker else op.scalar(0)
    then, otherwise = frame.inner[op.node] = [evaluation.run_subgraph(frame, graph, []) for graph in graphs]
    then.runs, otherwise.runs = (
        (None, None) if isinstance(condition, Expr) else (bool(condition), not condition)
    )
    outputs = []
    for name, a, b in zip(op.node.output_names, then.outputs, otherwise.outputs, strict=True):
        if types_clash(a, b):
            message = f"gives {quote(name)} as {a.type_text} if true, but as {b.type_text} if false."
            op.report("body-type-mismatch", message)
            outputs.append(NOTHING)
        elif then.runs is None:
            if None not in (a.rank, b.rank) and a.rank != b.rank:
                op.report(
                    "branch-ranks-differ",
                    f"gives {quote(name)} as {a} from one branch and {b} from the other.",
                )
            outputs.append(either(a, b).without_data() if evaluation.as_checker else either(a, b))
        else:
            outputs.append(a if then.runs else b)
    return outputs


def _loop(op: Op, frame: Frame, evaluation: Evaluation) -> list[Info]:
    initial = [op.input(position).without_data() for position in range(2, len(op.inputs))]
    if len(op.node.outputs) < len(initial):
        message = (
            f"carries {counted(len(initial), 'value')} but has {counted(len(op.node.outputs), 'output')}."
        )
        op.fail("body-signature-mismatch", message)
    graph = _body(op, "body", len(initial) + 2, len(op.node.outputs) + 1)
    if not evaluation.as_checker:
        _single(op, 0, "trip count")
        _single(op, 1, "condition")
    counter, condition = (evaluation.declarations.shape_of(port).shape for port in graph.inputs[:2])
    fixed = [tensor(counter, TensorProto.INT64), tensor(condition, TensorProto.BOOL)]
    port = graph.inputs[1]
    if (
        not op.has(1)
        and port.value
        and port.value.consumers
        and evaluation.declarations.shape_of(port) == NOTHING
    ):
        op.report(
            "body-signature-mismatch", f"has no condition, so its body must give {quote(port.name)} a type."
        )
    if evaluation.as_checker:
        fixed[1] = op.input(1).without_data()
    elif fixed[1].size == 1:
        fixed[1] = fixed[1]._replace(data=(True,))  # or the body would not be running

    carried = [info.without_shape() for info in initial] if evaluation.as_checker else initial
    for attempt in range(_WIDENINGS + 1):
        body = evaluation.run_subgraph(frame, graph, fixed + carried)
        widened = [
            before if types_clash(before, after) else either(before, after.without_data())
            for before, after in zip(carried, body.outputs[1:], strict=False)
        ]
        if widened == carried:
            break
        carried = widened if attempt < _WIDENINGS - 1 else [info.without_shape() for info in widened]
    frame.inner[op.node] = [body]

    keeps_going, *results = body.outputs
    if types_clash(keeps_going, tensor(None, TensorProto.BOOL)) and not evaluation.as_checker:
        op.report(
            "body-type-mismatch", f"needs a bool as its body's first output, not {keeps_going.type_text}."
        )
    starts = op.scalar(1) if op.has(1) else True
    trips: Dim = UNKNOWN
    if not evaluation.as_checker and starts is not UNKNOWN:
        trips = 0 if not starts else dims.maximum(op.scalar(0), 0) if _is_true(keeps_going) else UNKNOWN
    frame.trips[op.node] = trips
    body.runs = trips != 0
    finals = [_carry(op, index + 2, *pair) for index, pair in enumerate(zip(carried, results, strict=False))]
    stacked = [_stack(op, info, 0, trips) for info in results[len(carried) :]]
    # Without an iteration, a runtime has no shape to give to what it stacks.
    return finals + [info.without_shape() if trips == 0 else info for info in stacked]


def _scan(op: Op, frame: Frame, evaluation: Evaluation) -> list[Info]:
    first = 1 if op.version < 9 else 0  # opset 8 has sequence lengths first, and a batch axis on everything
    scanned, outputs = op.attribute("num_scan_inputs"), len(op.node.outputs)
    states = len(op.inputs) - first - scanned
    if scanned < 1 or not 0 <= states <= outputs:
        ports = f"{counted(len(op.inputs) - first, 'input')} and {counted(outputs, 'output')}"
        op.fail("body-signature-mismatch", f"has num_scan_inputs={scanned}, which does not fit its {ports}.")
    graph = _body(op, "body", states + scanned, outputs)
    for name in ("directions", "scan_input_directions", "scan_output_directions"):
        if not set(_per_port(op, name, outputs - states if "output" in name else scanned)) <= {0, 1}:
            op.fail("invalid-attribute-value", f"has {name}={op.attribute(name)}, but a direction is 0 or 1.")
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
    (body,) = frame.inner[op.node] = [evaluation.run_subgraph(frame, graph, inputs)]
    trips = length * batch if first else length
    frame.trips[op.node] = trips
    results = []
    for index, (before, after) in enumerate(zip(inputs[:states], body.outputs, strict=False)):
        results.append(_carry(op, index + first, before, after))
        if shapes_clash(before, after):
            op.fail(
                "dimension-mismatch",
                f"carries {op.name(index + first)} as {before}, but its body returns {after}.",
            )
    axes = _per_port(op, "scan_output_axes", outputs - states)
    results += [
        _stack(op, info, axis, length) for info, axis in zip(body.outputs[states:], axes, strict=True)
    ]
    return [_stack(op, info, 0, batch) for info in results] if first else results


def _sequence_map(op: Op, frame: Frame, evaluation: Evaluation) -> list[Info]:
    graph = _body(op, "body", len(op.inputs), len(op.node.outputs))
    inputs = [op.input(position) for position in range(len(op.inputs))]
    elements = [
        info.element or NOTHING if info.kind == "sequence" else info.without_data() for info in inputs
    ]
    (body,) = frame.inner[op.node] = [evaluation.run_subgraph(frame, graph, elements)]
    frame.trips[op.node] = UNKNOWN
    return [Info("sequence", element=info.without_data()) for info in body.outputs]


def _body(op: Op, name: str, inputs: int, outputs: int) -> Graph:
    graph = op.attribute(name)
    if not isinstance(graph, Graph) or graph.owner is not op.node:
        raise Halt  # passed in by a function's caller, with the caller's scope
    taken = graph.inputs
    if graph.model.proto.ir_version < 4:  # initializers had to be listed as inputs
        taken = [port for port in taken if not (port.value and port.value.initializer)]
    for ports, wanted, noun in ((taken, inputs, "input"), (graph.outputs, outputs, "output")):
        if len(ports) != wanted:
            names = f" ({listing(quote(port.name) for port in ports)})" if ports else ""
            message = f"needs {counted(wanted, noun)} on its {name} {quote(graph.name)}"
            op.fail("body-signature-mismatch", f"{message}, which has {len(ports)}{names}.")
    return graph


def _single(op: Op, operand: int, what: str) -> None:
    size = op.input(operand).size
    if isinstance(size, int) and size != 1:
        message = f"needs one element as its {what}, but gets {op.label(operand)}."
        op.report("element-count-mismatch", message)


def _is_true(info: Info) -> bool:
    return (
        info.data is not None and len(info.data) == 1 and info.data[0] is not UNKNOWN and bool(info.data[0])
    )


def _carry(op: Op, position: int, before: Info, after: Info) -> Info:
    if before.kind == "optional" and after.kind not in ("optional", "unknown"):
        before = (before.element or NOTHING).without_shape()
    if types_clash(before, after):
        message = f"carries {op.name(position)} as {before.type_text}"
        op.report("body-type-mismatch", f"{message}, but its body returns {after.type_text} for it.")
        return NOTHING
    return before


def _stack(op: Op, info: Info, axis: int, length: Dim) -> Info:
    if info.kind not in ("tensor", "unknown"):
        op.fail("body-type-mismatch", f"can only stack tensors, but its body returns {info.type_text}.")
    if info.shape is None:
        return info
    axis = op.axis(axis, len(info.shape) + 1, "the scan output axis")
    return tensor((*info.shape[:axis], length, *info.shape[axis:]), info.dtype)


def _per_port(op: Op, name: str, count: int) -> Sequence[int]:
    values: Sequence[int] = op.attribute(name, [0] * count)
    if len(values) != count:
        op.fail(
            "invalid-attribute-value", f"needs {counted(count, 'value')} in {name}, but has {len(values)}."
        )
    return values


BODIES: dict[str, Callable[[Op, Frame, Evaluation], list[Info]]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceMap": _sequence_map,
}
