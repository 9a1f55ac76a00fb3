"""The nodes that a GPU provider leaves to the CPU: which of them matter, and what cures them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnx import TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import MOST_INTEGERS, Info
from onnx_doctor.model.index import Node
from onnx_doctor.targets.origins import Origin, origins
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import counted

_INTEGER_CURE = "Use the float or float16 model on a GPU, or static quantization in the QDQ format."
_INTEGER_OPERATORS = ("DynamicQuantize", "MatMulInteger", "ConvInteger", "QLinear", "QGemm", "QAttention")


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


def summarized(fallbacks: Iterable[Refusal], analysis: Analysis) -> Iterator[Refusal]:
    """One for each operator and cause, at its first node."""
    matter = nodes_that_matter(analysis)
    alike: dict[tuple[str, Refusal], set[Node]] = {}
    for refusal in fallbacks:
        if isinstance(node := refusal.subject, Node) and node in matter:
            alike.setdefault((node.op_type, refusal._replace(subject=None)), set()).add(node)
    for (_, refusal), group in alike.items():
        nodes = tuple(sorted(group, key=lambda node: node.position))
        count = f", as one of {counted(len(nodes), 'such node')}" if len(nodes) > 1 else ""
        yield refusal._replace(
            text=f"{refusal.text} It falls back to the CPU{count}.",
            suggestion=refusal.suggestion or _cure(refusal, nodes[0], analysis),
            subject=nodes[0],
            nodes=nodes,
        )


def _cure(refusal: Refusal, node: Node, analysis: Analysis) -> str:
    if node.op_type.startswith(_INTEGER_OPERATORS):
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
