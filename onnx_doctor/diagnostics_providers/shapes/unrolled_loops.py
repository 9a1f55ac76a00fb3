"""Python loops over a dynamic axis, which tracing writes out for the size of the example."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.standard.reshaping import known, listed
from onnx_doctor.analysis.structure.data_flow import destinations, is_fed, readers
from onnx_doctor.lint.checks import check, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node, Value
from onnx_doctor.text.wording import counted

_FEWEST_STEPS = 3
"""Off the batch axis. Two like steps are common without a loop, as for a class and a distillation token."""
_MANY_STEPS = 6


class _Step(NamedTuple):
    op: Op
    """Its first operand has the axis."""
    start: int
    end: int
    node: Node
    """The one that gives the piece."""


class Loop(NamedTuple):
    steps: list[Op]
    axis: int
    length: int
    """How much of the axis they cover."""


def unrolled_loops(context: Context) -> list[Loop]:
    """Runs of constant indices or slices that cover the start of a dynamic axis, and are treated alike."""
    groups: dict[tuple[Value | None, int], list[_Step]] = {}
    for op in ops("Gather", "Slice")(context):
        if (found := _step(op)) and dims.symbols(op.dim(0, found[0])):
            groups.setdefault((op.node.inputs[0], found[0]), []).append(found[1])
    for op in ops("SplitToSequence")(context):
        if (rank := op.input(0).rank) and dims.symbols(op.dim(0, axis := op.attribute("axis", 0) % rank)):
            groups.setdefault((op.node.inputs[0], axis), []).extend(_pieces(op, context))
    return [loop for (_, axis), steps in groups.items() if (loop := _loop(steps, axis, context))]


def _step(op: Op) -> tuple[int, _Step] | None:
    rank = len(op.shape(0) or ())
    if not rank or op.data(0) is not None:
        return None
    if op.node.op_type == "Gather":
        index = op.scalar(1)
        return (
            (op.attribute("axis", 0) % rank, _Step(op, index, index + 1, op.node))
            if isinstance(index, int)
            else None
        )
    starts, ends = known(listed(op, "starts")), known(listed(op, "ends"))
    axes, strides = known(listed(op, "axes")), known(listed(op, "steps"))
    if not starts or not ends or len(starts) > 1 or axes is None or strides not in ([], [1]):
        return None
    is_closed = 0 <= starts[0] < ends[0] < 2**31 - 1
    return ((axes or [0])[0] % rank, _Step(op, starts[0], ends[0], op.node)) if is_closed else None


def _pieces(split: Op, context: Context) -> list[_Step]:
    """What `unbind` gives, if it is only ever read at constant positions."""
    sequence = split.node.outputs[0] if split.node.outputs else None
    if not sequence or sequence.is_output or (split.has(1) and (split.shape(1), split.scalar(1)) != ((), 1)):
        return []
    steps = []
    for op in (op for reader in readers(sequence) for op in context.analysis.ops(reader)):
        if not op.node.is_op("SequenceAt") or not isinstance(position := op.scalar(1), int):
            return []
        steps.append(_Step(split, position, position + 1, op.node))
    return steps


def _loop(steps: list[_Step], axis: int, context: Context) -> Loop | None:
    by_start = {step.start: step for step in reversed(steps)}
    run: list[_Step] = []
    while step := by_start.get(run[-1].end if run else 0):
        run.append(step)
    if not run:
        return None
    first, alike = run[0].op, sum(_alike(step, run[len(run) // 2]) for step in run)
    if len(run) >= _MANY_STEPS:
        is_loop = alike >= len(run) - 2  # the first and the last turn often differ
    elif alike < len(run) or any(step.start < 0 for step in steps):
        is_loop = False  # the axis has parts of several kinds, or its end is read too
    elif dims.symbol_name(first.dim(0, axis)) in context.analysis.batches:
        is_loop = len(run) > 1 or (run[0].end == 1 and _hides_other_samples(steps, context))
    else:  # a few entries of the last axis are coordinates
        is_loop = len(run) >= _FEWEST_STEPS and axis < len(first.shape(0) or ()) - 1
    return Loop([step.op for step in run], axis, run[-1].end) if is_loop else None


def _alike(a: _Step, b: _Step) -> bool:
    """Of one length, and read by the same operators. The first step of a sum may have fewer readers."""
    ours, theirs = _uses(a.node), _uses(b.node)
    return a.end - a.start == b.end - b.start and (ours <= theirs or theirs <= ours)


def _uses(node: Node) -> Counter[str]:
    return Counter(reader.op_type for result in node.outputs if result for reader in readers(result))


def _hides_other_samples(steps: list[_Step], context: Context) -> bool:
    """Whether an output gets the first sample, and nothing of the rest by any other way."""
    picks = {step.op.node for step in steps}
    graph = context.model.graph
    batch = steps[0].op.shape(0) or ()
    fed = [
        port.value
        for port in graph.inputs
        if port.value
        and is_fed(port.value)
        and any(
            dims.symbol_name(size) in context.analysis.batches and size in batch
            for size in context.analysis.info(port.value).shape or ()
        )
    ]
    whole = set(destinations(fed, lambda node, _: node not in picks))
    if steps[0].op.node.inputs[0] not in whole:
        return False
    first = set(destinations(result for node in picks for result in node.outputs))
    return any(port.value in first and port.value not in whole for port in graph.outputs)


@check(
    "unrolled-loop",
    on=lambda context: _first_per_axis(context.shared(unrolled_loops)),
    needs=["Gather", "Slice", "SplitToSequence"],
)
def unrolled_loop(loop: Loop) -> Iterator[Finding]:
    first = loop.steps[0]
    size = first.dim(0, loop.axis)
    if loop.length == 1:
        message = f"takes only the first sample of {first.label(0)}, and the others do not reach the output."
    else:
        message = (
            f"is the first of {counted(len(loop.steps), 'like step')} along axis {loop.axis} "
            f"of {first.label(0)}: a loop, unrolled for {size} = {loop.length}. "
            "Anything beyond that is ignored."
        )
    yield Finding(first.node, f"{first.node.label} {message}")


def _first_per_axis(loops: list[Loop]) -> list[Loop]:
    """One loop may index several tensors."""
    first: dict[object, Loop] = {}
    for loop in sorted(loops, key=lambda loop: loop.steps[0].node.position):
        first.setdefault((loop.steps[0].dim(0, loop.axis), loop.length), loop)
    return list(first.values())
