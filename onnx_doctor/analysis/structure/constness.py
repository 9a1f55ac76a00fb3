"""Which values are the same in every run, and which only carry shapes. It looks at structure alone."""

from collections.abc import Iterable
from typing import Literal

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK
from onnx_doctor.analysis.operators.table import Kinds, Trait, is_among
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.data_flow import is_fed
from onnx_doctor.model.forms import nodes_where
from onnx_doctor.model.index import Graph, Model, Node, Value
from onnx_doctor.model.memo import once_per_model

Tag = Literal["constant", "shape"]

_REDUCING = frozenset({"ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum"})
_NOT_GROWING: Kinds = {Trait.RESHAPES, Trait.SELECTS, Trait.CASTS, "Transpose", *_REDUCING}
"""These give a shape if their first operand is one."""
_COMBINING = frozenset(
    {"Abs", "Add", "Ceil", "Clip", "Concat", "Div", "Floor", "Max", "Min", "Mod", "Mul", "Neg", "Sub", "Sum"}
    | {"And", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Not", "Or", "Where"}
)
"""These give a shape from shapes and small constants."""


@once_per_model
def value_tags(model: Model) -> dict[Value, Tag]:
    """The tagged values of every scope. A function's arguments differ by call, so they have no tag."""
    varying = varying_nodes(model)
    tags: dict[Value, Tag] = {}
    for graph in model.graphs:
        tags.update((value, "constant") for value in graph.values.values() if _is_fixed_weight(value))
        for node in graph.order:
            if node not in varying and (tag := _tag(node, tags)):
                tags.update((value, tag) for value in node.outputs if value)
    return tags


def constants_among(values: Iterable[Value | None], model: Model) -> set[Value]:
    """Most others show on one way back that they come from an input, which spares tagging the whole model."""
    is_from_input: dict[Value | None, bool] = {None: False}
    doubtful = []
    for value in filter(None, values):
        way: dict[Value, None] = {}
        step: Value | None = value
        while step and step not in is_from_input and step not in way and step.producer:
            way[step] = None
            step = _computed_operand(step.producer)
        answer = is_from_input.get(step, bool(step and is_fed(step)))
        is_from_input.update(dict.fromkeys(way, answer))
        doubtful += [] if answer else [value]
    return {value for value in doubtful if value_tags(model).get(value) == "constant"}


def _computed_operand(node: Node | None) -> Value | None:
    for operand in node.inputs if node else ():
        if operand and not operand.initializer and not (operand.producer and operand.producer.constant):
            return operand
    return None


def _is_fixed_weight(value: Value) -> bool:
    return bool(value.initializer) and not value.is_overridable


def _may_vary(node: Node) -> bool:
    if node.function:
        return False
    if node.is_op("Dropout"):  # it draws numbers only if it is told to train
        return any(node.inputs[2:])
    return is_among(node, {Trait.RANDOM}) or signature_of(node) is None


@once_per_model
def varying_nodes(model: Model) -> set[Node]:
    """Random and unknown operators, with the nodes whose subgraphs or functions hold one."""
    waiting = nodes_where(model, _may_vary)
    varying = set(waiting)
    seen: set[Graph] = set()
    while waiting:
        graph = waiting.pop().graph
        if graph not in seen:
            seen.add(graph)
            around = [graph.owner] if graph.owner else getattr(graph, "callers", [])
            varying.update(around)
            waiting += around
    return varying


def _tag(node: Node, tags: dict[Value, Tag]) -> Tag | None:
    reads = node.reads
    if None in node.inputs and sum(map(bool, node.proto.input)) > sum(map(bool, node.inputs)):
        return None  # it reads a name that nothing defines
    found = {tags.get(value) for value in reads}
    if found <= {"constant"}:
        return "constant"
    if node.domain or node.function:
        return None
    if is_among(node, {Trait.READS_SHAPE}):
        return "shape"
    return "shape" if None not in found and _keeps_to_shapes(node, tags) else None


def _keeps_to_shapes(node: Node, tags: dict[Value, Tag]) -> bool:
    first = node.reads[0]
    if is_among(node, _NOT_GROWING):
        return tags[first] == "shape"
    if node.op_type == "ConstantOfShape":  # with a shape's own shape: one number per axis
        source = first.producer
        return bool(source and source.is_op("Shape") and any(tags.get(v) == "shape" for v in source.reads))
    stored = [tensor for value in node.reads if (tensor := value.constant)]
    small = all(len(tensor.dims) < 2 and (tensor.size or 0) <= HIGHEST_RANK for tensor in stored)
    return small and node.op_type in _COMBINING


@once_per_model
def fed_by_inputs(model: Model) -> dict[Value, Literal["values", "sizes"]]:
    """The values that depend on the elements of the model's inputs, or else on some tensor's shape."""
    fed: dict[Value, Literal["values", "sizes"]] = {}
    for graph in model.graphs:
        ports = (port.value for port in graph.inputs if port.value and not port.value.initializer)
        fed.update((value, "sizes" if graph.owner else "values") for value in ports)
        for node in graph.order:
            sources = {fed.get(value) for value in node.inputs if value} - {None}
            reads_shape = is_among(node, {Trait.READS_SHAPE})
            if sources or node.subgraphs:
                is_data = not reads_shape and ("values" in sources or bool(node.subgraphs))
                fed.update((value, "values" if is_data else "sizes") for value in node.outputs if value)
    return fed
