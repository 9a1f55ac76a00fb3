"""What the DirectML provider leaves to the CPU: what it has no kernel for, or its kernel turns down."""

from collections.abc import Iterator
from functools import partial

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.forms import Form
from onnx_doctor.targets.onnxruntime.kernels import place
from onnx_doctor.targets.onnxruntime.release import Release
from onnx_doctor.targets.onnxruntime.table import release_with
from onnx_doctor.targets.providers.placing import Placing
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.targets.uses import Use

_PROVIDER = "DirectMLExecutionProvider"
"""As messages spell it. The runtime writes `Dml`."""
_PLAIN_ATTENTION = {"do_rotary": (0,), "past_present_share_buffer": (0,)}
_FORMS = {
    "BatchNormalization": Form({"training_mode": (0,)}),
    "MatMulNBits": Form({"bits": (4, 8)}),
    "MaxPool": Form({"storage_order": (0,)}),
    "QAttention": Form(_PLAIN_ATTENTION),
    "Resize": Form({"mode": ("nearest", "linear"), "exclude_outside": (0,), "extrapolation_value": (0,)}),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), Form({"layout": (0,)})),
    **dict.fromkeys(("LayerNormalization", "SimplifiedLayerNormalization"), Form(has_one_result=True)),
    **dict.fromkeys(("ScatterElements", "ScatterND"), Form({"reduction": ("none",)})),
}
_CONTRIB_ATTENTION = Form(
    {**_PLAIN_ATTENTION, "unidirectional": (0,)},
    without=("past", "past_sequence_length"),
    has_one_result=True,
)


def refusals(analysis: Analysis, target: Target) -> list[Refusal]:
    release = release_with(_PROVIDER, target.path, target.resolved)
    return Placing(analysis, target).refusals(partial(_objections, release))


def _objections(release: Release, placing: Placing, use: Use, op: Op) -> Iterator[Refusal]:
    if refusal := place(use, release, _PROVIDER).refusal:
        yield refusal
    yield from placing.of_form(op, _FORMS.get(op.node.op_type))
    if op.node.is_op("Attention", "com.microsoft"):
        yield from placing.of_form(op, _CONTRIB_ATTENTION)
