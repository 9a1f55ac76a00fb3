"""When one node is like another, so that what was worked out for it holds for both."""

from collections.abc import Hashable, Mapping, Sequence
from weakref import WeakKeyDictionary

from onnx_doctor.analysis.inference.disagreements import AGREED_AT_ALL_SIZES
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Node

WEIGHTED = frozenset({"Add", "Sub", "Mul", "Div", "Conv", "Gemm", "BatchNormalization", "LayerNormalization"})
"""The operators whose operands go through `without_weights`."""
_FIRSTS: WeakKeyDictionary[Frame, list[Node]] = WeakKeyDictionary()


def without_weights(inputs: tuple[Info | None, ...]) -> tuple[Info | None, ...]:
    """Next to unknown floats, a small bias tells nothing, and would make each node unlike the others."""
    for info in inputs:
        if info and info.data is None and info.dtype in FLOATS:
            return tuple([each and each.without_data() for each in inputs])
    return inputs


def attributes_key(attributes: Mapping[str, Attribute]) -> Hashable:
    return tuple([(name, attribute.proto.SerializeToString()) for name, attribute in attributes.items()])


def form_of(node: Node, inputs: Sequence[Info | None]) -> Hashable:
    """What a node's operands are but for their sizes. None if onnx has to see every size."""
    is_steered = AGREED_AT_ALL_SIZES.get(node.op_type)
    if is_steered is None or node.domain:
        return None
    form: list[Hashable] = []
    for info in inputs:
        if info and (info.shape is None or 0 in info.shape or info.kind != "tensor" or not info.dtype):
            return None
        form.append(info if is_steered and form else info and (info.dtype, len(info.shape or ())))
    return tuple(form)


def firsts_alike(frame: Frame) -> list[Node]:
    """For each node of an evaluated scope, the first with its operator, attributes, operands and results."""
    if frame not in _FIRSTS:
        firsts: dict[Hashable, Node] = {}
        _FIRSTS[frame] = [firsts.setdefault(_all_but_names(frame, node), node) for node in frame.graph.nodes]
    return _FIRSTS[frame]


def _all_but_names(frame: Frame, node: Node) -> Hashable:
    if node.function or node.subgraphs or node in frame.skipped:
        return node
    inputs = frame.operands(node)
    return (
        node.op_type,
        node.domain,
        without_weights(inputs) if node.op_type in WEIGHTED else inputs,
        attributes_key(frame.attributes(node)),
        *[value and frame.facts.get(value, ()) for value in node.outputs],
    )
