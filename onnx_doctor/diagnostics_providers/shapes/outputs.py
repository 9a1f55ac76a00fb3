"""Outputs that say nothing, because of a size."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.lint.checks import check, main_graph
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Graph, Value
from onnx_doctor.text.wording import quote


@check("empty-output", on=main_graph)
def empty_output(graph: Graph, context: Context) -> Iterator[Finding]:
    """Follows each empty output back to where the elements were lost."""
    seen: set[Value] = set()
    inputs = {port.value: port for port in graph.inputs}
    faulty = {fault.subject for faults in context.analysis.faults.values() for fault in faults}
    for port in graph.outputs:
        value, outcome = port.value, f"so the output {quote(port.name)} is always empty"
        while value and value not in seen and value.producer and value.producer not in faulty:
            seen.add(value)
            if context.analysis.info(value).size != 0:
                break
            op = next(iter(context.analysis.ops(value.producer)), None)
            if op is None or not op.has(0):
                break
            empty = [position for position in range(len(op.inputs)) if _is_empty_data(op, position)]
            if not empty:
                if op.data(0) is None:
                    result = op.output(value.index)
                    yield Finding(op.node, f"{op.node.label} turns {op.label(0)} into {result}, {outcome}.")
                break
            value = op.node.inputs[empty[0]]
            if value and value in inputs and value not in seen:
                seen.add(value)
                yield Finding(inputs[value], f"Input {op.label(empty[0])} has a size of 0, {outcome}.")


def _is_empty_data(op: Op, position: int) -> bool:
    """An empty constant after the first operand stands for an omitted one, as Resize's `roi` does."""
    value = op.node.inputs[position]
    return op.input(position).size == 0 and not (position and value and value.constant)


def _final_choices(context: Context) -> Iterator[Op]:
    for node in dict.fromkeys(port.value.producer for port in context.model.graph.outputs if port.value):
        if node and any(map(node.is_op, ("Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin"))):
            yield from context.analysis.ops(node)


@check("single-class-output", on=_final_choices)
def single_class_output(op: Op) -> Iterator[Finding]:
    result, axis = op.node.outputs[0], op.attribute("axis", 0)
    if result is None or op.dim(0, axis) != 1:
        return
    flattens = op.version < 13 and not op.node.op_type.startswith("Arg")
    if not flattens or set((op.shape(0) or ())[axis:]) == {1}:
        message = (
            f"works along axis {axis} of {op.label(0)}, which has one element, "
            f"so the output {quote(result.name)} is the same for every input."
        )
        yield Finding(op.node, f"{op.node.label} {message}")
