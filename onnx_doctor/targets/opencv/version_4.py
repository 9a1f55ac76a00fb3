"""The limits of OpenCV 4, which computes all in float32, on matrices of at least two axes."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.dtypes import DTYPES
from onnx_doctor.model.index import Declaration
from onnx_doctor.targets.forms import Finder, Form
from onnx_doctor.targets.opencv.deviations_4 import deviations
from onnx_doctor.targets.opencv.limits import computed, is_computed, shared_limits, unreadable_weights
from onnx_doctor.targets.ports import refusal_of_port
from onnx_doctor.targets.target import Failure, Refusal

REFUSES_AT: Failure = "load"

_T = TensorProto
_UNREADABLE = set(DTYPES) - {
    _T.FLOAT,
    _T.FLOAT16,
    _T.DOUBLE,
    _T.INT8,
    _T.UINT8,
    _T.INT32,
    _T.INT64,
    _T.STRING,
}
_FORMS = {
    **dict.fromkeys(
        ("ConvTranspose", "Expand", "Reshape", "Split", "Squeeze", "Tile", "TopK", "Unsqueeze"),
        Form(constants=[1]),
    ),
    "BatchNormalization": Form(constants=[3, 4]),
    "Clip": Form(constants=[1, 2]),
    "ConstantOfShape": Form(constants=[0]),
    "LSTM": Form(constants=["W", "R"]),
    "PRelu": Form(constants=["slope"]),
    "Pad": Form({"mode": ("constant", "reflect", "edge")}, constants=["pads"], without=["axes"]),
    "QLinearConv": Form(constants=["x_scale", "w"]),
    "QLinearMatMul": Form(constants=["b"], ranks={"b": (1, 2)}),
    "Range": Form(constants=[0, 1, 2]),
    "Resize": Form({"mode": ("nearest", "linear")}, ranks={0: (4,)}, constants=["scales", "sizes"]),
    "Slice": Form(constants=[1, 2, 3, 4]),
    "Upsample": Form(constants=[1]),
}


def of_port(port: Declaration, info: Info) -> Iterator[Refusal]:
    if info.kind in ("sequence", "map", "optional"):
        yield refusal_of_port(port, info, "but {runtime} takes only tensors")
    elif port.role != "input":
        return
    elif info.dtype in (_T.BOOL, _T.UINT32, _T.STRING):
        refusal = refusal_of_port(port, info, "a type that {runtime} cannot be fed")
        yield refusal._replace(suggestion="Feed it as float32, where that is possible.", fails="maybe")
    elif info.size == 0:
        yield refusal_of_port(port, info, "but {runtime} cannot be fed an empty tensor")._replace(
            fails="maybe"
        )


def of_node(op: Op) -> Iterator[Refusal]:
    found = list(unreadable_weights(op, _UNREADABLE))
    name = "" if op.node.domain else op.node.op_type
    if name == "Constant" and "value" not in op.attributes:
        found.append(Refusal("has no `value` tensor, the only form that {runtime} reads.", "Use `value`."))
    if any(value and value.constant and value.constant.external for value in op.node.inputs):
        text = "has weights in external data, which {runtime} does not read."
        found.append(Refusal(text, "Save the model as one file.", "maybe"))
    if computed(op):  # it folds other nodes by other means
        found += shared_limits(op)
        found += _FORMS.get(name, Form()).refusals(op, is_computed)
        found += _LIMITS[name](op) if name in _LIMITS else ()
    yield from found if any(each.is_fatal for each in found) else (*found, *deviations(op))


def _attention(op: Op) -> Iterator[Refusal]:
    text = "is read by {runtime} as the operator of that name in 'com.microsoft', and refused."
    yield Refusal(text, "Export at opset 22 or below.", rule="operator-unsupported")


def _convolution(op: Op) -> Iterator[Refusal]:
    if is_computed(op, 1) and "kernel_shape" not in op.attributes:
        yield Refusal("has neither stored weights nor a kernel_shape, and {runtime} needs one of them.")


def _gru(op: Op) -> Iterator[Refusal]:
    if "activations" in op.attributes:
        yield Refusal("names its activations, which {runtime} cannot read.", "Drop the attribute.")
    if not op.has("initial_h"):
        yield Refusal("has no initial_h, which {runtime} requires.", "Give it zeros.")


def _layer_normalization(op: Op) -> Iterator[Refusal]:
    if any(value and value.is_output for value in op.node.outputs[1:]):
        yield Refusal("has outputs for its statistics, which {runtime} does not compute.", fails="maybe")


def _of_vectors(op: Op) -> Iterator[Refusal]:
    if any(op.input(position).rank in (0, 1) for position in computed(op)):
        text = "gets a vector, which {runtime} holds as a column and may fail on."
        yield Refusal(text, "Give it a second axis.", "maybe")


def _pad(op: Op) -> Iterator[Refusal]:
    if min(op.numbers("pads") or op.attribute("pads") or [0]) < 0:
        yield Refusal("has negative pads, which {runtime} refuses.", "Crop with Slice.")


def _resize(op: Op) -> Iterator[Refusal]:
    is_from_torch = op.node.graph.model.proto.producer_name == "pytorch"
    coordinates = "coordinate_transformation_mode"
    if op.attribute(coordinates) == "tf_crop_and_resize":
        yield Refusal("crops to a region, which {runtime} does not implement.", "Slice, then resize.")
    elif 0 < len(op.attribute("axes", [])) < 4:
        yield Refusal("has `axes`, but {runtime} needs a size or a scale for all four.")
    elif op.attribute("mode") == "linear" and coordinates not in op.attributes and not is_from_torch:
        text = f"has no {coordinates}, which {{runtime}} needs in linear mode."
        yield Refusal(text, "Write the attribute out, at opset 11 or later.")


def _split(op: Op) -> Iterator[Refusal]:
    size, is_sized = op.dim(0, op.attribute("axis", 0)), op.has(1) or "split" in op.attributes
    if not is_sized and isinstance(size, int) and size % len(op.node.outputs):
        yield Refusal("has a shorter last part, which {runtime} refuses.", "Give the sizes of the parts.")


def _top_k(op: Op) -> Iterator[Refusal]:
    if op.attribute("axis", -1) == -1:
        yield from _of_vectors(op)


def _transposed_convolution(op: Op) -> Iterator[Refusal]:
    if op.input(0).rank not in (None, 4):
        text = f"gets {op.label(0)}, but {{runtime}} runs it only on images."
        yield Refusal(text, "Give a signal a height of 1.", "run")


def _unsqueeze(op: Op) -> Iterator[Refusal]:
    if len(op.numbers(1) or op.attribute("axes", [])) > 1:
        yield Refusal("adds several axes, but {runtime} adds only one.", "Use one Unsqueeze for each.")


_LIMITS: dict[str, Finder] = {
    "Attention": _attention,
    "Conv": _convolution,
    "ConvTranspose": _transposed_convolution,
    "Einsum": _of_vectors,
    "GRU": _gru,
    "LayerNormalization": _layer_normalization,
    "MatMul": _of_vectors,
    "Pad": _pad,
    "Resize": _resize,
    "Split": _split,
    "TopK": _top_k,
    "Unsqueeze": _unsqueeze,
}
