"""The nodes that a provider leaves to the CPU: which of them matter, and what cures them."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import Expr, substitute
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import MOST_INTEGERS, Info
from onnx_doctor.model.dtypes import packed_bytes
from onnx_doctor.model.index import Node, Value
from onnx_doctor.targets.origins import Origin, origins
from onnx_doctor.targets.target import Refusal
from onnx_doctor.targets.uses import op_types_of, said_once

_INTEGER_CURE = "Use the float or float16 model on a GPU, or static quantization in the QDQ format."
_INTEGER_OPERATORS = ("DynamicQuantize", "MatMulInteger", "ConvInteger", "QLinear", "QGemm", "QAttention")
_SLIGHT_CURE = "They move little data. Mend them last, or if every node has to be on the device."
_INDEX_TYPES = (TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL)
_MOST_SLIGHT_BYTES = 1 << 20
"""Copying this much takes about as long as the wait for the device that any copy needs."""
_ASSUMED_SIZE = 32
"""Of a dynamic axis other than the batch. It only ranks causes, and is never shown."""


def _is_bulky(info: Info) -> bool:
    """Whether it is more than a list of sizes or positions, as a mask is."""
    return (info.rank or 0) > 1 and not (isinstance(info.size, int) and info.size <= MOST_INTEGERS)


def nodes_that_matter(analysis: Analysis) -> set[Node]:
    """All but those that become constants, and the arithmetic on shapes, which belongs on the CPU."""
    live = {frame.graph for frame in analysis.live}
    return {
        node
        for node, origin in origins(analysis).items()
        if node.graph in live and origin != Origin.CONSTANTS
        if origin == Origin.DATA or any(_is_bulky(analysis.info(value)) for value in node.outputs)
    }


def is_integer_operator(op_type: str) -> bool:
    """Whether it comes from dynamic quantization, or from the QOperator format."""
    return op_type.startswith(_INTEGER_OPERATORS)


def summarized(fallbacks: Iterable[Refusal], analysis: Analysis) -> list[Refusal]:
    """One for each cause, at its first node. The one that moves the most data comes first."""
    matter = nodes_that_matter(analysis)
    causes: dict[Refusal, set[Node]] = {}
    for refusal in fallbacks:
        if isinstance(node := refusal.subject, Node) and node in matter:
            cure = refusal.suggestion or _cure(refusal, node, analysis)
            causes.setdefault(refusal._replace(subject=None, suggestion=cure), set()).add(node)
    traffic = _Traffic(analysis, matter, set().union(*causes.values()))
    slight = [cause for cause, nodes in causes.items() if all(map(traffic.is_slight, nodes))]
    found = []
    if len(slight) > 1:
        first = min(slight, key=lambda cause: min(node.position for node in causes[cause]))
        nodes = set().union(*map(causes.pop, slight))
        cause = first._replace(suggestion=_SLIGHT_CURE)
        found.append(_of_nodes(cause, nodes, "nodes that only handle indices and masks", traffic))
    found += [_of_nodes(cause, nodes, "such nodes", traffic) for cause, nodes in causes.items()]
    return sorted(found, key=lambda each: -(each.moved or 0))


def _of_nodes(cause: Refusal, nodes: set[Node], kind: str, traffic: _Traffic) -> Refusal:
    count = f", as one of {len(nodes):,} {kind}{op_types_of(nodes)}" if len(nodes) > 1 else ""
    return said_once(cause, nodes, f" It falls back to the CPU{count}.")._replace(moved=traffic.moved(nodes))


class _Traffic:
    """The data that goes between the CPU and the provider."""

    def __init__(self, analysis: Analysis, matter: set[Node], on_cpu: set[Node]) -> None:
        self._analysis, self._matter = analysis, matter
        self._on_device = matter - on_cpu

    def moved(self, nodes: set[Node]) -> int:
        read = {value for node in nodes for value in node.reads if value.producer in self._on_device}
        results = (value for node in nodes for value in node.outputs if value)
        written = {value for value in results if not self._on_device.isdisjoint(value.consumers)}
        return sum(map(self._bytes, read | written))

    def is_slight(self, node: Node) -> bool:
        """Whether all that it handles is indices and masks, and few of them."""
        operands = (value for value in node.reads if value.producer in self._matter or value.is_input)
        return all(
            self._analysis.info(value).dtype in _INDEX_TYPES and self._bytes(value) <= _MOST_SLIGHT_BYTES
            for value in (*operands, *filter(None, node.outputs))
        )

    def _bytes(self, value: Value) -> int:
        info = self._analysis.info(value)
        count = prod(dim if isinstance(dim, int) else self._assumed(dim) for dim in info.shape or ())
        return packed_bytes(info.dtype, count) or 0

    def _assumed(self, dim: Expr) -> int:
        batches = self._analysis.batches
        size = substitute(dim, {name: 1 if name in batches else _ASSUMED_SIZE for name in dim.symbols})
        return max(size, 1) if isinstance(size, int) else _ASSUMED_SIZE


def _cure(refusal: Refusal, node: Node, analysis: Analysis) -> str:
    if is_integer_operator(node.op_type):
        return _INTEGER_CURE
    if node.op_type == "QuantizeLinear" and refusal.rule == "operator-unsupported":
        return "Use the float or float16 model, or quantize only the weights."
    if node.domain == "ai.onnx.ml":
        return "Run this model on the CPU, or convert it to tensor operators."
    if refusal.rule == "operator-version-unsupported":
        return "Export the model at one of those opsets."
    if refusal.rule != "type-unsupported":
        return f"Write this step without {node.op_type}, or do it outside the model."
    if node.op_type == "DequantizeLinear" and analysis.info(node.inputs[0]).dtype == TensorProto.INT32:
        return "Leave biases in float when you quantize: `extra_options={'QuantizeBias': False}`."
    return "Compute this step in one of those types."
