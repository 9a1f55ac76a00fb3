"""Limits of convolution, pooling and padding."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.geometry import is_dilated, pads_itself
from onnx_doctor.targets.onnxruntime.limits.registry import limit
from onnx_doctor.targets.target import Refusal, differs

_POOLS = ("MaxPool", "AveragePool", "LpPool")


@limit(*_POOLS, "MaxUnpool")
def pads_reach_kernel(op: Op) -> Iterator[Refusal]:
    kernel, pads = op.attribute("kernel_shape", []), op.attribute("pads", [])
    if len(pads) == 2 * len(kernel) and any(
        0 < size <= pad for pad, size in zip(pads, kernel * 2, strict=True)
    ):
        yield Refusal(
            f"has the pads {pads} for the kernel {kernel}, but {{runtime}} needs pads below its size.",
            "Pad with a Pad node before the pooling.",
        )


@limit(*_POOLS, "GlobalAveragePool", "GlobalMaxPool", "MaxUnpool")
def pooling_rank(op: Op) -> Iterator[Refusal]:
    if (rank := op.input(0).rank or 0) > 5:
        yield Refusal(f"pools over {rank - 2} axes, but {{runtime}} pools over at most 3.", fails="run")


@limit("Conv", "ConvInteger", "QLinearConv")
def dilated_same_padding(op: Op) -> Iterator[Refusal]:
    auto_pad, dilations = op.attribute("auto_pad"), op.attribute("dilations", [])
    if pads_itself(op) and is_dilated(op):
        yield Refusal(
            f"has auto_pad {auto_pad} with the dilations {dilations}, which {{runtime}} cannot combine.",
            "Give explicit `pads`. In PyTorch, replace `padding='same'` with the numbers.",
            fails="run",
        )


@limit(*_POOLS)
def dilated_same_pooling(op: Op) -> Iterator[Refusal]:
    if pads_itself(op) and is_dilated(op):
        yield differs("has auto_pad with dilations", "Give explicit `pads`.")


@limit("Pad")
def reflection_beyond_edge(op: Op) -> Iterator[Refusal]:
    shape, pads = op.shape(0) or (), op.numbers("pads") or op.attribute("pads", [])
    if op.attribute("mode") != "reflect" or op.has("axes") or len(pads) != 2 * len(shape) or 0 in shape:
        return
    for pad, size in zip(pads, shape * 2, strict=True):
        if isinstance(size, int) and pad >= size:
            text = (
                f"reflects {pad} elements of an axis of {size}, but {{runtime}} reflects at most {size - 1}."
            )
            yield Refusal(text, "Pad in several steps.", fails="run", since=(1, 25))
            return


@limit("Pad")
def scalar_padding(op: Op) -> Iterator[Refusal]:
    if op.input(0).rank == 0:
        yield Refusal("pads a scalar, which {runtime} refuses.", "Remove the node.", fails="run")


@limit("MaxPool")
def negative_same_padding(op: Op) -> Iterator[Refusal]:
    if not pads_itself(op):
        return
    axes = zip(
        (op.shape(0) or ())[2:], op.attribute("kernel_shape"), op.attribute("strides", []), strict=False
    )
    if any(
        isinstance(size, int) and stride > 0 and (size - 1) % stride >= kernel
        for size, kernel, stride in axes
    ):
        text = "gets a negative pad from auto_pad and its strides, which {runtime} may refuse to run."
        yield Refusal(text, "Drop `auto_pad`.", fails="maybe", since=(1, 30))


@limit("LRN")
def local_response(op: Op) -> Iterator[Refusal]:
    if (size := op.attribute("size")) % 2 == 0:
        yield Refusal(f"has the size {size}, but {{runtime}} needs an odd one.")
    for name in ("alpha", "beta"):
        if op.attribute(name, 1) <= 0:
            yield Refusal(f"has {name} {op.attribute(name):g}, but {{runtime}} needs it positive.")
    if op.input(0).rank not in (None, 4):
        yield Refusal(f"has the input {op.label(0)}, but {{runtime}} needs rank 4.", fails="run")


@limit("RoiAlign")
def sampling_ratio(op: Op) -> Iterator[Refusal]:
    if (ratio := op.attribute("sampling_ratio", 0)) < 0:
        yield Refusal(
            f"has sampling_ratio {ratio}, which {{runtime}} refuses.", "Use 0 for an adaptive ratio."
        )
