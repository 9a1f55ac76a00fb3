"""What a generated model computes in ONNX Runtime, and whether another result is a change for the worse."""

from copy import deepcopy
from functools import cached_property

import numpy as np
import onnx
import onnxruntime
from onnx.helper import make_node

from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.editing.editor import Editor
from onnx_doctor.model.build import graphs_in, index_model
from tests.differential.generator import feeds
from tests.models import session

FEEDS = list(feeds())


def load(model):
    """With the optimizations that fold `Shape` from declarations. None if the runtime refuses it."""
    try:
        return session(model, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC)
    except Exception:  # noqa: BLE001 - the runtime's exception types share no base class
        return None


def run(loaded, feed):
    """The results by name, for those of `feed` that it takes. None if it fails."""
    taken = {port.name for port in (*loaded.get_inputs(), *loaded.get_overridable_initializers())}
    try:
        results = loaded.run(None, {name: array for name, array in feed.items() if name in taken})
    except Exception:  # noqa: BLE001
        return None
    return {port.name: result for port, result in zip(loaded.get_outputs(), results, strict=True)}


def same(first, second):
    if isinstance(first, list):
        return len(first) == len(second) and all(map(same, first, second))
    return np.array_equal(first, second)


def with_names_apart(model):
    """So that the order of the nodes does not matter, and the runtime confuses no value with an outer one."""
    editor = Editor(model)
    for graph in model.main_scopes[1:]:
        for value in graph.values.values():
            editor.rename(value, editor.fresh_name(value.name))
    return editor.commit()


def loops_in(model):
    return [node for node in model.nodes if node.is_op("Loop")]


def rename_reads(graph, old, new):
    for node in graph.node:
        node.input[:] = [new if name == old else name for name in node.input]
        for inner in (each for attribute in node.attribute for each in graphs_in(attribute)):
            rename_reads(inner, old, new)


def stretch_operand(prelu):
    """onnx's shape for a slope that is wider than the operand would fail the run of an If around it."""
    operand, slope = prelu.proto.input
    shape, stretched = (f"{prelu.proto.output[0]}_{ending}" for ending in ("shape", "stretched"))
    prelu.proto.input[0] = stretched
    prelu.graph.proto.node.insert(prelu.index, make_node("Expand", [operand, shape], [stretched]))
    prelu.graph.proto.node.insert(prelu.index, make_node("Shape", [slope], [shape]))


def give_empty_stack_its_shape(loop, own):
    """For a Loop that does not run, the runtime takes each size that it cannot infer for 0.

    So the stack is cut from that of a twin, which runs at least once. If only its shape counts, the twin
    takes `c` for false, since a first branch may fail.
    """
    trips, stack, twin = loop.proto.input[0], loop.proto.output[1], deepcopy(loop.proto)
    loop.proto.output[1], twin.input[0], twin.output[:] = f"{own}0", f"{own}1", [f"{own}2", f"{own}3"]
    rename_reads(twin.attribute[0].g, "c", f"{own}c")
    added = [
        make_node("Cast", [trips], [f"{own}runs"], to=onnx.TensorProto.BOOL),
        make_node("And", ["c", f"{own}runs"], [f"{own}c"]),
        make_node("Constant", [], [f"{own}one"], value_int=1),
        make_node("Constant", [], [f"{own}zero"], value_ints=[0]),
        make_node("Max", [trips, f"{own}one"], [f"{own}1"]),
        twin,
        make_node("Unsqueeze", [trips, f"{own}zero"], [f"{own}end"]),
        make_node("Slice", [f"{own}3", f"{own}zero", f"{own}end"], [stack]),
    ]
    for node in reversed(added):
        loop.graph.proto.node.insert(loop.index + 1, node)


class Original:
    def __init__(self, model, is_stale):
        self.model, self.is_stale = model, is_stale
        self.loaded = load(model)

    @cached_property
    def _bare(self):
        """With no optimizer and no declared shape to mislead the runtime, and with every value an output."""
        model = with_names_apart(index_model(deepcopy(self.model)))
        for graph in model.main_scopes:
            for entry in (
                *graph.outputs,
                *graph.value_info,
                *(graph.inputs[2:] if graph.owner else graph.inputs[:2]),
            ):
                entry.proto.type.tensor_type.ClearField("shape")
        for value in (port.value for graph in model.main_scopes[1:] for port in graph.inputs):
            if value.initializer:  # which the runtime takes in a body only if its optimizer folds it away
                value.graph.proto.initializer.remove(value.initializer.proto)
        for prelu in reversed(model.nodes_by_op.get("PRelu", ())):
            stretch_operand(prelu)
        model = index_model(model.proto)
        inner = (each for each in model.graph.values.values() if each.producer and not each.is_output)
        model.proto.graph.output.extend(onnx.ValueInfoProto(name=value.name) for value in inner)
        loops = sorted(loops_in(model), key=lambda loop: (len(loop.location.split(":")), loop.index))
        for number, loop in enumerate(reversed(loops)):  # inner ones first, and from the back
            give_empty_stack_its_shape(loop, f"twin{number}_")
        return model.proto

    @cached_property
    def _unaided(self):
        return session(self._bare, shares_buffers=False)  # which it plans by onnx's shapes, right or wrong

    def truth(self, feed):
        return run(self._unaided, feed)

    def _truth_of(self, names, feed):
        """Without the other nodes, of which one may fail that the optimizer had removed."""
        model = index_model(deepcopy(self._bare))
        _, needed = upstream(map(model.graph.values.get, names))
        graph = model.proto.graph
        for node in reversed(model.graph.nodes):
            if node not in needed:
                del graph.node[node.index]
        graph.ClearField("output")
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        return run(session(model.proto, shares_buffers=False), feed)

    def may_be_misled(self, feed):
        """By a stale declaration, or by a Loop that may not run. An edit need not end either."""
        trips = {loop.proto.input[0] for loop in loops_in(index_model(self.model))}
        return self.is_stale or any(not feed.get(name) for name in trips)

    def is_right(self, feed):
        before, truth = run(self.loaded, feed), self.truth(feed)
        return bool(before and truth) and all(same(before[name], truth[name]) for name in before)

    def has_changed(self, feed, after):
        """`after` has some of the outputs, or is None for a failure. Only a wrong result may change.

        It has to become the true one, unless what misled the runtime may do so again.
        """
        if (before := run(self.loaded, feed)) is None:
            return False
        changed = [name for name in after or before if not (after and same(before[name], after[name]))]
        if not changed:
            return False
        if (truth := self.truth(feed) or self._truth_of(changed, feed)) is None:
            return not self.is_stale
        if after is None:
            return not self.is_stale or self.is_right(feed)
        if self.may_be_misled(feed):
            return any(same(before[name], truth[name]) for name in changed)
        return not all(same(after[name], truth[name]) for name in changed)
