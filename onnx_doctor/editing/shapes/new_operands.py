"""Operands that take the place of baked ones, and the nodes that compute them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from onnx import TensorProto, helper

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.samples.layouts import Counted, Layout, axes_with
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.value_facts import Info, tensor
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.names import require_storable
from onnx_doctor.model.index import Node


class LookUp(NamedTuple):
    """A size that is read in each run: an element of a vector, or of a tensor's shape."""

    name: str
    of_shape: bool
    length: int
    place: int


Entry = int | LookUp


class Builder:
    """Adds nodes in front of one of the main graph."""

    def __init__(self, editor: Editor, node: Node) -> None:
        self._editor = editor
        self._node = node
        self._stem = f"{next(filter(None, node.output_names))}_shape"

    def constant(
        self, elements: Sequence[int], dtype: int = TensorProto.INT64, shape: Sequence[int] | None = None
    ) -> str:
        name = self._editor.fresh_name(self._stem)
        shape = [len(elements)] if shape is None else shape
        self._editor.add_initializer(helper.make_tensor(name, dtype, shape, elements))
        return name

    def computed(self, op_type: str, *operands: str, **attributes: Any) -> str:
        name = self._editor.fresh_name(self._stem)
        for operand in operands:
            require_storable(operand)
        proto = helper.make_node(op_type, operands, [name], **attributes)
        self._editor.add_node(self._node.graph, proto, before=self._node)
        return name

    def sizes(self, entries: Sequence[Entry], shape: Sequence[int] | None = None) -> str:
        numbers = [each for each in entries if isinstance(each, int)]
        if len(numbers) == len(entries):
            return self.constant(numbers, shape=shape)
        parts, length = [self.constant(numbers)] if numbers else [], len(numbers)
        starts: dict[tuple[str, bool], int] = {}
        for each in entries:
            if isinstance(each, LookUp) and each[:2] not in starts:
                parts.append(self.computed("Shape", each.name) if each.of_shape else each.name)
                starts[each[:2]], length = length, length + each.length
        picks = [
            numbers.index(each) if isinstance(each, int) else starts[each[:2]] + each.place
            for each in entries
        ]
        pool = self.computed("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]
        return self.computed("Gather", pool, self.constant(picks, shape=shape))


class NewOperand(NamedTuple):
    """At the old size of the axis, the node gives the same results with it."""

    info: Info
    layout: Layout
    build: Callable[[Builder], str]


class Site(NamedTuple):
    """A node of the main graph, as it is once those before it are freed."""

    frame: Frame
    op: Op
    layouts: Sequence[Layout]
    symbol: Dim
    """Of the freed axis."""
    old_size: int

    def old(self, size: Dim) -> Dim:
        return dims.substitute(size, dict.fromkeys(dims.symbols(self.symbol), self.old_size))

    def is_freed(self, size: Dim) -> bool:
        return bool(axes_with((size,), self.symbol))

    def entry(self, size: Dim) -> Entry | None:
        """None unless it is a number, or the size of an axis of the first operand or of an input."""
        if isinstance(size, int):
            return size
        for value in (self.op.node.inputs[0], *(port.value for port in self.frame.graph.inputs)):
            if value and size is not UNKNOWN and size in (shape := self.frame.info(value).shape or ()):
                return LookUp(value.name, True, len(shape), shape.index(size))
        return None

    def entries(self, position: int) -> list[Entry]:
        """An operand that lists sizes. If it follows other axes, it keeps doing so."""
        value, elements = self.op.node.inputs[position], self.op.elements(position) or ()
        assert value
        is_constant = value_tags(value.graph.model).get(value) == "constant"
        return [
            size if is_constant and isinstance(size, int) else LookUp(value.name, False, len(elements), at)
            for at, size in enumerate(elements)
        ]

    def sizes(self, entries: Sequence[Entry], elements: Sequence[Dim]) -> NewOperand:
        layout = Counted(self.op.node) if any(map(self.is_freed, elements)) else None
        info = tensor([len(elements)], TensorProto.INT64, elements)
        return NewOperand(info, layout, lambda builder: builder.sizes(entries))
