"""Nodes as they are handed to a runtime: with 16-bit floats rounded truly, and with fixed random numbers.

ONNX Runtime's CPU provider computes most float16 nodes in float32, and drops the casts that it puts in
between. That hides every overflow. It keeps casts that the model has, so each node gets its own.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

from onnx import AttributeProto, NodeProto, TensorProto, helper

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import MOVING, Trait, is_among
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.editing.editor import conversion
from onnx_doctor.editing.names import FreshNames, names_in
from onnx_doctor.model.index import Node, Value

HALVES = frozenset({TensorProto.FLOAT16, TensorProto.BFLOAT16})
_TYPE_ATTRIBUTES = frozenset({"to", "dtype", "output_dtype"})
_EXACT = frozenset({Trait.CASTS, Trait.READS_SHAPE})


def random_nodes(analysis: Analysis) -> list[Node]:
    """Those that may draw numbers. A Dropout does only if it is told to train."""

    def draws(node: Node) -> bool:
        training = next(iter(node.inputs[2:]), None)
        return not node.is_op("Dropout") or bool(training and any(analysis.info(training).data or [True]))

    return [node for node in analysis.model.nodes if is_among(node, {Trait.RANDOM}) and draws(node)]


class NodeWriter:
    """With `seeds`, two models with like random nodes draw the same numbers."""

    def __init__(self, analysis: Analysis, *, seeds: bool) -> None:
        self._analysis = analysis
        self.seeds = {node: seed for seed, node in enumerate(random_nodes(analysis) if seeds else (), 1)}

    @cached_property
    def fresh_name(self) -> Callable[[str], str]:
        return FreshNames(*map(names_in, self._analysis.model.graphs))

    @cached_property
    def has_halves(self) -> bool:
        return any(self._halves(graph.values.values()) for graph in self._analysis.model.graphs)

    def protos(self, nodes: Iterable[Node], *, rounds: bool) -> list[NodeProto]:
        return [proto for node in nodes for proto in self._written(node, rounds and self.has_halves)]

    def _written(self, node: Node, rounds: bool) -> list[NodeProto]:
        widens = rounds and self._may_be_widened(node)
        if not (widens or node.subgraphs or node in self.seeds):
            return [node.proto]
        proto = NodeProto()
        proto.CopyFrom(node.proto)
        if node in self.seeds and "seed" not in node.attributes:
            seed = self.seeds[node]
            proto.attribute.append(
                helper.make_attribute("seed", seed if node.is_op("Dropout") else float(seed))
            )
        bodies = {each.name: each.g for each in proto.attribute if each.type == AttributeProto.GRAPH}
        for graph in (each for each in node.subgraphs if each.slot in bodies):
            del bodies[graph.slot].node[:]
            bodies[graph.slot].node.extend(self.protos(graph.order, rounds=rounds))
        return self._between_casts(node, proto) if widens else [proto]

    def _halves(self, values: Iterable[Value | None]) -> dict[int, int]:
        """By position, the type of each that is a tensor of 16-bit floats."""
        infos = enumerate(map(self._analysis.info, values))
        return {at: info.dtype for at, info in infos if info.kind == "tensor" and info.dtype in HALVES}

    def _may_be_widened(self, node: Node) -> bool:
        """Whether it reads 16-bit floats, and would give float32 in their place if it read that."""
        halves = self._halves(node.inputs)
        if not halves or node.function or node.subgraphs or is_among(node, _EXACT):
            return False
        if not _TYPE_ATTRIBUTES.isdisjoint(node.attributes):
            return False
        if is_among(node, MOVING) and (first := node.inputs[0]) and first.constant:
            return False  # casting a whole table in each run would take longer than the model
        infos = (self._analysis.info(value) for value in (*node.inputs, *node.outputs) if value)
        formal = signature_of(node)
        return all(info.kind == "tensor" and info.dtype for info in infos) and (
            formal is None or all("tensor(float)" in formal.input(at).types for at in halves)
        )

    def _between_casts(self, node: Node, proto: NodeProto) -> list[NodeProto]:
        before, after = [], []
        for at in self._halves(node.inputs):
            before.append(conversion(proto.input[at], wide := self.fresh_name("wide"), TensorProto.FLOAT))
            proto.input[at] = wide
        for at, dtype in self._halves(node.outputs).items():
            after.append(conversion(wide := self.fresh_name("wide"), proto.output[at], dtype))
            proto.output[at] = wide
        return [*before, proto, *after]
