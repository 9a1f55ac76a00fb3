"""Freeing an axis of the inputs throughout the main graph.

One pass of inference finds the nodes that hold its old size, and goes on from each as if it were freed.
The same pass follows the samples of a batch, so a proposal counts only if they then stay apart.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.input_axes import input_axes, is_named_batch
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.evaluator import Evaluation, reading
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.node import Inferred, infer
from onnx_doctor.analysis.inference.policy import AS_RUNTIME
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import is_among
from onnx_doctor.analysis.samples.following import Samples
from onnx_doctor.analysis.samples.layouts import Along, Layout, Unproved, axes_with
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.data_flow import origins
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.prune import prune_operands
from onnx_doctor.editing.shapes.baked_batches import freed_operands
from onnx_doctor.editing.shapes.baked_reshapes import freed_target
from onnx_doctor.editing.shapes.new_operands import Builder, NewOperand, Site
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.text.wording import counted, listing, printable, quote


class FreedAxis(NamedTuple):
    name: str
    old: int | None
    """None if it takes the place of several sizes."""
    is_batch: bool


def free_axes(model: Model, axes: Sequence[FreedAxis]) -> tuple[Model, list[str]]:
    """The inputs have their new shapes already. Each axis is freed while the later ones keep their sizes."""
    waiting = {axis.name: axis.old for axis in axes if axis.old is not None}
    freed: dict[tuple[str, ...], str] = {}
    for axis in sorted(axes, key=lambda axis: not axis.is_batch):
        if waiting.pop(axis.name, None) is None:
            continue
        freeing = Freeing(model, axis, Bindings(dict(waiting)))
        _refuse(axis, freeing.obstacle)
        freed |= {tuple(node.output_names): node.op_type for node in freeing.fixes}
        model = freeing.apply()
    kinds = [counted(count, printable(op_type)) for op_type, count in Counter(freed.values()).items()]
    return model, [f"Freed {listing(kinds)}."] if kinds else []


def require_apart(model: Model, axes: Sequence[FreedAxis]) -> list[str]:
    """Prove each batch anew on the model as it is written, with all its axes free."""
    batches = [axis for axis in axes if axis.is_batch]
    for axis in batches:
        main = reading(model, use_defaults=False).main
        _refuse(axis, Samples(main, input_axes(model)[axis.name].symbol).follow().first_unproved)
    return [f"The samples of {quote(axis.name)} stay apart." for axis in batches]


def _refuse(axis: FreedAxis, obstacle: Unproved | None) -> None:
    if obstacle is None:
        return
    node, size = obstacle.node, "" if axis.old is None else f" to {axis.old}"
    lines = [
        f"{node.label} at {node.location} pins {quote(axis.name)}{size}: it {obstacle.reason}",
        "Free any axes of other inputs that go with it, under one name, or export again with it dynamic.",
    ]
    if axis.is_batch and not is_named_batch(axis.name):
        lines.append("It was taken for a batch. If it is none, name it for what it is, such as 'length'.")
    raise EditError("\n".join(map(printable, lines)))


class Freeing:
    """The fixes for one axis. They belong together, and only if there is no `obstacle`."""

    def __init__(
        self, model: Model, axis: FreedAxis, bindings: Bindings, may_free: Callable[[Node], bool] = bool
    ) -> None:
        self.fixes: dict[Node, Callable[[Editor], None]] = {}
        self.obstacle: Unproved | None = None
        self._model = model
        self._axis = axis
        self._symbol = input_axes(model)[axis.name].symbol
        self._may_free = may_free
        self._replaced: set[str] = set()
        self._samples: Samples | None = None
        Evaluation(model, bindings, policy=AS_RUNTIME._replace(outputs=self._visit), use_defaults=False)
        if axis.is_batch and self._samples:
            self.obstacle = self._samples.first_unproved or self._guessed_output(self._samples)

    def apply(self) -> Model:
        if not self.fixes:
            return self._model
        editor = Editor(self._model)
        for fix in self.fixes.values():
            fix(editor)
        return prune_operands(editor.commit(), self._replaced)

    def _visit(self, frame: Frame, node: Node, result: Inferred) -> Sequence[Info]:
        if not frame.graph.is_main:
            return result.outputs
        samples = self._samples = self._samples or Samples(frame, self._symbol)
        op = Op(node, signature_of(node), frame.operands(node), node.attributes, result.outputs)
        site = Site(frame, op, samples.operands(node), self._symbol, self._axis.old or 0)
        if not result.failed and not node.function and (operands := self._proposal(site)):
            site = self._with_operands(site, operands)
        samples.step(site.op, site.layouts, is_inferred=not result.failed)
        if not self._axis.is_batch:
            self.obstacle = self.obstacle or _cut_off(site)
            samples.layouts.update(_found_again(site, samples.layouts))
        return site.op.outputs

    def _proposal(self, site: Site) -> Mapping[int, NewOperand]:
        node = site.op.node
        if node.is_op("Reshape"):
            target = freed_target(site, self._axis.is_batch) if len(node.inputs) == 2 else None
            operands = {1: target} if target else {}
        else:
            operands = freed_operands(site) if self._axis.is_batch and self._axis.old else {}
        is_given = any(
            value is None or value.is_overridable for value in map(node.inputs.__getitem__, operands)
        )
        return operands if operands and not is_given and self._may_free(node) else {}

    def _with_operands(self, site: Site, operands: Mapping[int, NewOperand]) -> Site:
        node, old = site.op.node, site.op
        inputs = [operands[at].info if at in operands else info for at, info in enumerate(old.inputs)]
        attributes = {name: each for name, each in old.attributes.items() if name != "allowzero"}
        result = infer(Op(node, old.signature, inputs, attributes))
        if result.failed:
            return site
        self.fixes[node] = partial(_set_operands, node, operands)
        self._replaced.update(node.input_names[at] for at in operands)
        layouts = [operands[at].layout if at in operands else each for at, each in enumerate(site.layouts)]
        return site._replace(op=Op(node, old.signature, inputs, attributes, result.outputs), layouts=layouts)

    def _guessed_output(self, samples: Samples) -> Unproved | None:
        """A batch of 1 that a Reshape drops may be merged for a while. In an output, nothing shows where."""

        def is_merged(value: Value | None) -> bool:
            layout, shape = samples.layouts.get(value), samples.frame.info(value).shape
            return isinstance(layout, Along) and shape is not None and shape[layout.axis] != self._symbol

        for port in self._model.graph.outputs if self._axis.old == 1 else ():
            for value in origins(port.value, lambda node: any(map(is_merged, node.outputs))):
                node = value.producer
                if node in self.fixes and node.is_op("Reshape") and is_merged(value):
                    return Unproved(node, f"leaves the batch no axis of its own in {quote(port.name)}.")
        return None


def _set_operands(node: Node, operands: Mapping[int, NewOperand], editor: Editor) -> None:
    builder = Builder(editor, node)
    for position, operand in operands.items():
        editor.set_input(node, position, operand.build(builder))
    if allow_zero := node.attributes.get("allowzero"):
        allow_zero.proto.i = 0


def _found_again(site: Site, layouts: Mapping[Value | None, Layout]) -> dict[Value | None, Layout]:
    """Places on an axis that is no batch may mix. Its size still shows where it is."""
    merged = {
        site.op.dim(at, each.axis): each.outer
        for at, each in enumerate(site.layouts)
        if isinstance(each, Along)
    }
    merged[site.symbol] = 1
    found: dict[Value | None, Layout] = {}
    for value, info in zip(site.op.node.outputs, site.op.outputs, strict=False):
        axes = axes_with(info.shape, site.symbol)
        if value and info.shape and not isinstance(layouts.get(value), Along):
            is_plain = len(axes) == 1 and info.shape[axes[0]] in merged
            found[value] = Along(axes[0], merged[info.shape[axes[0]]]) if is_plain else None
    return found


def _cut_off(site: Site) -> Unproved | None:
    """A node that took all of an axis at its old size, and would quietly take as much of a longer one."""
    op, node = site.op, site.op.node
    source, result = op.shape(0) or (), op.output().shape or ()
    for axis in axes_with(source, site.symbol) if len(source) == len(result) else ():
        was, size = site.old(source[axis]), result[axis]
        is_capped = site.old(size) == was == dims.when_large(size) != dims.when_large(source[axis])
        if is_capped and node.is_op("Resize") and axis < 2:
            return Unproved(node, f"would resize axis {axis} of {op.label(0)} to {was}.")
        if is_capped and is_among(node, {"Slice", "GatherElements"}) and was != 1:
            return Unproved(node, f"would take only {was} places on axis {axis} of {op.label(0)}.")
        is_pool = is_among(node, {"AveragePool", "MaxPool", "LpPool"}) and axis > 1
        if (
            is_pool
            and site.old(size) == 1 != was
            and was in op.attribute("kernel_shape", ())[axis - 2 : axis - 1]
        ):
            return Unproved(node, f"pools all of axis {axis} of {op.label(0)} with a fixed window of {was}.")
    return None
