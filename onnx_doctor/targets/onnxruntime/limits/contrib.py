"""Limits of the runtime's own fused operators."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT
from onnx_doctor.analysis.operators.microsoft.states import SLICING_ATTRIBUTES
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.targets.onnxruntime.limits.registry import limit, not_implemented
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import listing, quote

_FUSED_ACTIVATIONS = ("Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid")
_GEMM_ACTIVATIONS = {
    **dict.fromkeys(("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"), ()),
    **dict.fromkeys(("Celu", "Elu", "LeakyRelu", "ThresholdedRelu"), ("alpha",)),
    **dict.fromkeys(("HardSigmoid", "ParametricSoftplus", "ScaledTanh"), ("alpha", "beta")),
    "Selu": ("alpha", "gamma"),
}
"""With their parameters, which have no defaults here."""
_QUANTIZATION_PARAMETERS = {
    "QLinearAdd": (1, 2, 4, 5, 6, 7),
    "QLinearMul": (1, 2, 4, 5, 6, 7),
    "QLinearAveragePool": (1, 2, 3, 4),
}


@limit("FusedConv", domain=MICROSOFT)
def fused_activation(op: Op) -> Iterator[Refusal]:
    activation = op.attribute("activation")
    if activation is not None and activation not in _FUSED_ACTIVATIONS:
        lifted = (1, 30) if activation == "HardSwish" else None
        known = listing(_FUSED_ACTIVATIONS, "or")
        yield Refusal(
            f"has the activation {quote(activation)}, but {{runtime}} fuses only {known}.", lifted=lifted
        )


@limit("FusedGemm", domain=MICROSOFT)
def gemm_activation(op: Op) -> Iterator[Refusal]:
    activation = op.attribute("activation", "")
    if activation not in _GEMM_ACTIVATIONS:
        found = f"the activation {quote(activation)}" if activation else "no activation"
        known = listing(sorted(_GEMM_ACTIVATIONS), "or", most=len(_GEMM_ACTIVATIONS))
        yield Refusal(
            f"has {found}, but {{runtime}} needs {known}.", "Use a Gemm, and a node for the activation."
        )
        return
    names = [f"activation_{parameter}" for parameter in _GEMM_ACTIVATIONS[activation]]
    if missing := [name for name in names if name not in op.attributes]:
        yield Refusal(f"has no {listing(missing, 'or')}, which {{runtime}} requires for {activation}.")


@limit("EmbedLayerNormalization", domain=MICROSOFT, of_cpu_kernel=False)
def mask_index_output(op: Op) -> Iterator[Refusal]:
    if len(op.node.outputs) < 2 and op.attribute("mask_index_type", 1) > 0:
        text = "has no output for the mask index, which {runtime} requires."
        yield Refusal(text, "Add the output, or set mask_index_type to 0.")


@limit("SimplifiedLayerNormalization")
def scale_layout(op: Op) -> Iterator[Refusal]:
    """The kernel went by the scale's size at first, and now broadcasts it."""
    shape, scale = op.shape(0), op.shape(1)
    if shape is None or scale is None:
        return
    pairs = zip(scale[::-1], shape[::-1], strict=False)
    if any(isinstance(own, int) and isinstance(size, int) and own not in (1, size) for own, size in pairs):
        text = f"has the scale {op.label(1)}, which {{runtime}} cannot broadcast to {op.label(0)}."
        yield Refusal(text, "Give the scale the shape of the normalized axes.", fails="run", since=(1, 24))


@limit(*_QUANTIZATION_PARAMETERS, domain=MICROSOFT, of_cpu_kernel=False)
def scalar_parameters(op: Op) -> Iterator[Refusal]:
    for position in _QUANTIZATION_PARAMETERS[op.node.op_type]:
        if op.input(position).rank:
            text = f"has the quantization parameter {op.label(position)}, but {{runtime}} needs a scalar."
            yield Refusal(text, "Store it with no axes.")
        elif position < len(op.inputs) and not op.has(position):
            text = f"leaves its input {position} blank, which {{runtime}} refuses."
            yield Refusal(text, "Give it a zero point of 0.")


@limit("MatMulIntegerToFloat", domain=MICROSOFT)
def input_zero_point(op: Op) -> Iterator[Refusal]:
    if isinstance(size := op.input(4).size, int) and size > 1:
        text = f"has the zero points {op.label(4)} for its first operand, but {{runtime}} takes only one."
        yield Refusal(text, "Quantize this operand per tensor.", fails="run")


@limit("LinearAttention", "CausalConvWithState", domain=MICROSOFT)
def state_layout(op: Op) -> Iterator[Refusal]:
    for name, usual in ({"state_window": 0, "ndim": 1} | SLICING_ATTRIBUTES).items():
        if (value := op.attribute(name, usual)) != usual:
            yield not_implemented(f"{name} {value}")


@limit("LinearAttention", domain=MICROSOFT)
def state_type(op: Op) -> Iterator[Refusal]:
    if op.input(0).dtype == TensorProto.FLOAT and (dtype := op.input(3).dtype) not in (0, TensorProto.FLOAT):
        yield not_implemented(f"a {dtype_name(dtype)} state for float32 queries", fails="run")


@limit("GatedAdd", domain=MICROSOFT)
def projected_gate(op: Op) -> Iterator[Refusal]:
    if op.has(3):
        yield not_implemented(
            f"the gate weight {op.name(3)}", "Use a MatMul and a Sigmoid for the gate.", "run"
        )
