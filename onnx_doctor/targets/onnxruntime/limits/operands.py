"""What the runtime needs to know of operands while it builds a session."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Declaration, Graph, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.targets.onnxruntime.limits.registry import limit
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import listing, quote

_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
_SHAPE_OPERANDS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("ConstantOfShape", "BlackmanWindow", "HammingWindow", "HannWindow"), (0,)),
    **dict.fromkeys(("AffineGrid", "CenterCropPad", "Expand", "OneHot", "Reshape", "Split"), (1,)),
    **dict.fromkeys(("SplitToSequence", "Squeeze", "Tile", "TopK", "Unsqueeze", "Upsample"), (1,)),
    **dict.fromkeys((f"Reduce{name}" for name in _REDUCTIONS), (1,)),
    "Col2Im": (1, 2),
    "DFT": (1, 2),
    "MelWeightMatrix": (0, 1),
    "Pad": (1, 3),
    "Range": (0, 1, 2),
    "Resize": (2, 3),
    "Slice": (1, 2, 3, 4),
    "STFT": (1, 3),
}
"""The operands whose elements onnx's shape inference reads."""
_READ_ALL_OR_NONE = ("Range", "Slice", "MelWeightMatrix")


def _stored(value: Value | None) -> Tensor | None:
    """What the runtime takes as constant. A caller may override an initializer that is an input."""
    if value is None or value.is_overridable:
        return None
    return None if value.producer and not value.producer.is_op("Constant") else value.constant


@limit(*_SHAPE_OPERANDS, of_cpu_kernel=False)
def external_shape_operands(op: Op) -> Iterator[Refusal]:
    node = op.node
    positions = (1,) if node.op_type == "Resize" and op.version < 11 else _SHAPE_OPERANDS[node.op_type]
    stored = {position: _stored(node.inputs[position]) for position in positions if op.has(position)}
    external = [op.name(position) for position, tensor in stored.items() if tensor and tensor.external]
    if external and (node.op_type not in _READ_ALL_OR_NONE or all(stored.values())):
        # Most operators' inference gives up before it reads anything if it does not know the input's rank.
        is_read = node.op_type == "Reshape" or op.input(0).rank is not None
        yield Refusal(
            f"has {listing(external)} in external data, which {{runtime}} cannot read to infer shapes.",
            fails="load" if is_read else "maybe",
            since=(1, 21) if node.op_type == "OneHot" else (0, 0),
            rule="external-shape-operand",
        )


@limit("Div", "Mod")
def integer_divisor(op: Op) -> Iterator[Refusal]:
    if op.input(1).dtype in INTEGERS and 0 in (op.numbers(1) or ()) and _stored(op.node.inputs[1]):
        yield Refusal(
            f"divides integers by the zero in {op.name(1)}, which {{runtime}} refuses.", since=(1, 25)
        )


def _has_shape(port: Declaration) -> bool:
    declarations = port.value.declarations if port.value else ()
    return any(each.proto and each.proto.type.tensor_type.HasField("shape") for each in declarations)


@limit("Loop", of_cpu_kernel=False)
def loop_body_inputs(op: Op) -> Iterator[Refusal]:
    body = op.attribute("body")
    if not isinstance(body, Graph):
        return
    # The condition takes its shape from the Loop's own operand, if there is one.
    ports = body.inputs[: 1 if op.has(1) else 2]
    if bare := [quote(port.name) for port in ports if not _has_shape(port)]:
        text = f"declares no shape for {listing(bare)} among its body's inputs, which {{runtime}} requires."
        yield Refusal(text, fails="run", rule="loop-input-missing-shape")
