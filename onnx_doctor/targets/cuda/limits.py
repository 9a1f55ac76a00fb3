"""The nodes that the CUDA provider turns down although it has a kernel for their types."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.onnxruntime.loading import DeviceLimits
from onnx_doctor.targets.target import Refusal

_USUAL_ACTIVATIONS = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}


def _left_to_cpu(feature: str, cure: str) -> Refusal:
    return Refusal(f"has {feature}, which the CUDA kernel of {{runtime}} does not take.", cure, "fallback")


def _unusual_feature(op: Op) -> str | None:
    usual = _USUAL_ACTIVATIONS[op.node.op_type]
    named = (
        [str(each).lower() for each in op.attribute("activations")]
        if "activations" in op.attributes
        else usual
    )
    features = {
        **{name: name in op.attributes for name in ("clip", "activation_alpha", "activation_beta")},
        "other activations than the usual": named not in (usual, usual * 2),
        "input_forget=1": op.attribute("input_forget"),
        "peepholes": op.has("P"),
        "linear_before_reset=0": op.node.op_type == "GRU" and not op.attribute("linear_before_reset"),
    }
    return next((name for name, is_used in features.items() if is_used), None)


def _recurrent(op: Op) -> Iterator[Refusal]:
    if op.attribute("layout"):
        text = "has layout=1 (batch first), which {runtime} does not implement."
        yield Refusal(text, "Use layout=0, with a Transpose before and after.")
    elif feature := _unusual_feature(op):
        yield _left_to_cpu(feature, "Use the plain form of the layer, which cuDNN implements.")


def _transposed_convolution(op: Op) -> Iterator[Refusal]:
    pads = list(op.attribute("pads") or ())
    if pads[: len(pads) // 2] != pads[len(pads) // 2 :] or op.attribute("auto_pad") in (
        "SAME_UPPER",
        "SAME_LOWER",
    ):
        yield _left_to_cpu("padding that may be uneven", "Give it equal `pads`, and Slice the result.")


def _last_index(op: Op) -> Iterator[Refusal]:
    if op.attribute("select_last_index"):
        yield _left_to_cpu("select_last_index=1", "Drop it, unless ties matter.")


def _cast(op: Op) -> Iterator[Refusal]:
    if op.attribute("to") == TensorProto.STRING:
        yield _left_to_cpu("a string result", "Make strings outside the model.")


def _batch_normalization(op: Op) -> Iterator[Refusal]:
    if op.attribute("training_mode"):
        yield Refusal(
            "is in training mode, which the CUDA kernel of {runtime} refuses.", "Export in eval mode."
        )


LIMITS: DeviceLimits = {
    **dict.fromkeys((("", name) for name in _USUAL_ACTIVATIONS), _recurrent),
    ("", "ConvTranspose"): _transposed_convolution,
    ("", "ArgMax"): _last_index,
    ("", "ArgMin"): _last_index,
    ("", "Cast"): _cast,
    ("", "BatchNormalization"): _batch_normalization,
}
