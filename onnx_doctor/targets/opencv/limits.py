"""What both versions of OpenCV have against a node."""

from collections.abc import Collection, Iterator

from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.targets.forms import Finder, Form
from onnx_doctor.targets.target import Operator, Refusal
from onnx_doctor.text.wording import quote

_REDUCTIONS = ("none", "add", "mul", "max", "min")


def is_computed(op: Op, operand: Operand) -> bool:
    """Whether it depends on the elements of the model's inputs. The importer works out all the rest."""
    position = op.position(operand)
    value = None if position is None else op.node.inputs[position]
    return value is not None and fed_by_inputs(op.node.graph.model).get(value) == "values"


def computed(op: Op) -> list[int]:
    return [position for position in range(len(op.inputs)) if is_computed(op, position)]


def needs(form: Form) -> Finder:
    return lambda op: form.refusals(op, is_computed)


def unreadable_weights(op: Op, lacking: Collection[int]) -> Iterator[Refusal]:
    for value in op.node.inputs:
        if value and (tensor := value.constant) and tensor.dtype in lacking and tensor.size:
            text = f"has a constant of {dtype_name(tensor.dtype)}, which {{runtime}} cannot read."
            yield Refusal(text, "Store it as float32, int32 or int64.", rule="type-unsupported")
            return


def _clip(op: Op) -> Iterator[Refusal]:
    low, high = op.numbers(1), op.numbers(2)
    if low and high and low[0] > high[0]:
        yield Refusal("has a minimum above its maximum, which {runtime} refuses.")


def _fused_attention(op: Op) -> Iterator[Refusal]:
    if "qkv_hidden_sizes" not in op.attributes:
        yield Refusal("has no qkv_hidden_sizes, which {runtime} requires.", "Write the attribute out.")


def _gemm(op: Op) -> Iterator[Refusal]:
    if op.input(0).rank not in (None, 2):
        text = f"gets {op.label(0)}, but {{runtime}} fails or miscomputes unless that is a matrix."
        yield Refusal(text, "Use MatMul and Add.", "maybe")


def _activations(op: Op) -> Iterator[Refusal]:
    if others := sorted({str(each) for each in op.attribute("activations", [])} - {"Sigmoid", "Tanh"}):
        text = f"has the activation {quote(others[0])}, which {{runtime}} may refuse."
        yield Refusal(text, fails="maybe")


def _reshape(op: Op) -> Iterator[Refusal]:
    zeros = [axis for axis, size in enumerate(op.numbers(1) or ()) if size == 0]
    if op.attribute("allowzero") and any(op.dim(0, axis) != 0 for axis in zeros):
        yield Refusal("has a size of 0 under allowzero=1, which {runtime} takes as a copy.", fails="maybe")


def _resize(op: Op) -> Iterator[Refusal]:
    if "mode" not in op.attributes:
        yield Refusal("has no mode, for which {runtime} knows no default.", "Write mode='nearest' out.")


SHARED: dict[Operator, Finder] = {
    ("", "Clip"): _clip,
    ("", "GRU"): _activations,
    ("", "LSTM"): _activations,
    ("", "Gemm"): _gemm,
    ("", "MaxUnpool"): needs(Form(ranks={0: (4,)})),
    ("", "Reshape"): _reshape,
    ("", "Resize"): _resize,
    ("", "ScatterElements"): needs(Form({"reduction": _REDUCTIONS})),
    ("", "ScatterND"): needs(Form({"reduction": _REDUCTIONS})),
    ("com.microsoft", "Attention"): _fused_attention,
}


def shared_limits(op: Op) -> Iterator[Refusal]:
    if find := SHARED.get((op.node.domain, op.node.op_type)):
        yield from find(op)
