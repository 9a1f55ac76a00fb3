"""What the WebGPU provider has against nodes that it has a kernel for. Most of it shows only in a run."""

from collections.abc import Iterable, Iterator

from onnx import TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.targets.onnxruntime.fallback import nodes_that_matter
from onnx_doctor.targets.onnxruntime.limits.windows import dilated_same_pooling
from onnx_doctor.targets.onnxruntime.loading import DeviceLimits
from onnx_doctor.targets.target import Refusal

_SURE_BUFFERS = 8
"""The storage buffers for one shader that the WebGPU standard asks of every device."""
_MASK, _PAST, _KEY_PADDING_MASK = 3, 4, 4
"""Positions in `com.microsoft`'s Attention, and in its MultiHeadAttention."""


def _missing(op: Op, feature: str, cure: str) -> Iterator[Refusal]:
    """A node of constants is folded on the CPU, and never gets to the device."""
    if not fed_by_inputs(op.node.graph.model).keys().isdisjoint(op.node.inputs):
        yield Refusal(
            f"{feature}, on which the WebGPU kernel of {{runtime}} fails when it runs.", cure, "run"
        )


def _attention(op: Op) -> Iterator[Refusal]:
    features = {"a mask": op.has(_MASK), "a cache": op.has(_PAST) or any(op.node.outputs[1:])}
    if feature := next((name for name, is_used in features.items() if is_used), None):
        text = f"has {feature}, which the WebGPU kernel of {{runtime}} does not take."
        yield Refusal(text, "Use MultiHeadAttention with an attention bias, or leave it unfused.", "fallback")


def _batch_normalization(op: Op) -> Iterator[Refusal]:
    if op.attribute("training_mode"):
        yield from _missing(op, "is in training mode", "Export in eval mode.")


def _convolution(op: Op) -> Iterator[Refusal]:
    if op.input(0).rank == 5 and op.attribute("group", 1) > 1:
        yield from _missing(op, "convolves a volume in groups", "Use a Conv for each group.")


def _extreme(op: Op) -> Iterator[Refusal]:
    if op.input(0).size == 0:
        yield from _missing(op, "reduces an empty tensor", "Remove the node.")


def _multi_head_attention(op: Op) -> Iterator[Refusal]:
    if op.has(_KEY_PADDING_MASK):
        yield from _missing(op, "has a key_padding_mask", "Pass the mask as an attention bias.")


def _resize(op: Op) -> Iterator[Refusal]:
    if op.attribute("antialias"):
        yield from _missing(
            op, "has antialias=1", "Export without antialiasing, or resize outside the model."
        )


def _split(op: Op) -> Iterator[Refusal]:
    if (buffers := 1 + len(op.node.outputs)) > _SURE_BUFFERS:
        text = (
            f"needs {buffers} storage buffers in {{runtime}}, and fails to run on a device with fewer. "
            f"WebGPU guarantees {_SURE_BUFFERS}."
        )
        yield Refusal(text, f"Split in steps, into at most {_SURE_BUFFERS - 1} parts each.", "maybe")


LIMITS: DeviceLimits = {
    ("", "AveragePool"): dilated_same_pooling,
    ("", "BatchNormalization"): _batch_normalization,
    ("", "Conv"): _convolution,
    ("", "ReduceMax"): _extreme,
    ("", "ReduceMin"): _extreme,
    ("", "Resize"): _resize,
    ("", "Split"): _split,
    ("com.microsoft", "Attention"): _attention,
    ("com.microsoft", "MultiHeadAttention"): _multi_head_attention,
}


def of_float16(analysis: Analysis, found: Iterable[Refusal]) -> Iterator[Refusal]:
    """Once, at the first node that needs a shader for it."""
    elsewhere = {
        node for each in found if each.is_fatal or each.nodes for node in each.nodes or [each.subject]
    }
    halves = (
        node
        for node in nodes_that_matter(analysis) - elsewhere
        if not is_among(node, {Trait.RESHAPES, Trait.READS_SHAPE}) and not node.subgraphs
        if any(analysis.info(value).dtype == TensorProto.FLOAT16 for value in (*node.inputs, *node.outputs))
    )
    if first := min(halves, key=lambda node: node.position, default=None):
        text = (
            "computes in float16, which {runtime} fails to run on a device without the feature 'shader-f16'."
        )
        yield Refusal(text, "Keep a float32 model for such devices.", "maybe", "type-unsupported", first)
