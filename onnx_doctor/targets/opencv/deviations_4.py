"""The forms of an operator that OpenCV 4 runs, with another result than ONNX specifies."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.model.dtypes import INTEGERS, dtype_name
from onnx_doctor.targets import geometry
from onnx_doctor.targets.forms import Finder, ignores
from onnx_doctor.targets.opencv.limits import computed, is_computed
from onnx_doctor.targets.target import Refusal, differs

_WIDE_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Mod", "Max", "Min", "Sum", "Mean")
_COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_EXPLICIT_PADS = "Give explicit `pads`."


def deviations(op: Op) -> Iterator[Refusal]:
    name = "" if op.node.domain else op.node.op_type
    if name == "Shape":
        yield from _shape(op)
    elif name.startswith("Reduce") and is_computed(op, 1):
        yield differs("gets its axes at run time", "Store the axes in the model.")
    elif name in _FINDERS and computed(op):
        yield from _FINDERS[name](op)


def _shape(op: Op) -> Iterator[Refusal]:
    yield from ignores("start", "end")(op)
    if not all(isinstance(dim, int) for dim in op.shape(0) or ()):
        yield differs("reads sizes that are dynamic", "Fix the sizes of the inputs.")


def _elementwise(op: Op) -> Iterator[Refusal]:
    positions, varying = range(len(op.inputs)), computed(op)
    columns = [each for each in varying if op.input(each).rank == 1 and op.dim(each, 0) != 1]
    rows = [each for each in positions if each not in columns and op.input(each).size != 1]
    dtype = op.input(0).dtype
    if columns and rows:
        text = "broadcasts a vector, which {runtime} holds as a column. That can fail, or miscompute."
        yield Refusal(text, "Give it a first axis of size 1.", "maybe")
    elif dtype == TensorProto.UINT8 and len(varying) < len(positions):
        yield differs("has a constant of uint8", "Compute in float32.")
    elif op.node.op_type == "Div" and dtype in INTEGERS:
        yield differs("divides integers", "Divide floats, and round with Floor.")
    elif op.node.op_type == "Mod" and dtype in _WIDE_FLOATS and not op.attribute("fmod"):
        yield differs("has fmod=0 for floats")


def _cast(op: Op) -> Iterator[Refusal]:
    source, result = op.input(0).dtype, op.attribute("to")
    rounds = source in _WIDE_FLOATS and result not in _WIDE_FLOATS
    if rounds or (result == TensorProto.BOOL and source in INTEGERS):
        yield differs(f"casts to {dtype_name(result)}", "Round or compare explicitly: the Cast does nothing.")


def _concat(op: Op) -> Iterator[Refusal]:
    varying, axis = computed(op), op.attribute("axis", 0)
    is_fed = any((value := op.node.inputs[each]) and value.is_input for each in varying)
    is_in_place = all(dim == 1 for dim in (op.shape(0) or ())[:axis])
    if is_fed and is_in_place and len(varying) < len(op.inputs):
        yield differs("joins an input of the model with a constant")


def _window(op: Op) -> Iterator[Refusal]:
    if op.attribute("auto_pad") == "SAME_LOWER" and geometry.may_pad_unevenly(op):
        yield differs("has auto_pad='SAME_LOWER'", _EXPLICIT_PADS)


def _pool(op: Op) -> Iterator[Refusal]:
    yield from _window(op)
    yield from ignores("storage_order")(op)
    is_padded = any(op.attribute("pads", [])) or geometry.pads_itself(op)
    if geometry.is_dilated(op):
        yield differs("has dilations")
    if not is_padded and geometry.may_drop_last_window(op):
        yield differs("has ceil_mode=1 and a last window behind its input", "Use ceil_mode=0.")
    # It does not read the attribute, and counts the padding in models from PyTorch.
    counts = int(op.node.graph.model.proto.producer_name == "pytorch")
    if op.node.op_type == "AveragePool" and is_padded and op.attribute("count_include_pad", 0) != counts:
        yield differs(f"is padded and has count_include_pad={1 - counts}")


def _transposed_convolution(op: Op) -> Iterator[Refusal]:
    if geometry.is_dilated(op):
        yield differs("has dilations")
    if geometry.pads_itself(op) or "output_shape" in op.attributes:
        yield differs("leaves its padding to auto_pad or output_shape", _EXPLICIT_PADS)


def _gemm(op: Op) -> Iterator[Refusal]:
    if is_computed(op, 2) and op.shape(2) != op.output().shape:
        yield differs("broadcasts a bias that is no constant", "Add the bias with Add.")


def _matmul(op: Op) -> Iterator[Refusal]:
    batch, own = (op.output().shape or ())[:-2], (op.shape(1) or ())[:-2]
    if not is_computed(op, 1) and own != batch and any(dim != 1 for dim in own):
        yield differs("broadcasts a batch of constant matrices", "Store them expanded.")


def _gru(op: Op) -> Iterator[Refusal]:
    yield from ignores("direction", "layout")(op)
    if not op.attribute("linear_before_reset"):
        yield differs("has linear_before_reset=0")


def _lstm(op: Op) -> Iterator[Refusal]:
    yield from ignores("clip")(op)
    if op.attribute("direction") == "reverse" and any(op.node.outputs[1:]):
        yield differs("gives its last state in reverse direction", "Slice the state from Y.")


def _quantization(op: Op) -> Iterator[Refusal]:
    """Inside the network uint8 is int8, shifted by 128."""
    source, result = op.node.inputs[0], op.node.outputs[0]
    is_fed = op.input(0).dtype == TensorProto.UINT8 and source and source.is_input and computed(op) == [0]
    if is_fed or (op.output().dtype == TensorProto.UINT8 and result and result.is_output):
        yield differs("passes quantized uint8 in or out of the model", "Pass float32.")


def _resize(op: Op) -> Iterator[Refusal]:
    coordinates, scales = (
        op.attribute("coordinate_transformation_mode", "asymmetric"),
        op.numbers("scales") or (),
    )
    sizes = (
        dim * scale for dim, scale in zip(op.shape(0) or (), scales, strict=False) if isinstance(dim, int)
    )
    if op.attribute("antialias") and geometry.may_shrink(op):
        yield differs("has antialias=1", "Export without antialiasing, or resize outside the model.")
    elif coordinates == "half_pixel_symmetric":
        yield differs("has half_pixel_symmetric coordinates", "Use half_pixel.")
    elif coordinates != "align_corners" and any(size % 1 for size in sizes):
        yield differs("has scales that give no whole size", "Give it `sizes`.")
    elif op.attribute("mode") == "nearest" and not _picks_right_neighbour(op, coordinates):
        cure = "Use asymmetric coordinates with nearest_mode='floor'."
        yield differs(
            f"picks neighbours by {op.attribute('nearest_mode')} of {coordinates} coordinates", cure
        )


def _picks_right_neighbour(op: Op, coordinates: str) -> bool:
    """It ignores `nearest_mode`: it rounds half_pixel coordinates half up, and others down."""
    rounding, scales = op.attribute("nearest_mode", "floor"), geometry.resize_scales(op) or [None]
    if coordinates == "half_pixel":
        has_no_ties = all(scale and scale % 1 == 0 for scale in scales)
        return rounding == "round_prefer_ceil" or (rounding == "round_prefer_floor" and has_no_ties)
    hits_elements = all(scale and 1 / scale % 1 == 0 for scale in scales)
    at_most_doubles = rounding == "round_prefer_floor" and set(scales) <= {1, 2}
    return coordinates == "asymmetric" and (rounding == "floor" or hits_elements or at_most_doubles)


def _softmax(op: Op) -> Iterator[Refusal]:
    shape = op.shape(0) or ()
    if op.version < 13 and any(dim != 1 for dim in shape[op.attribute("axis", 1) :][1:]):
        yield differs("spans several axes, as it does before opset 13", "Export at opset 13 or later.")


_FINDERS: dict[str, Finder] = {
    **dict.fromkeys((*_ARITHMETIC, *_COMPARISONS), _elementwise),
    **dict.fromkeys(("DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear"), _quantization),
    "AveragePool": _pool,
    "BatchNormalization": ignores("training_mode"),
    "Cast": _cast,
    "Concat": _concat,
    "Conv": _window,
    "ConvTranspose": _transposed_convolution,
    "GRU": _gru,
    "Gemm": _gemm,
    "LSTM": _lstm,
    "LogSoftmax": _softmax,
    "MatMul": _matmul,
    "MaxPool": _pool,
    "Resize": _resize,
    "Softmax": _softmax,
    "SpaceToDepth": ignores("mode"),
}
