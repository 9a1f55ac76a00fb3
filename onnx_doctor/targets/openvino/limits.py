"""The forms of an operator that OpenVINO's conversion rule for it refuses."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.forms import Finder
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import listing, quote

_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE)


def _lacks(attribute: str, *values: str) -> Finder:
    def find(op: Op) -> Iterator[Refusal]:
        if (value := op.attribute(attribute)) in values:
            yield Refusal(f"has {attribute}={quote(value)}, which {{runtime}} does not implement.")

    return find


def _dropout(op: Op) -> Iterator[Refusal]:
    flag = op.node.inputs[2] if op.has(2) else None
    if flag and (any(op.numbers(2) or ()) or (flag.is_input and flag.graph.is_main and not flag.initializer)):
        text = f"takes its training_mode from {op.name(2)}, but {{runtime}} needs a constant false."
        yield Refusal(text, "Export the model in eval mode.")


def _equal(op: Op) -> Iterator[Refusal]:
    if op.input(0).dtype == TensorProto.STRING and not all(map(op.tensor, (0, 1))):
        yield Refusal("compares strings, which {runtime} cannot do.", rule="type-unsupported")


def _grid_sample(op: Op) -> Iterator[Refusal]:
    if op.input(0).rank not in (None, 4):
        yield Refusal(f"has {op.label(0)}, but {{runtime}} samples only tensors of rank 4.")


def _remainder(op: Op) -> Iterator[Refusal]:
    if op.input(0).dtype in _FLOATS and not op.attribute("fmod"):
        yield Refusal("has fmod=0, which {runtime} takes only for integers.")


def _celu(op: Op) -> Iterator[Refusal]:
    if op.input(0).dtype in (TensorProto.FLOAT16, TensorProto.BFLOAT16):
        yield Refusal(
            "is in a 16-bit float, which {runtime} refuses.", "Use float32.", rule="type-unsupported"
        )


def _columns(op: Op) -> Iterator[Refusal]:
    if isinstance(axes := op.dim("image_shape", 0), int) and axes > 2:
        yield Refusal(f"folds into {axes} axes, but {{runtime}} takes at most 2.")


def _quantization(op: Op) -> Iterator[Refusal]:
    if op.output().dtype == TensorProto.FLOAT4E2M1:
        yield Refusal("quantizes to float4, which {runtime} does not implement.", rule="type-unsupported")
    elif op.attribute("block_size") and not op.has(2):
        text = "quantizes in blocks without a zero point, which {runtime} may refuse."
        yield Refusal(text, "Give it zeros as its zero point.", "maybe")


def _scan(op: Op) -> Iterator[Refusal]:
    if names := [quote(value.name) for value in op.node.captures if value.constant is None]:
        text = f"reads {listing(names)} from outside its body, where {{runtime}} allows only constants."
        yield Refusal(text, "Pass such values through the Scan as state.")


LIMITS: dict[str, Finder] = {
    "Celu": _celu,
    "Col2Im": _columns,
    "Dropout": _dropout,
    "Equal": _equal,
    "GridSample": _grid_sample,
    "Mod": _remainder,
    "Pad": _lacks("mode", "wrap"),
    "QuantizeLinear": _quantization,
    "Resize": _lacks("coordinate_transformation_mode", "tf_crop_and_resize", "half_pixel_symmetric"),
    "Scan": _scan,
    "ScatterElements": _lacks("reduction", "mean"),
    "ScatterND": _lacks("reduction", "mean"),
}
