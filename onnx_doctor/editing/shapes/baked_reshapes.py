"""Reshapes whose target holds the old size of an axis that was freed.

One is freed where the axis provably comes through it whole: its elements stay apart in the result as
they are in the operand, and at the old size the target is what it was. All of a chain are found in one
pass of inference, which goes on from each with the freed shape.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from onnx import TensorProto, helper

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.value_facts import NOTHING, Info
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.names import require_storable
from onnx_doctor.editing.prune import prune_operands
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.text.wording import printable, quote


class _SizeOf(NamedTuple):
    """The size of that axis of the operand, looked up in each run."""

    axis: int


NewShape = list[int | _SizeOf]


def free_reshapes(model: Model, old_sizes: Mapping[str, int]) -> tuple[Model, int]:
    """`old_sizes` has the size that each freed symbol had. Also returns how many were freed."""
    fixes = freeing_fixes(model, old_sizes, Bindings())
    if not fixes:
        return model, 0
    editor = Editor(model)
    for fix in fixes.values():
        fix(editor)
    replaced = {value.name for node in fixes if (value := node.inputs[1])}
    return prune_operands(editor.commit(), replaced), len(fixes)


def freeing_fixes(
    model: Model, old_sizes: Mapping[str, int], bindings: Bindings, may_free: Callable[[Node], bool] = bool
) -> dict[Node, Callable[[Editor], None]]:
    """For each Reshape that can be freed. Each fix takes for granted those before it."""
    search = _Search(old_sizes, may_free)
    Evaluation(model, bindings, use_defaults=False, amend=search.amend)
    return {node: partial(_set_new_shape, node, shape) for node, shape in search.new_shapes.items()}


class _Search:
    def __init__(self, old_sizes: Mapping[str, int], may_free: Callable[[Node], bool]) -> None:
        self._old_sizes = old_sizes
        self._may_free = may_free
        self._facts: dict[Value | None, Info] = {}
        self._outer: dict[Dim, Dim] = {}
        """For a merged axis such as `4*batch`, how many elements its parts in front of the freed one have."""
        self.new_shapes: dict[Node, NewShape] = {}

    def amend(self, value: Value, info: Info) -> Info:
        node = value.producer
        if node and (shape := info.shape):
            source = self._facts.get(node.inputs[0] if node.inputs else None, NOTHING).shape or ()
            if node.is_op("Reshape") or node.is_op("Flatten"):
                info = info._replace(shape=self._reshaped(node, source, shape))
            else:
                self._forget_merges(node, shape)
                if node.is_op("Resize"):
                    self._require_kept(node, source, shape)
        self._facts[value] = info
        return info

    def _freed_in(self, size: Dim) -> frozenset[str]:
        return dims.symbols(size).intersection(self._old_sizes)

    def _old(self, shape: Shape) -> list[Dim]:
        return [dims.substitute(size, self._old_sizes) for size in shape]

    def _forget_merges(self, node: Node, shape: Shape) -> None:
        """Another node, such as a Concat, may give a size that looks like a merged axis."""
        for size in shape:
            is_compound = self._freed_in(size) and not dims.symbol_name(size)
            if is_compound and all(
                size not in (self._facts.get(each, NOTHING).shape or ()) for each in node.inputs
            ):
                self._outer[size] = UNKNOWN

    def _require_kept(self, node: Node, source: Shape, result: Shape) -> None:
        for size, old, new in zip(source[:2], self._old(source), result, strict=False):
            if old == new != size:
                raise EditError(
                    f"{printable(f'{node.label} at {node.location}')} pins the axis {quote(str(size))}: "
                    f"it would resize it to {new}. Export the model again with that axis dynamic."
                )

    def _reshaped(self, node: Node, source: Shape, inferred: Shape) -> Shape:
        freed = [axis for axis, size in enumerate(source) if self._freed_in(size)]
        if not freed or UNKNOWN in source or UNKNOWN in inferred:
            return inferred
        wanted = self._wanted(source, inferred, freed) if node.is_op("Reshape") else None
        if (
            wanted
            and wanted != inferred
            and self._is_baked(node, source)
            and (new_shape := _new_shape(source, wanted))
        ):
            self.new_shapes[node], inferred = new_shape, wanted
        self._note_merges(source, inferred)
        return inferred

    def _is_baked(self, node: Node, source: Shape) -> bool:
        """Not if the caller gives the target, or if it is computed from all the freed axes."""
        operand = node.inputs[1] if len(node.inputs) == 2 else None
        if operand is None or operand.is_overridable or not self._may_free(node):
            return False
        read = frozenset().union(*map(self._freed_in, self._facts.get(operand, NOTHING).data or ()))
        return any(self._freed_in(size) - read for size in source)

    def _note_merges(self, source: Shape, result: Shape) -> None:
        for axis, size in enumerate(result):
            if len(names := self._freed_in(size)) == 1 and not dims.symbol_name(size) and size not in source:
                parts = [at for at, part in enumerate(source) if names <= dims.symbols(part)]
                outer: Dim = UNKNOWN
                if len(parts) == 1:
                    before = dims.product(source[: parts[0]]) * self._outer_of(source[parts[0]])
                    outer, rest = dims.cancel(before, dims.product(result[:axis]))
                    outer = outer if rest == 1 else UNKNOWN
                self._outer[size] = outer if self._outer.get(size, outer) == outer else UNKNOWN

    def _outer_of(self, size: Dim) -> Dim:
        return 1 if dims.symbol_name(size) else self._outer.get(size, UNKNOWN)

    def _wanted(self, source: Shape, inferred: Shape, freed: list[int]) -> Shape | None:
        """The result with each freed axis in its place. None unless all of them have one."""
        old_source, old = self._old(source), self._old(inferred)
        if 0 in old_source or dims.product(old_source) != dims.product(old):
            return None
        wanted = list(old)
        for axis in freed:
            place, size = self._place(source, axis, inferred)
            if place is None:
                return None
            wanted[place] = wanted[place] // self._old((size,))[0] * size
        is_whole = dims.product(wanted) == dims.product(source)
        crowded = any(
            len(self._freed_in(size)) > 1 and was == 1 for size, was in zip(wanted, old, strict=True)
        )
        return tuple(wanted) if is_whole and not crowded else None

    def _place(self, source: Shape, axis: int, inferred: Shape) -> tuple[int | None, Dim]:
        """Where the axis goes, or else the freed part of a merged axis that is split again. And which."""
        size, old_source, old = source[axis], self._old(source), self._old(inferred)
        before, (name, *others) = dims.product(old_source[:axis]), self._freed_in(size)
        if not dims.symbol_name(size):
            outer = UNKNOWN if others else dims.substitute(self._outer_of(size), self._old_sizes)
            parts = _starting_at(old, before * outer, self._old_sizes[name])
            if len(parts) == 1 or parts[:1] == [0]:
                return parts[0], dims.symbol(name)
            beside = (*_starting_at(old, before, 1), *_starting_at(old, before * old_source[axis], 1))
            if beside and any(self._old_sizes[each] == 1 for each in (name, *others)):
                return None, size  # any of those axes of 1 may be the freed one
        place = _own_place(old_source, axis, old, inferred, size)
        if place is None and all(self._old_sizes[each] > 1 for each in (name, *others)):
            place = _merged_place(old_source, axis, old)
        return place, size


def _starting_at(shape: list[Dim], before: Dim, size: Dim) -> list[int]:
    """The axes of that size that have that many elements in front. Only axes of 1 can be several."""
    return [
        at for at, each in enumerate(shape) if each == size and dims.same(dims.product(shape[:at]), before)
    ]


def _own_place(source: list[Dim], axis: int, result: list[Dim], inferred: Shape, freed: Dim) -> int | None:
    """The axis of the result that is this axis of the source."""
    before = dims.product(source[:axis])
    places, peers = (_starting_at(shape, before, source[axis]) for shape in (result, source))
    if (followed := next((at for at in places if inferred[at] == freed), None)) is not None:
        return followed
    if len(places) == len(peers):
        return places[peers.index(axis)]
    return 0 if axis == 0 and places else None


def _merged_place(source: list[Dim], axis: int, result: list[Dim]) -> int | None:
    """The axis of the result that holds this axis of the source whole, with some of its neighbours."""
    start, end = dims.product(source[:axis]), dims.product(source[: axis + 1])
    for at in range(len(result)):
        if start % dims.product(result[:at]) == 0 and dims.product(result[: at + 1]) % end == 0:
            return at
    return None


def _new_shape(source: Shape, wanted: Shape) -> NewShape | None:
    """With 0 for a size that stays in its place, and -1 for one other."""
    entries: NewShape = [
        size if isinstance(size, int) else 0 if source[at : at + 1] == (size,) else -1
        for at, size in enumerate(wanted)
    ]
    for at, size in enumerate(wanted):
        if entries[at] == -1 and entries.count(-1) > 1 and size in source:
            entries[at] = _SizeOf(source.index(size))
    return entries if entries.count(-1) <= 1 else None


def _set_new_shape(node: Node, new_shape: NewShape, editor: Editor) -> None:
    graph, stem = node.graph, f"{node.output_names[0]}_shape"

    def constant(elements: list[int]) -> str:
        tensor = helper.make_tensor(editor.fresh_name(stem), TensorProto.INT64, [len(elements)], elements)
        editor.add_initializer(tensor)
        return tensor.name

    def computed(op_type: str, *operands: str, **attributes: Any) -> str:
        name = editor.fresh_name(stem)
        editor.add_node(graph, helper.make_node(op_type, operands, [name], **attributes), before=node)
        return name

    name = constant([0 if isinstance(entry, _SizeOf) else entry for entry in new_shape])
    if any(isinstance(entry, _SizeOf) for entry in new_shape):
        require_storable(data := node.input_names[0])
        sizes = computed("Concat", name, computed("Shape", data), axis=0)
        picks = [
            len(new_shape) + each.axis if isinstance(each, _SizeOf) else at
            for at, each in enumerate(new_shape)
        ]
        name = computed("Gather", sizes, constant(picks))
    editor.set_input(node, 1, name)
    if allow_zero := node.attributes.get("allowzero"):
        allow_zero.proto.i = 0
