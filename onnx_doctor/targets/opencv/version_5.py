"""The limits of OpenCV 5."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Declaration
from onnx_doctor.targets.forms import Finder, Form, ignores
from onnx_doctor.targets.opencv.limits import computed, is_computed, needs, shared_limits, unreadable_weights
from onnx_doctor.targets.ports import refusal_of_port
from onnx_doctor.targets.target import Failure, Refusal, differs
from onnx_doctor.text.wording import listing

REFUSES_AT: Failure = "run"
"""It reads any model, and complains when it is fed."""

_LACKING = (TensorProto.INT2, TensorProto.UINT2)
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")


def of_port(port: Declaration, info: Info) -> Iterator[Refusal]:
    if {info.kind, info.element and info.element.kind} & {"sequence", "map"}:
        yield refusal_of_port(port, info, "but {runtime} takes only tensors")._replace(fails="run")
    elif info.dtype in (*_LACKING, TensorProto.STRING):
        yield refusal_of_port(port, info, "a type that {runtime} does not have")


def of_node(op: Op) -> Iterator[Refusal]:
    yield from unreadable_weights(op, _LACKING)
    if computed(op):
        yield from shared_limits(op)
        if not op.node.domain and (find := _LIMITS.get(op.node.op_type)):
            yield from find(op)


def _stores_the_rest(op: Op) -> bool:
    """Its importer treats such a node in another way."""
    return all(value.constant for value in op.node.inputs[1:] if value)


def _lone_operand(op: Op) -> Iterator[Refusal]:
    if _stores_the_rest(op):
        yield Refusal("has constants for all but its first operand, on which {runtime} fails.")


def _attention(op: Op) -> Iterator[Refusal]:
    yield from list(_lone_operand(op)) or needs(Form(without=["nonpad_kv_seqlen"]))(op)


def _causal_convolution(op: Op) -> Iterator[Refusal]:
    if op.attribute("dilation", 1) > 1 and op.dim(1, -1) != 1:
        yield Refusal("is dilated, which {runtime} refuses in some forms.", fails="maybe")


def _layer_normalization(op: Op) -> Iterator[Refusal]:
    if op.input(1).dtype == TensorProto.FLOAT16 and op.tensor(1):
        text = "has a scale of float16, on which {runtime} fails."
        yield Refusal(text, "Use the float32 model.", rule="type-unsupported")


def _linear_attention(op: Op) -> Iterator[Refusal]:
    if any(op.node.outputs[2:]):
        yield Refusal("gives the state of every step, which {runtime} does not implement.")
    elif op.attribute("v_num_heads") not in (None, 0, op.attribute("kv_num_heads")):
        yield differs("has more heads for values than for keys")


def _reduction(op: Op) -> Iterator[Refusal]:
    if op.input(0).size == 0 and not is_computed(op, 1):
        yield Refusal("reduces an empty tensor, on which {runtime} may fail.", fails="maybe")


def _resize(op: Op) -> Iterator[Refusal]:
    if op.version < 11 and op.attribute("mode") == "linear":
        yield differs("interpolates as opset 10 does", "Export at opset 11 or later.")
    if not _stores_the_rest(op):
        return
    operand, counts = ("sizes", (3, 4)) if op.has("sizes") else ("scales", (4,))
    if isinstance(count := op.dim(operand, 0), int) and count not in counts:
        text = f"has {operand} for {count} axes, but {{runtime}} needs them for {listing(counts, 'or')}."
        yield Refusal(text, "Resize a tensor of rank 4, and do not use `axes`.")
    elif op.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        yield Refusal("crops to a stored region, which {runtime} does not implement.", "Slice, then resize.")
    else:
        yield from ignores("keep_aspect_ratio_policy")(op)


def _softmax(op: Op) -> Iterator[Refusal]:
    if op.input(0).dtype == TensorProto.DOUBLE:
        yield Refusal("is in float64, which {runtime} fails to run.", "Use float32.", rule="type-unsupported")


_LIMITS: dict[str, Finder] = {
    **dict.fromkeys((f"Reduce{name}" for name in _REDUCTIONS), _reduction),
    "Attention": _attention,
    "BatchNormalization": needs(Form(has_one_result=True)),
    "CausalConvWithState": _causal_convolution,
    "HammingWindow": ignores("alpha", "beta"),
    "LSTM": ignores("clip"),
    "LayerNormalization": _layer_normalization,
    "LinearAttention": _linear_attention,
    "LogSoftmax": _softmax,
    "MaxUnpool": needs(Form(without=["output_shape"])),
    "Resize": _resize,
    "RotaryEmbedding": _lone_operand,
    "Scan": needs(Form(oldest_opset=9)),
    "Softmax": _softmax,
}
