"""Following the samples of a batch from the inputs to the outputs, through bodies and calls."""

from __future__ import annotations

from collections.abc import Sequence

from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.samples.layouts import Along, Counted, Layout, Unproved, axes_with, shape_in
from onnx_doctor.analysis.samples.nodes import follow_node
from onnx_doctor.model.index import Node, Value
from onnx_doctor.text.wording import quote


class Samples:
    """The layouts in one frame. `batch` is the symbol of the axis that is followed."""

    def __init__(
        self, frame: Frame, batch: Dim, inputs: Sequence[Layout] | None = None, outer: Samples | None = None
    ) -> None:
        self.frame = frame
        self.batch = batch
        self.layouts: dict[Value | None, Layout] = {}
        self._calls: dict[tuple[Frame, tuple[Layout, ...]], list[Layout]] = outer._calls if outer else {}
        ports = [port.value for port in frame.graph.inputs]
        if inputs is None:
            inputs = [self._of_input(value) for value in ports]
        self.layouts.update(pair for pair in zip(ports, inputs, strict=False) if pair[0])
        if outer:
            self.layouts.update((value, outer.layouts.get(value)) for value in frame.graph.captures)

    def _of_input(self, value: Value | None) -> Layout:
        """A second axis with the batch's size fits no lane, so the first reader refuses it."""
        axes = axes_with(shape_in(self.frame.info(value)), self.batch)
        return Along(axes[0]) if axes else None

    def follow(self) -> Samples:
        for node in self.frame.graph.order:
            self.step(self.frame.op(node), self.operands(node), is_inferred=node not in self.frame.skipped)
        return self

    def operands(self, node: Node) -> list[Layout]:
        return [self.layouts.get(value) for value in node.inputs]

    @property
    def outputs(self) -> list[Layout]:
        return [self.layouts.get(port.value) for port in self.frame.graph.outputs]

    @property
    def first_unproved(self) -> Unproved | None:
        """None if each sample gets the outputs that it would get in any other batch."""
        found = []
        for port, layout in zip(self.frame.graph.outputs, self.outputs, strict=True):
            producer = port.value and port.value.producer
            if isinstance(layout, Unproved):
                found.append(layout)
            elif producer and layout and (isinstance(layout, Counted) or layout.columns):
                found.append(Unproved(producer, f"makes the output {quote(port.name)} count the samples."))
        return min(found, key=lambda each: each.node.position, default=None)

    def step(self, op: Op, operands: Sequence[Layout], *, is_inferred: bool) -> None:
        node = op.node
        if not is_inferred:
            read = [*operands, *map(self.layouts.get, node.captures)]
            results = [_first_doubt(node, read, "is not known to keep the samples apart.")] * len(
                node.outputs
            )
        elif node.function or node.subgraphs:
            results = self._through_bodies(op, operands)
        else:
            results = follow_node(op, operands, self.batch)
        self.layouts.update(pair for pair in zip(node.outputs, results, strict=False) if pair[0])

    def _run(self, frame: Frame, inputs: Sequence[Layout]) -> list[Layout]:
        return Samples(frame, self.batch, inputs, self).follow().outputs

    def _through_bodies(self, op: Op, operands: Sequence[Layout]) -> list[Layout]:
        node, frames = op.node, self.frame.inner.get(op.node, [])
        if node.function:
            if (key := (frames[0], tuple(operands))) not in self._calls:
                self._calls[key] = self._run(*key)
            return self._calls[key]
        if node.is_op("If"):
            return self._if(node, operands[0], frames)
        if node.is_op("Loop"):
            return self._loop(op, operands, frames[0])
        if node.is_op("Scan") and op.version > 8:
            return self._scan(op, operands, frames[0])
        read = [*operands, *map(self.layouts.get, node.captures)]
        return [_first_doubt(node, read, "is not known to keep the samples apart.")] * len(node.outputs)

    def _if(self, node: Node, condition: Layout, frames: Sequence[Frame]) -> list[Layout]:
        if doubt := _first_doubt(node, [condition], "takes one branch for the whole batch."):
            return [doubt] * len(node.outputs)
        branches = [self._run(frame, []) for frame in frames if frame.runs is not False]
        reason = "has the samples in other places in one branch than in the other."
        return [
            each[0] if len(set(each)) == 1 else _first_doubt(node, each, reason)
            for each in zip(*branches, strict=True)
        ]

    def _loop(self, op: Op, operands: Sequence[Layout], body: Frame) -> list[Layout]:
        goes_on, *results = self._run(body, [None, None, *operands[2:]])
        controls = [*operands[:2], goes_on]
        if doubt := _first_doubt(op.node, controls, "makes as many trips as the whole batch decides."):
            return [doubt] * len(op.outputs)
        return _iterated(op.node, operands[2:], results, [0] * len(results))

    def _scan(self, op: Op, operands: Sequence[Layout], body: Frame) -> list[Layout]:
        states = len(operands) - op.attribute("num_scan_inputs")
        inputs = list(operands)
        for at, given in enumerate(op.attribute("scan_input_axes") or [0] * len(inputs[states:]), states):
            if isinstance(layout := inputs[at], Along):
                axis = given % (op.input(at).rank or 1)
                if axis == layout.axis or layout.columns:
                    return [Unproved(op.node, f"scans the samples of {op.label(at)}.")] * len(op.outputs)
                inputs[at] = layout._replace(axis=layout.axis - (axis < layout.axis))
        if not all(isinstance(each, Along | None) for each in inputs):  # they may set the number of trips
            return [_first_doubt(op.node, inputs, "depends on the number of samples.")] * len(op.outputs)
        axes = op.attribute("scan_output_axes") or [0] * len(op.outputs)
        stacked = [axis % (info.rank or 1) for axis, info in zip(axes, op.outputs[states:], strict=False)]
        return _iterated(op.node, operands[:states], self._run(body, inputs), stacked)


def _iterated(
    node: Node, initial: Sequence[Layout], results: Sequence[Layout], new_axes: Sequence[int]
) -> list[Layout]:
    """What holds of one trip holds of all, if it hands on the samples where it got them."""
    carried = list(results[: len(initial)])
    if carried != list(initial):
        reason = "does not carry the samples in the same place from one trip to the next."
        return [_first_doubt(node, [*initial, *carried], reason)] * len(node.outputs)
    return carried + [
        each._replace(axis=each.axis + (new <= each.axis)) if isinstance(each, Along) else each
        for each, new in zip(results[len(initial) :], new_axes, strict=False)
    ]


def _first_doubt(node: Node, layouts: Sequence[Layout], reason: str) -> Layout:
    """None if all are shared. Else this node is to blame, unless an earlier one is."""
    earlier = next((each for each in layouts if isinstance(each, Unproved)), None)
    return earlier or (Unproved(node, reason) if any(layouts) else None)
